import * as z from 'zod';
import { countOf } from '../../../platform/wording.ts';
import type { Latency, Tally } from '../../model/tally.ts';
import { A_BOUND, type Bounds, boundProblems, DURATIONS, noData } from './bounds.ts';
import { anyRoute, defineCheck, onRoute } from './check.ts';
import { requestGaps } from './gaps.ts';

const NAMES = { ttft: 'time to first token', itl: 'gap between tokens', latency: 'latency' } as const;

/** Throttling may turn most requests away on purpose, and the rest are then what matters. */
const MAX_UNSERVED_PART = 0.9;
const MAX_FAILED_PART = 0.5;

/** Why the requests that were measured cannot stand for all, if they cannot. */
function doubtOf(tally: Tally, measure: Latency, { percentile, max }: Bounds & { percentile: number }) {
  const errors = tally.failed - tally.timedOut;
  const admitted = tally.requests - tally.rejected;
  if (errors > MAX_FAILED_PART * admitted) return 'most requests failed';
  if (errors + tally.rejected > MAX_UNSERVED_PART * tally.requests) return 'hardly any request was served';
  if (max === undefined) return undefined;
  // A request that failed, or was cut short within the limit, might have passed it.
  const leftOut = errors + (measure === 'itl' ? tally.cutShort.ttft.count : 0);
  const within = tally[measure].countUpTo(max) - tally.cutShort[measure].countUpTo(max);
  const needed = ((tally[measure].count + leftOut) * percentile) / 100;
  return within < Math.max(1, needed - 1e-9) ? 'too few were seen to keep the limit' : undefined;
}

function describeLeftOut({ failed, timedOut, rejected, requests, cutShort }: Tally, measure: Latency): string {
  const leftOut = [
    ...(failed > timedOut ? [`${failed - timedOut} failed`] : []),
    ...(rejected > 0 ? [`${rejected} rejected`] : []),
  ];
  const cut = cutShort[measure].count + (measure === 'itl' ? cutShort.ttft.count : 0);
  const remarks = [
    ...(leftOut.length > 0 ? [`leaving out ${leftOut.join(' and ')}`] : []),
    ...(cut > 0 ? [`with ${cut} cut short`] : []),
  ];
  return remarks.length > 0 ? `, ${remarks.join(', ')} of ${countOf(requests, 'request')}` : '';
}

const latencyCheck = (measure: Latency, description: string) =>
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
    spansRules: true,
    gaps: (check, window, recording) => requestGaps(recording.requestsIn(window, check)),
    judge(check, window, recording) {
      const tally = recording.requestsIn(window, check);
      const valueMs = tally[measure].percentileMs(check.percentile);
      const leftOut = describeLeftOut(tally, measure);
      if (valueMs === null) return noData(`none of the ${tally.requests} requests had a ${NAMES[measure]}${leftOut}`);
      const { passed, observed, saw } = DURATIONS.verdict(valueMs, check);
      const doubt = passed ? doubtOf(tally, measure, check) : undefined;
      return { passed: passed && !doubt, observed, saw: `${saw}${leftOut}${doubt ? `: ${doubt}` : ''}` };
    },
  });

export const ttft = latencyCheck('ttft', 'A percentile of the time to first token, as a duration.');
export const itl = latencyCheck('itl', "A percentile of a request's mean gap between tokens, as a duration.");
export const latency = latencyCheck('latency', 'A percentile of the time that a whole request takes, as a duration.');
