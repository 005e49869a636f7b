import { A_BOUND, boundProblems, COUNTS, noData, PERCENTS } from './bounds.ts';
import { anyRoute, defineCheck, NO_REQUESTS, onRoute } from './check.ts';

const outcomeCheck = (outcome: 'rejected' | 'failed' | 'unfinished', description: string) =>
  defineCheck({
    description,
    fields: { ...anyRoute, ...PERCENTS.fields },
    needsOneOf: [A_BOUND],
    problems: boundProblems,
    title: (check) => `${outcome} requests${onRoute(check)}`,
    expected: PERCENTS.expected,
    judge(check, window, recording) {
      const tally = recording.requestsIn(window, check);
      if (tally.requests === 0) return noData(NO_REQUESTS);
      const verdict = PERCENTS.verdict((100 * tally[outcome]) / tally.requests, check);
      return { ...verdict, saw: `${verdict.saw} (${tally[outcome]} of ${tally.requests})` };
    },
  });

export const rejected = outcomeCheck('rejected', 'The percent of requests that the ingress turned away.');
export const failed = outcomeCheck('failed', 'The percent of requests that failed.');
export const unfinished = outcomeCheck(
  'unfinished',
  'The percent of requests that had not finished when the run ended.',
);

export const requests = defineCheck({
  description: 'How many requests were completed, rejected, failed or left unfinished.',
  fields: { ...anyRoute, ...COUNTS.fields },
  needsOneOf: [A_BOUND],
  problems: boundProblems,
  title: (check) => `requests with an outcome${onRoute(check)}`,
  expected: COUNTS.expected,
  judge: (check, window, recording) => COUNTS.verdict(recording.requestsIn(window, check).requests, check),
});
