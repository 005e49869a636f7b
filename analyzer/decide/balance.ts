import { formatDuration } from '../../platform/duration.ts';
import { sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { type Confirmation, countMisses, isFailing, type Misses, retry } from './failing.ts';
import { type Following, follow, startFollowing } from './follow.ts';
import { pressuresOf } from './pressure.ts';
import { hasRecentXid, type Track } from './track.ts';

/** What the controller remembers of one pod in one pool. */
export interface Steering extends Following {
  readonly misses: Misses;
  readonly confirmed?: Confirmation;
  /** When it joined the pool, or stopped failing. */
  readonly joinedAtMs: number;
}

export interface PoolPod {
  readonly track: Track;
  readonly steering: Steering;
}

export interface Instant {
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

export function newSteering(share: number, joinedAtMs: number): Steering {
  return { ...startFollowing(share), misses: 0, joinedAtMs };
}

/** One step of the weight controller, for pods that compete for the same traffic. Shares in and out sum to 1. */
export function balance(pool: readonly PoolPod[], moment: Instant): Steered[] {
  const neutral = 1 / pool.length;
  const misses = countMisses(pool.map(({ track, steering }) => ({ track, ...steering })));
  const pods = pool.map(({ track, steering }, index) => ({
    track,
    steering: {
      ...steering,
      ...retry(misses[index] as Misses, steering.confirmed, track, moment.nowMs),
      joinedAtMs: isFailing(steering.misses) ? moment.nowMs : steering.joinedAtMs,
    },
  }));

  const working = pods.filter(({ steering }) => !isFailing(steering.misses));
  const pressures = pressuresOf(
    working.map(({ track, steering }) => ({ track, share: steering.share })),
    moment.assumptions,
  );
  const followed = follow(
    working.map(({ track, steering }, index) => ({
      before: steering,
      pressure: pressures[index],
      isFresh: track.isFresh,
    })),
    moment.scheduleMs / 1000,
    moment.assumptions,
  );
  const followedBy = new Map(working.map((pod, index) => [pod, followed[index]]));
  const isBlind = pods.every(({ track }) => track.unknown);

  const proposals = pods.map((pod) => {
    const { after, reason = '' } = followedBy.get(pod) ?? {};
    const proposal = { steering: { ...pod.steering, ...after }, reason };
    const pin = pinOf(pod, proposal.steering, neutral, isBlind, moment);
    return pin
      ? { steering: { ...proposal.steering, share: pin.share }, reason: pin.reason, isPinned: true }
      : proposal;
  });

  // Pinned pods get exactly their share, and the others divide the rest.
  const isFree = (proposal: Steered) => !('isPinned' in proposal);
  const freeTotal = sum(proposals.filter(isFree).map(({ steering }) => steering.share));
  const pinnedTotal = sum(proposals.map(({ steering }) => steering.share)) - freeTotal;
  const shares = proposals.map((proposal) =>
    Math.max(FLOOR * neutral, proposal.steering.share * (isFree(proposal) ? (1 - pinnedTotal) / freeTotal : 1)),
  );
  const total = sum(shares);
  return proposals.map(({ steering, reason }, index) => ({
    steering: { ...steering, share: (shares[index] as number) / total },
    reason,
  }));
}

/** The share of a pod whose measurements are missing or must not be followed. */
function pinOf({ track }: PoolPod, proposal: Steering, neutral: number, isBlind: boolean, moment: Instant) {
  const { nowMs, scheduleMs, assumptions } = moment;
  if (isFailing(proposal.misses))
    return { share: FLOOR * neutral, reason: 'is failing its requests, so it gets the floor' };
  if (hasRecentXid(track, nowMs, assumptions)) {
    const reason = `has just reported XID ${track.xid}, so it is held to a quarter of a neutral share`;
    return { share: Math.min(proposal.share, XID_SHARE * neutral), reason };
  }
  const ramp = (nowMs - proposal.joinedAtMs + scheduleMs) / assumptions.rampUp;
  const isRamping = proposal.joinedAtMs === nowMs || nowMs - proposal.joinedAtMs < assumptions.rampUp;
  if (isRamping && (proposal.joinedAtMs === nowMs || (proposal.error ?? 0) <= 0)) {
    const part = Math.min(1, ramp);
    return {
      share: part * neutral,
      reason: `has just joined, so it gets ${Math.round(part * 100)}% of a neutral share`,
    };
  }
  if (track.unknown === undefined) return undefined;
  const unknownMs = nowMs - track.knownAtMs;
  const lack = `has had ${track.unknown}${unknownMs > 0 ? ` for ${formatDuration(Math.round(unknownMs / 1000) * 1000)}` : ''}`;
  if (isBlind) return { share: proposal.share, reason: `${lack}, like the whole pool, so it keeps its share` };
  return unknownMs < assumptions.forgetAfter && proposal.share < neutral
    ? { share: proposal.share, reason: `${lack}, so it keeps its share` }
    : { share: Math.min(neutral, 2 * proposal.share), reason: `${lack}, so it gets no more than a neutral share` };
}
