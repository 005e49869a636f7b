import jStat from 'jstat';
import { clamp, round } from '../../../platform/numbers.ts';
import type { Estimate } from '../../../reports/tune/result.ts';

export const CONFIDENCE_PERCENT = 95;
const DECIMALS = 4;

/** One value for each seed. Null where that seed had nothing to measure. */
export type SeedValues = readonly (number | null)[];

/** The mean and its interval by Student's t, cut to what the figure can be. */
export function estimate(
  sample: SeedValues,
  least = -Infinity,
  most = Infinity,
  confidencePercent = CONFIDENCE_PERCENT,
): Estimate {
  const values = sample.filter((value) => value !== null);
  if (values.length === 0) return { mean: null, low: null, high: null };
  // Adding 0 turns -0 into 0.
  const tidy = (value: number) => round(clamp(value, least, most), DECIMALS) + 0;
  const mean = jStat.mean(values);
  if (values.length === 1) return { mean: tidy(mean), low: null, high: null };
  const t = jStat.studentt.inv(0.5 + confidencePercent / 200, values.length - 1);
  const reach = (t * jStat.stdev(values, true)) / Math.sqrt(values.length);
  return { mean: tidy(mean), low: tidy(mean - reach), high: tidy(mean + reach) };
}

/** Seed by seed, so that the luck of the arrivals, which both had, cancels. */
export function pairedDifference(sample: SeedValues, other: SeedValues): Estimate {
  return estimate(
    sample.map((value, seed) => {
      const partner = other[seed] ?? null;
      return value === null || partner === null ? null : value - partner;
    }),
  );
}
