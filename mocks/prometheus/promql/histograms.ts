import { memoize } from '../../../platform/grouping.ts';
import type { Labels, Sample } from '../../../platform/metrics-query.ts';
import { dropLabels, labelValue, withoutName } from '../storage/label-set.ts';
import type { Position } from './error.ts';
import { groupSamples, type PromqlFunction, requireDistinct } from './evaluation.ts';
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

function overHistograms(samples: Sample[], position: Position, read: (buckets: Bucket[]) => number): Sample[] {
  const buckets = samples.filter(({ labels }) => !Number.isNaN(boundOf(labels)));
  const results = groupSamples(buckets, histogramOf).map(({ labels, members }) => ({
    labels: withoutName(labels),
    value: read(bucketsOf(members)),
  }));
  return requireDistinct(results, position);
}

export const HISTOGRAM_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  histogram_quantile: {
    parameters: ['scalar', 'vector'],
    apply: ([fraction, samples]: [number, Sample[]], { position }) =>
      overHistograms(samples, position, (buckets) => quantileOutOfRange(fraction) ?? interpolate(fraction, buckets)),
  },
  histogram_fraction: {
    parameters: ['scalar', 'scalar', 'vector'],
    apply: ([lower, upper, samples]: [number, number, Sample[]], { position }) =>
      overHistograms(samples, position, (buckets) => fractionBetween(buckets, lower, upper)),
  },
};

function fractionBetween(buckets: Bucket[], lower: number, upper: number): number {
  const all = buckets.at(-1);
  if (all?.bound !== Infinity || all.count === 0 || Number.isNaN(lower) || Number.isNaN(upper)) return Number.NaN;
  const countUpTo = (value: number) => {
    const index = buckets.findIndex(({ bound }) => value < bound);
    const { bound, count } = buckets[index] ?? all;
    const below = buckets[index - 1] ?? { bound: bound > 0 ? 0 : -Infinity, count: 0 };
    if (value <= below.bound) return below.count;
    if (index < 0 || below.bound === -Infinity) return count;
    return below.count + ((count - below.count) * (value - below.bound)) / (bound - below.bound);
  };
  return lower >= upper
    ? 0
    : (Math.min(all.count, countUpTo(upper)) - Math.min(all.count, countUpTo(lower))) / all.count;
}

/** In order, with equal bounds (`1` and `1.0`) merged. */
function bucketsOf(samples: readonly Sample[]): Bucket[] {
  const counts = new Map<number, number>();
  for (const { labels, value } of samples) counts.set(boundOf(labels), (counts.get(boundOf(labels)) ?? 0) + value);
  return [...counts].map(([bound, count]) => ({ bound, count })).sort((left, right) => left.bound - right.bound);
}

function neverFalling(buckets: Bucket[]): Bucket[] {
  let highest = Number.NaN;
  for (const bucket of buckets) {
    const difference = Math.abs(bucket.count - highest) / (Math.abs(bucket.count) + Math.abs(highest));
    if (bucket.count < highest || difference < ROUNDING_TOLERANCE) bucket.count = highest;
    highest = bucket.count;
  }
  return buckets;
}

function interpolate(fraction: number, given: Bucket[]): number {
  const buckets = neverFalling(given);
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
