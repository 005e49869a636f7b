import * as z from 'zod';
import { DURATIONS, noData } from './bounds.ts';
import { defineCheck } from './check.ts';
import { anyRoute, NO_REQUESTS, onRoute } from './subject.ts';

const NAMES = { ttft: 'time to first token', itl: 'gap between tokens', latency: 'latency' } as const;

export const latencyCheck = (measure: keyof typeof NAMES) =>
  defineCheck({
    fields: { ...anyRoute, percentile: z.number().min(0).max(100), ...DURATIONS.fields },
    problems: DURATIONS.problems,
    subject: (check) => `p${check.percentile} ${NAMES[measure]}${onRoute(check)}`,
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
