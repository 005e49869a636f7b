import { clamp, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import type { Pressure } from './pressure.ts';

/** The feedback loop's memory of one pod. */
export interface Following {
  /** Its part of the pool's traffic. */
  readonly share: number;
  /** The share that its measurements reflect so far. It trails `share`, since requests and scrapes take time. */
  readonly feltShare: number;
  readonly gain: number;
  /** Its pressure above the pool's mean, when last measured. */
  readonly error: number | undefined;
  /** Its mean error of late. */
  readonly bias: number;
  /** For how many samples in a row the error has stood out from the noise: negative when it was below the mean. */
  readonly streak: number;
  /** How far its error usually strays from that mean. */
  readonly noise: number | undefined;
  readonly poolTokensPerSecond?: number;
}

interface Pod {
  readonly before: Following;
  readonly pressure: Pressure | undefined;
  readonly isFresh: boolean;
}

/** What a pod's error is judged against. */
interface Backdrop {
  readonly meanLevel: number;
  readonly noise: number;
  readonly periodSeconds: number;
  readonly assumptions: Assumptions;
}

interface Followed {
  readonly after: Following;
  readonly reason: string;
}

/** Of what a pod serves. The rest of its work goes to its backlog. */
const DRAIN_SHARE = 0.62;
/** A queue that is still not draining after this many samples is fed by traffic that bypasses the ingress. */
const PATIENCE = 5;
const NOISE_SMOOTHING = 0.15;
const BIAS_SMOOTHING = 0.25;
const FIRST_NOISE = 0.15;
const MOST_NOISE = 0.6;
/** A share that is still this far from being felt is on the move, and its error is no noise. */
const MOVING = 0.15;

export function startFollowing(share: number): Following {
  return { share, feltShare: share, gain: 1, error: undefined, bias: 0, streak: 0, noise: undefined };
}

/** Moves each pod's share towards the one that would level the pool. The shares that it gives need normalising. */
export function follow(pods: readonly Pod[], periodSeconds: number, assumptions: Assumptions): Followed[] {
  const measured = pods.flatMap(({ before, pressure }) => (pressure ? { before, pressure } : []));
  const meanLevel =
    sum(measured.map(({ before, pressure }) => before.share * pressure.level)) /
    sum(measured.map(({ before }) => before.share));
  // The median, since a pod that no weight can help has a large error for good.
  const noises = measured.map(({ before, pressure }) => noiseOf(before, pressure)).sort((a, b) => a - b);
  const backdrop = { meanLevel, noise: noises[(noises.length - 1) >> 1] ?? 0, periodSeconds, assumptions };
  return pods.map((pod) => followOne(pod, backdrop));
}

function noiseOf({ noise }: Following, { requests }: Pressure): number {
  return noise ?? Math.min(FIRST_NOISE, 2 / Math.sqrt(requests));
}

function followOne({ before, pressure, isFresh }: Pod, backdrop: Backdrop): Followed {
  if (!pressure)
    return {
      after: { ...before, feltShare: before.share },
      reason: 'has no measured traffic yet, so it keeps its share',
    };
  const { periodSeconds, assumptions } = backdrop;
  const { backlog } = pressure;
  const caughtUp = periodSeconds / (periodSeconds + pressure.lagSeconds + pressure.windowSeconds / 2);
  const trailing = before.feltShare * (before.share / before.feltShare) ** caughtUp;
  const feltShare = before.streak > 0 && backlog?.hasQueue ? Math.min(trailing, backlog.servedShare) : trailing;
  if (!isFresh) return { after: { ...before, feltShare }, reason: 'has no new sample, so it keeps its share' };

  // An error that persists is no noise, so the margin shrinks until the error has been followed all the way.
  const error = pressure.level - backdrop.meanLevel;
  const streakSoFar = error * before.streak > 0 ? before.streak : 0;
  const bias = before.bias + BIAS_SMOOTHING * (error - before.bias);
  const fullMargin = assumptions.noiseMargin * backdrop.noise;
  const isBiased = bias * Math.sign(error) > 0.4 * fullMargin;
  // Pods are scraped at different moments, so while the pool's traffic swings they differ for no fault of their own.
  const { poolTokensPerSecond } = pressure;
  const swing = Math.abs(
    Math.log((poolTokensPerSecond ?? 1) / (before.poolTokensPerSecond ?? poolTokensPerSecond ?? 1)),
  );
  const margin = Math.max(2 * swing, fullMargin * Math.max(1 / 4, 0.7 ** Math.abs(streakSoFar) * (isBiased ? 0.5 : 1)));
  const signal = Math.abs(error) > margin ? error - margin ** 2 / error : 0;
  const streak = signal === 0 ? 0 : streakSoFar + Math.sign(signal);

  // A signal that turns straight into its opposite is our own overshoot.
  const gain = clamp(before.gain * (signal * before.streak < 0 ? 0.5 : 1.1), assumptions.minGain, assumptions.maxGain);
  // A pool near its limit magnifies chance beyond the square-root law, and magnifies our moves just as much.
  const sensitivity = assumptions.sensitivity * Math.max(1, backdrop.noise * Math.sqrt(pressure.requests));
  // Moves that have yet to show already answer part of the error, which must not be answered twice.
  const pending = Math.log(before.share / feltShare);
  const wanted =
    assumptions.minGain * caughtUp * (error - signal) + (signal === 0 ? 0 : gain * (signal / sensitivity + pending));
  // A backlog drains at a little under what the pod can serve. Cutting deeper would only have to be undone.
  const isWorkingOff = backlog && signal > 0 && (backlog.isDraining || (backlog.hasQueue && streak < PATIENCE));
  const least = isWorkingOff ? Math.min(before.share, DRAIN_SHARE * backlog.servedShare) : 0;
  const step = Math.min(wanted, Math.log(before.share / least));

  const usual = noiseOf(before, pressure);
  const isMoving = streakSoFar !== 0 && Math.abs(pending) > MOVING;
  const sample = isMoving ? usual : Math.min(Math.abs(error - before.bias) * 1.25, 2 * usual + 0.01, MOST_NOISE);
  const noise = usual + NOISE_SMOOTHING * (sample - usual);
  return {
    after: { share: before.share * Math.exp(-step), feltShare, gain, error, bias, streak, noise, poolTokensPerSecond },
    reason: `is at ${Math.exp(error).toFixed(2)}× the pool's load (${pressure.evidence}), so it ${verdictOn(step)}`,
  };
}

function verdictOn(step: number): string {
  const change = Math.round(Math.expm1(-step) * 100);
  return change === 0 ? 'keeps its share' : `${change > 0 ? 'gains' : 'loses'} ${Math.abs(change)}% of its share`;
}
