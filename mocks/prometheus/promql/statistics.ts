import type { Sample } from '../../../platform/metrics-query.ts';

/** Compensated (Neumaier) summation, so that 1e100 + 1 - 1e100 is 1, as in Prometheus. */
export function sum(values: readonly number[]): number {
  let total = 0;
  let lost = 0;
  for (const value of values) {
    const next = total + value;
    if (!Number.isFinite(next)) lost = 0;
    else lost += Math.abs(total) >= Math.abs(value) ? total - next + value : value - next + total;
    total = next;
  }
  return total + lost;
}

function mean(values: readonly number[]): number {
  const total = sum(values);
  // The sum can overflow where the mean does not.
  return Number.isFinite(total) ? total / values.length : sum(values.map((value) => value / values.length));
}

/** Of the whole population, by Welford's method, which gives exactly 0 for a constant. */
function variance(values: readonly number[]): number {
  let centre = 0;
  let squares = 0;
  for (const [index, value] of values.entries()) {
    const distance = value - centre;
    centre += distance / (index + 1);
    squares += distance * (value - centre);
  }
  return squares / values.length;
}

// Any number beats NaN.
export const lesser = (least: number, value: number) => (value < least || Number.isNaN(least) ? value : least);
export const greater = (most: number, value: number) => (value > most || Number.isNaN(most) ? value : most);

/** The reductions that exist both across series (`max`) and across time (`max_over_time`). Values are never empty. */
export const REDUCTIONS: Readonly<Record<string, (values: readonly number[]) => number>> = {
  sum,
  avg: mean,
  count: (values) => values.length,
  min: (values) => values.reduce(lesser),
  max: (values) => values.reduce(greater),
  stdvar: variance,
  stddev: (values) => Math.sqrt(variance(values)),
};

/** What every quantile function answers when the fraction is not between 0 and 1. */
export function quantileOutOfRange(fraction: number): number | undefined {
  return fraction >= 0 && fraction <= 1 ? undefined : fraction * Infinity;
}

/** Interpolates between the two nearest ranks. NaN ranks lowest. */
export function quantile(fraction: number, values: readonly number[]): number {
  const outOfRange = quantileOutOfRange(fraction);
  if (outOfRange !== undefined) return outOfRange;
  const sorted = values.toSorted((left, right) => nanLast(right, left) || left - right);
  const rank = fraction * (sorted.length - 1);
  const below = Math.floor(rank);
  const above = Math.min(below + 1, sorted.length - 1);
  const weight = rank - below;
  return (sorted[below] as number) * (1 - weight) + (sorted[above] as number) * weight;
}

/** NaN comes last in either direction, and ties keep their order. */
export function sortByValue(samples: readonly Sample[], direction: 'ascending' | 'descending'): Sample[] {
  const sign = direction === 'ascending' ? 1 : -1;
  return samples.toSorted((left, right) => nanLast(left.value, right.value) || sign * (left.value - right.value));
}

function nanLast(left: number, right: number): number {
  return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
}
