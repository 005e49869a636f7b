import { lowMedian } from '../../platform/numbers.ts';
/** What tells a pod's real error from chance. */
export interface Filter {
  /** Its mean error of late. */
  readonly bias: number;
  /** How far its error usually strays. */
  readonly noise: number;
  /** For how many samples in a row the error has stood out: negative when it was below the mean. */
  readonly streak: number;
}

interface Margins {
  readonly margin: number;
  /** However long the error has lasted. */
  readonly leastMargin: number;
  readonly isMoving: boolean;
}

const BIAS_SMOOTHING = 0.25;
const NOISE_SMOOTHING = 0.15;
const FIRST_NOISE = 0.15;
const MAX_NOISE = 0.6;

export function startFilter(requests: number): Filter {
  return { bias: 0, noise: Math.min(FIRST_NOISE, 2 / Math.sqrt(requests)), streak: 0 };
}

/** The median, since a pod that no weight can help may stray far for good. */
export function poolNoise(filters: readonly Filter[]): number {
  return lowMedian(filters.map(({ noise }) => noise));
}

/** `signal` is the part of the error that is beyond doubt: none inside the margin, and nearly all far outside it. */
export function sift(before: Filter, error: number, { margin: fullMargin, leastMargin, isMoving }: Margins) {
  const streakSoFar = error * before.streak > 0 ? before.streak : 0;
  const bias = before.bias + BIAS_SMOOTHING * (error - before.bias);
  // An error that persists is no noise, so the margin shrinks until the error has been followed all the way.
  const isBiased = bias * Math.sign(error) > 0.4 * fullMargin;
  const margin = Math.max(
    leastMargin,
    fullMargin * Math.max(1 / 4, 0.7 ** Math.abs(streakSoFar) * (isBiased ? 1 / 2 : 1)),
  );
  const signal = Math.abs(error) > margin ? error - margin ** 2 / error : 0;

  // A real change must not pass for noise: one sample counts for twice the usual at most, and none while we respond.
  const stray = Math.min(1.5 * Math.abs(error - before.bias), 1.5 * Math.abs(error), 2 * before.noise + 0.01);
  const learnt = isMoving && streakSoFar !== 0 ? 0 : NOISE_SMOOTHING * (stray - before.noise);
  const streak = signal === 0 ? 0 : streakSoFar + Math.sign(signal);
  const filter: Filter = { bias, noise: Math.min(MAX_NOISE, before.noise + learnt), streak };
  return { signal, filter };
}
