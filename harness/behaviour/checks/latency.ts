import * as z from 'zod';
import { round } from '../../../platform/numbers.ts';
import { plainCountOf } from '../../../platform/wording.ts';
import type { Latency, Tally } from '../../model/tally.ts';
import { DURATIONS, defineCheck, noData } from './check.ts';
import { comparable, ratioVerdict, rivalOf, someRequests, speedGaps, versus } from './measure.ts';

const NAMES = { ttft: 'time to first token', itl: 'inter-token latency', latency: 'latency' } as const;

/** Throttling may turn most requests away on purpose, and the rest are then what matters. */
const MAX_UNSERVED_PART = 0.9;
const MAX_FAILED_PART = 0.5;

/**
 * Why the requests that were measured cannot stand for all, if they cannot. As many as the `rival` lost are excused,
 * since its figure leaves them out too.
 */
function whyUnrepresentative(
  tally: Tally,
  measure: Latency,
  percentile: number,
  max: number | undefined,
  rival?: Tally,
) {
  const errors = tally.failed - tally.timedOut;
  const admitted = tally.requests - tally.rejected;
  if (errors > MAX_FAILED_PART * admitted) return 'most requests failed';
  if (errors + tally.rejected > MAX_UNSERVED_PART * tally.requests) return 'hardly any request was served';
  if (max === undefined) return undefined;
  // A quick first token says little of a request that was then cut off.
  if (tally.failed > MAX_FAILED_PART * admitted) return 'most requests failed or timed out';
  // A request that failed, or was cut short within the limit, might have passed it.
  const leftOut = ({ failed, timedOut, cutShort }: Tally) =>
    failed - timedOut + (measure === 'itl' ? cutShort.ttft.count : 0);
  const unseen = leftOut(tally) + tally.cutShort[measure].countUpTo(max);
  const excused = rival
    ? Math.min(unseen, ((leftOut(rival) + rival.cutShort[measure].count) * tally.requests) / rival.requests)
    : 0;
  const within = tally[measure].countUpTo(max) - tally.cutShort[measure].countUpTo(max);
  const needed = ((tally[measure].count + leftOut(tally) - excused) * percentile) / 100;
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
  return remarks.length > 0 ? `, ${remarks.join(', ')} of ${plainCountOf(requests, 'request')}` : '';
}

const latencyCheck = (measure: Latency, description: string) =>
  defineCheck({
    description,
    fields: {
      ...someRequests,
      percentile: z.number().min(0).max(100).describe('From 0 to 100, such as 95.'),
      versus,
      ...DURATIONS.fields,
    },
    ...comparable(DURATIONS),
    title: (check) => `p${check.percentile} ${NAMES[measure]}`,
    gaps: speedGaps,
    judge(check, window, recording) {
      const tally = recording.outcomesIn(window, check);
      const valueMs = tally[measure].percentileMs(check.percentile);
      const leftOut = describeLeftOut(tally, measure);
      if (valueMs === null) return noData(`none of the ${tally.requests} requests had a ${NAMES[measure]}${leftOut}`);
      const rival = rivalOf(check, window, recording);
      const theirsMs = rival?.[measure].percentileMs(check.percentile) ?? null;
      const { passed, observed, saw } = rival
        ? ratioVerdict(valueMs, theirsMs, check, DURATIONS.format)
        : DURATIONS.verdict(valueMs, check);
      const maxMs = check.max && round(check.max * (theirsMs ?? 1), 6);
      const objection = passed ? whyUnrepresentative(tally, measure, check.percentile, maxMs, rival) : undefined;
      return { passed: passed && !objection, observed, saw: `${saw}${leftOut}${objection ? `: ${objection}` : ''}` };
    },
  });

export const ttft = latencyCheck('ttft', 'A percentile of the time to first token, as a duration.');
export const itl = latencyCheck('itl', "A percentile of requests' mean inter-token latency, as a duration.");
export const latency = latencyCheck('latency', 'A percentile of the time that a whole request takes, as a duration.');
