import * as z from 'zod';
import { A_BOUND, boundProblems, DURATIONS, noData } from './bounds.ts';
import { anyRoute, defineCheck, NO_REQUESTS, onRoute } from './check.ts';

const NAMES = { ttft: 'time to first token', itl: 'gap between tokens', latency: 'latency' } as const;

const latencyCheck = (measure: keyof typeof NAMES, description: string) =>
  defineCheck({
    description,
    fields: {
      ...anyRoute,
      percentile: z.number().min(0).max(100).describe('From 0 to 100, such as 95.'),
      ...DURATIONS.fields,
    },
    needsOneOf: [A_BOUND],
    problems: boundProblems,
    title: (check) => `p${check.percentile} ${NAMES[measure]}${onRoute(check)}`,
    expected: DURATIONS.expected,
    judge(check, window, recording) {
      const tally = recording.requestsIn(window, check);
      const valueMs = tally[measure].percentileMs(check.percentile);
      if (valueMs !== null) return DURATIONS.verdict(valueMs, check);
      return noData(
        tally.requests === 0 ? NO_REQUESTS : `none of the ${tally.requests} requests had a ${NAMES[measure]}`,
      );
    },
  });

export const ttft = latencyCheck('ttft', 'A percentile of the time to first token, as a duration.');
export const itl = latencyCheck('itl', "A percentile of a request's mean gap between tokens, as a duration.");
export const latency = latencyCheck('latency', 'A percentile of the time that a whole request takes, as a duration.');
