import type { Labels, Sample } from '../../../platform/metrics-query.ts';
import { dropLabels, labelValue, memoize, withoutName } from '../storage/label-set.ts';
import { argument, groupSamples, type PromqlFunction, requireDistinct } from './evaluation.ts';
import { parseLabelNumber } from './literals.ts';
import { quantileOutOfRange } from './statistics.ts';

/** Counts that differ by less than this fraction differ only by rounding. */
const ROUNDING_TOLERANCE = 1e-12;

interface Bucket {
  readonly bound: number;
  count: number;
}

const boundOf = memoize((labels: Labels) => parseLabelNumber(labelValue(labels, 'le')) ?? Number.NaN);
const histogramOf = memoize((labels: Labels) => dropLabels(labels, ['le']));

export const histogramQuantile: PromqlFunction = {
  parameters: ['scalar', 'vector'],
  returns: 'vector',
  compile(call, compiler) {
    const scalar = compiler.scalar(argument(call, 0));
    const vector = compiler.vector(argument(call, 1));
    return (atMs, evaluation) => {
      const fraction = scalar(atMs, evaluation);
      const buckets = vector(atMs, evaluation).filter(({ labels }) => !Number.isNaN(boundOf(labels)));
      const samples = groupSamples(buckets, histogramOf).map(({ labels, members }) => ({
        labels: withoutName(labels),
        value: quantileOutOfRange(fraction) ?? interpolate(fraction, cumulativeBuckets(members)),
      }));
      return requireDistinct(samples, call.position);
    };
  },
};

/** In order, with equal bounds (`1` and `1.0`) merged, and counts that never fall. */
function cumulativeBuckets(samples: readonly Sample[]): Bucket[] {
  const counts = new Map<number, number>();
  for (const { labels, value } of samples) counts.set(boundOf(labels), (counts.get(boundOf(labels)) ?? 0) + value);
  const buckets = [...counts]
    .map(([bound, count]) => ({ bound, count }))
    .sort((left, right) => left.bound - right.bound);
  let highest = Number.NaN;
  for (const bucket of buckets) {
    const difference = Math.abs(bucket.count - highest) / (Math.abs(bucket.count) + Math.abs(highest));
    if (bucket.count < highest || difference < ROUNDING_TOLERANCE) bucket.count = highest;
    highest = bucket.count;
  }
  return buckets;
}

function interpolate(fraction: number, buckets: readonly Bucket[]): number {
  const overflow = buckets.at(-1);
  if (buckets.length < 2 || overflow?.bound !== Infinity || overflow.count === 0) return Number.NaN;
  const rank = fraction * overflow.count;
  const index = firstReaching(rank, buckets);
  const { bound, count } = buckets[index] as Bucket;
  const below = buckets[index - 1] ?? { bound: 0, count: 0 };
  if (bound === Infinity) return below.bound;
  if (index === 0 && bound <= 0) return bound;
  return below.bound + (bound - below.bound) * ((rank - below.count) / (count - below.count));
}

/** By bisection, which lands where Prometheus does even when a count is NaN. */
function firstReaching(rank: number, buckets: readonly Bucket[]): number {
  let low = 0;
  let high = buckets.length - 1;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((buckets[middle] as Bucket).count >= rank) high = middle;
    else low = middle + 1;
  }
  return low;
}
