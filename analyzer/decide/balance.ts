import { formatDuration } from '../../platform/duration.ts';
import { clamp, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { countMisses, isFailing, type Misses } from './failing.ts';
import { type Pressure, pressuresOf } from './pressure.ts';
import { hasRecentXid, type Track } from './track.ts';

/** What the controller remembers of one pod in one pool. */
export interface Steering {
  /** Its part of the pool's traffic. */
  readonly share: number;
  readonly gain: number;
  /** Its pressure above the pool's mean, when last measured. */
  readonly error: number | undefined;
  readonly misses: Misses;
  /** When it joined the pool, or stopped failing. */
  readonly joinedAtMs: number;
}

export interface PoolPod {
  readonly track: Track;
  readonly steering: Steering;
}

export interface Moment {
  readonly nowMs: number;
  readonly scheduleMs: number;
  readonly assumptions: Assumptions;
}

export interface Steered {
  readonly steering: Steering;
  readonly reason: string;
}

/** Of a neutral share. */
const FLOOR = 0.02;
const XID_SHARE = 0.25;

export function newSteering(share: number, joinedAtMs: number, { maxGain }: Assumptions): Steering {
  return { share, gain: maxGain / 2, error: undefined, misses: 0, joinedAtMs };
}

/** One step of the weight controller, for pods that compete for the same traffic. Shares in and out sum to 1. */
export function balance(pool: readonly PoolPod[], moment: Moment): Steered[] {
  const neutral = 1 / pool.length;
  const misses = countMisses(pool.map(({ track, steering }) => ({ track, ...steering })));
  const pods = pool.map(({ track, steering }, index) => ({
    track,
    steering: {
      ...steering,
      misses: misses[index] as Misses,
      joinedAtMs: isFailing(steering.misses) ? moment.nowMs : steering.joinedAtMs,
    },
  }));

  const working = pods.filter(({ steering }) => !isFailing(steering.misses));
  const pressures = pressuresOf(
    working.map(({ track, steering }) => ({ track, share: steering.share })),
    moment.assumptions,
  );
  const pressureOf = new Map(working.map((pod, index) => [pod, pressures[index]]));
  const measured = working.filter((pod) => pressureOf.get(pod));
  const meanLevel =
    sum(measured.map((pod) => pod.steering.share * (pressureOf.get(pod) as Pressure).level)) /
    sum(measured.map((pod) => pod.steering.share));
  const isBlind = pods.every(({ track }) => track.unknown);

  const wishes = pods.map((pod) => {
    const wish = follow(pod, pressureOf.get(pod), meanLevel, moment.assumptions);
    const pin = pinOf(pod, wish.steering, neutral, isBlind, moment);
    return pin ? { steering: { ...wish.steering, share: pin.share }, reason: pin.reason, isPinned: true } : wish;
  });

  // Pinned pods get exactly their share, and the others divide the rest.
  const isFree = (wish: Steered) => !('isPinned' in wish);
  const freeTotal = sum(wishes.filter(isFree).map(({ steering }) => steering.share));
  const pinnedTotal = sum(wishes.map(({ steering }) => steering.share)) - freeTotal;
  const shares = wishes.map((wish) =>
    Math.max(FLOOR * neutral, wish.steering.share * (isFree(wish) ? (1 - pinnedTotal) / freeTotal : 1)),
  );
  const total = sum(shares);
  return wishes.map(({ steering, reason }, index) => ({
    steering: { ...steering, share: (shares[index] as number) / total },
    reason,
  }));
}

/** A proportional-integral step on the logarithm of the share. */
function follow(pod: PoolPod, pressure: Pressure | undefined, meanLevel: number, assumptions: Assumptions): Steered {
  const { track, steering } = pod;
  if (!pressure) return { steering, reason: 'has no measured traffic yet, so it keeps its share' };
  if (!track.isFresh) return { steering, reason: 'has no new sample, so it keeps its share' };

  const error = pressure.level - meanLevel;
  const previous = steering.error ?? error;
  // An error that keeps its sign is real, and one that flips is noise or overshoot.
  const gain = clamp(steering.gain * (error * previous > 0 ? 1.5 : 0.3), assumptions.minGain, assumptions.maxGain);
  const inertia = pressure.lagSeconds / (pressure.lagSeconds + pressure.windowSeconds);
  const step = assumptions.damping * inertia * (error - previous) + gain * (1 - inertia) * error;
  const change = Math.round(Math.expm1(-step) * 100);
  const verdict =
    change === 0 ? 'keeps its share' : `${change > 0 ? 'gains' : 'loses'} ${Math.abs(change)}% of its share`;
  return {
    steering: { ...steering, share: steering.share * Math.exp(-step), gain, error },
    reason: `is at ${Math.exp(error).toFixed(2)}× the pool's load (${pressure.evidence}), so it ${verdict}`,
  };
}

/** The share of a pod whose measurements are missing or must not be followed. */
function pinOf({ track }: PoolPod, wish: Steering, neutral: number, isBlind: boolean, moment: Moment) {
  const { nowMs, scheduleMs, assumptions } = moment;
  if (isFailing(wish.misses))
    return { share: FLOOR * neutral, reason: 'is failing its requests, so it gets the floor' };
  if (hasRecentXid(track, nowMs, assumptions)) {
    const reason = `has just reported XID ${track.xid}, so it is held to a quarter of a neutral share`;
    return { share: Math.min(wish.share, XID_SHARE * neutral), reason };
  }
  const ramp = (nowMs - wish.joinedAtMs + scheduleMs) / assumptions.rampUp;
  const isRamping = wish.joinedAtMs === nowMs || nowMs - wish.joinedAtMs < assumptions.rampUp;
  if (isRamping && (wish.joinedAtMs === nowMs || (wish.error ?? 0) <= 0)) {
    const part = Math.min(1, ramp);
    return {
      share: part * neutral,
      reason: `has just joined, so it gets ${Math.round(part * 100)}% of a neutral share`,
    };
  }
  if (track.unknown === undefined) return undefined;
  const unknownMs = nowMs - track.knownAtMs;
  const lack = `has had ${track.unknown}${unknownMs > 0 ? ` for ${formatDuration(Math.round(unknownMs / 1000) * 1000)}` : ''}`;
  if (isBlind) return { share: wish.share, reason: `${lack}, like the whole pool, so it keeps its share` };
  return unknownMs < assumptions.forgetAfter && wish.share < neutral
    ? { share: wish.share, reason: `${lack}, so it keeps its share` }
    : { share: Math.min(neutral, 2 * wish.share), reason: `${lack}, so it gets no more than a neutral share` };
}
