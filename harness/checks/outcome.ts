import { noData, PERCENTS } from './bounds.ts';
import { defineCheck } from './check.ts';
import { anyRoute, NO_REQUESTS, onRoute } from './subject.ts';

export const outcomeCheck = (outcome: 'rejected' | 'failed' | 'unfinished') =>
  defineCheck({
    fields: { ...anyRoute, ...PERCENTS.fields },
    problems: PERCENTS.problems,
    subject: (check) => `${outcome} requests${onRoute(check)}`,
    expected: PERCENTS.expected,
    judge(check, window, recording) {
      const tally = recording.requestsIn(window, check);
      if (tally.requests === 0) return noData(NO_REQUESTS);
      const verdict = PERCENTS.verdict((100 * tally[outcome]) / tally.requests, check);
      return { ...verdict, saw: `${verdict.saw} (${tally[outcome]} of ${tally.requests})` };
    },
  });
