import type { LoadPlan } from '../../model/scenario.ts';
import type { Tally } from '../../model/tally.ts';
import { anyRoute, boundedBy, COUNTS, defineCheck, PERCENTS } from './check.ts';
import { throughout } from './gaps.ts';
import { measureGaps, onRequests, someRequests } from './measure.ts';

/** Why none of the requests could have ended in this way. */
type Impossibility = (tally: Tally, loads: readonly LoadPlan[]) => string | false;

const outcomeCheck = (outcome: 'rejected' | 'failed' | 'unfinished', description: string, whyNone: Impossibility) =>
  defineCheck({
    description,
    // A request that is rejected reaches no pod.
    fields: { ...(outcome === 'rejected' ? anyRoute : someRequests), ...PERCENTS.fields },
    ...onRequests(PERCENTS),
    title: () => `${outcome} requests`,
    gaps(check, window, recording) {
      const tally = recording.outcomesIn(window, check);
      return [
        ...measureGaps(check, window, recording),
        ...throughout(tally[outcome] === 0 && whyNone(tally, recording.loadsOf(check, window))),
      ];
    },
    judge(check, window, recording) {
      const tally = recording.outcomesIn(window, check);
      const verdict = PERCENTS.verdict((100 * tally[outcome]) / tally.requests, check);
      return { ...verdict, saw: `${verdict.saw} (${tally[outcome]} of ${tally.requests})` };
    },
  });

export const rejected = outcomeCheck(
  'rejected',
  'The percent of requests that the ingress turned away.',
  (_, loads) => !loads.some(({ target }) => 'route' in target) && 'no request passed the ingress',
);
export const failed = outcomeCheck(
  'failed',
  'The percent of requests that failed or timed out.',
  ({ completed, unfinished, requests, rejected }) =>
    completed === 0
      ? 'every request was rejected or left unfinished'
      : unfinished > (requests - rejected) / 2 && 'most requests were left unfinished, and might yet have failed',
);
export const unfinished = outcomeCheck(
  'unfinished',
  'The percent of requests that had not finished when the run ended.',
  ({ completed }) => completed === 0 && 'every request failed or was rejected',
);

export const requests = defineCheck({
  description: 'How many requests were completed, rejected, failed or left unfinished.',
  fields: { ...anyRoute, ...COUNTS.fields },
  ...boundedBy(COUNTS),
  title: () => 'requests with an outcome',
  spansRules: true,
  gaps: (check, window, recording) =>
    throughout(recording.loadsOf(check, window).length === 0 && 'the scenario sends no such load'),
  judge: (check, window, recording) => COUNTS.verdict(recording.requestsIn(window, check).requests, check),
});
