import { formatDuration } from '../../platform/duration.ts';
import { clamp, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { type Doubt, isSuspect, longestSilence, poolRateOf, reviewDoubts } from './doubt.ts';
import { crowdingOf, hasSlope } from './drift.ts';
import { type Following, follow, startFollowing } from './follow.ts';
import { pressuresOf } from './pressure.ts';
import { hasRecentXid, type Track } from './track.ts';

/** What the controller remembers of one pod in one pool. Its `share` is what it is owed while it serves well. */
export interface Steering extends Following {
  /** What it was last given. */
  readonly givenShare: number;
  readonly doubt: Doubt | undefined;
  /** The most requests that it has seemed to miss while it was well. */
  readonly silence: number;
  readonly joinedAtMs: number;
  /** When it joined, or was last in doubt or held down. Until its load has built up from then, it is not measured. */
  readonly emptyAtMs: number;
}

export interface PoolPod {
  readonly track: Track;
  readonly steering: Steering;
}

export interface Arriving extends PoolPod {
  /** What it was given in the pool as it was then, before any pod joined or left. */
  readonly lastShare: number;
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

/** A share that is not to be scaled with the others. */
interface Pin {
  readonly share: number;
  readonly reason: string;
}

/** Of a neutral share. */
const FLOOR = 0.02;
const XID_SHARE = 0.25;
/** A pod at fault still gets about a request a minute, so that it can show that it has healed. */
const PROBE = { perSecond: 1 / 60, maxShare: 0.04 };
/** How much more the other pods may be given, so that a new pod can start gently or a GPU with an error be spared. */
const BURDEN = { withRoom: 1 / 3, forXid: 0.2, whenLight: 0.15, forRamp: 0.02 };
/** Levels of crowding. */
const [LIGHT, ROOMY] = [0.2, 0.45];
const MAX_FILLING_MS = 30_000;

export function newSteering(share: number, joinedAtMs: number): Steering {
  return {
    ...startFollowing(share),
    givenShare: share,
    doubt: undefined,
    silence: 0,
    joinedAtMs,
    emptyAtMs: joinedAtMs,
  };
}

/** One step of the weight controller, for pods that compete for the same traffic. Shares in and out sum to 1. */
export function balance(pool: readonly Arriving[], moment: Instant): Steered[] {
  const sent = pool.map(({ track, steering: { givenShare, doubt, silence } }) => ({
    track,
    share: givenShare,
    doubt,
    silence,
  }));
  const poolRate = poolRateOf(sent);
  const doubts = reviewDoubts(sent, poolRate);
  const pods = pool.map(({ track, steering }, index): PoolPod => {
    const doubt = doubts[index];
    const isEmpty = isSuspect(doubt) || doubt?.hasErrors || hasRecentXid(track, moment.nowMs, moment.assumptions);
    const silence = longestSilence(steering.silence, steering.doubt, doubt);
    return { track, steering: { ...steering, doubt, silence, emptyAtMs: isEmpty ? moment.nowMs : steering.emptyAtMs } };
  });
  const owed = owedShares(pods, moment);
  const given = withPins(
    owed.map(({ steering }) => steering.share),
    withheld(
      pool.map(({ track, lastShare }, index) => ({ track, lastShare, ...(owed[index] as Steered).steering })),
      poolRate,
      moment,
    ),
  );
  return owed.map(({ steering, reason }, index) => {
    const { share, pin } = given[index] as (typeof given)[number];
    return { steering: { ...steering, givenShare: share }, reason: pin?.reason ?? reason };
  });
}

/** Follows the pods that can be measured. The others keep their shares. */
function owedShares(pods: readonly PoolPod[], moment: Instant): Steered[] {
  const { nowMs, scheduleMs, assumptions } = moment;
  const pressures = pressuresOf(
    pods.map(({ track, steering }) => ({ track, share: steering.share, isEmpty: steering.emptyAtMs === nowMs })),
    assumptions,
  );
  const followed = follow(
    pods.map(({ track, steering }, index) => {
      const pressure = pressures[index];
      const sinceMs = pressure && (pressure.scrapedAtMs ?? nowMs) - 1000 * pressure.windowSeconds - steering.emptyAtMs;
      const hasFilled = pressure && (sinceMs as number) >= Math.min(1000 * pressure.lagSeconds, MAX_FILLING_MS);
      return { before: steering, pressure: hasFilled ? pressure : undefined, isFresh: track.isFresh };
    }),
    scheduleMs / 1000,
    assumptions,
  );
  const isBlind = pods.every(({ track }) => track.unknown);
  const shares = withPins(
    followed.map(({ after }) => after.share),
    followed.map(({ after, reason, isPinned }, index) => {
      const pin = pinOf((pods[index] as PoolPod).track, after.share, 1 / pods.length, isBlind, moment);
      return pin ?? (isPinned ? { share: after.share, reason } : undefined);
    }),
  );
  return pods.map(({ steering }, index) => {
    const [{ after, reason }, { share, pin }] = [followed[index], shares[index]] as [
      (typeof followed)[number],
      (typeof shares)[number],
    ];
    return { steering: { ...steering, ...after, share }, reason: pin?.reason ?? reason };
  });
}

/** Pinned pods get exactly their share, and the others divide the rest. */
function withPins(shares: readonly number[], pins: readonly (Pin | undefined)[]) {
  const freeTotal = sum(shares.filter((_, index) => !pins[index]));
  const left = 1 - sum(pins.map((pin) => pin?.share ?? 0));
  const scaled = shares.map((share, index) =>
    Math.max(FLOOR / shares.length, pins[index]?.share ?? (share * left) / freeTotal),
  );
  const total = sum(scaled);
  return scaled.map((share, index) => ({ share: share / total, pin: pins[index] }));
}

/** The share of a pod whose measurements are missing or must not be followed. */
function pinOf(
  track: Track,
  share: number,
  neutral: number,
  isBlind: boolean,
  { nowMs, assumptions }: Instant,
): Pin | undefined {
  if (track.unknown === undefined) return undefined;
  const unknownMs = nowMs - track.knownAtMs;
  const lack = `has had ${track.unknown}${unknownMs > 0 ? ` for ${formatDuration(Math.round(unknownMs / 1000) * 1000)}` : ''}`;
  if (isBlind) return { share, reason: `${lack}, like the whole pool, so it keeps its share` };
  return unknownMs < assumptions.forgetAfter && (share < neutral || !track.lastScrape)
    ? { share, reason: `${lack}, so it keeps its share` }
    : { share: Math.min(neutral, 2 * share), reason: `${lack}, so it gets no more than a neutral share` };
}

/** The pods that get less than they are owed, for now. What they are owed stays, so they have it back at once. */
function withheld(
  pool: readonly (Steering & Omit<Arriving, 'steering'>)[],
  poolRate: number,
  { nowMs, scheduleMs, assumptions }: Instant,
): (Pin | undefined)[] {
  const rampOf = ({ joinedAtMs }: Steering) => Math.min(1, (nowMs - joinedAtMs + scheduleMs) / assumptions.rampUp);
  const wanted = sum(pool.map((pod) => pod.share * (1 - rampOf(pod))));
  const carriers = pool.filter((pod) => rampOf(pod) === 1);
  const courses = carriers.map(({ course }) => course);
  const crowding = crowdingOf(courses);
  const hasRoom =
    carriers.every(({ track }) => track.activity && track.activity.waiting < assumptions.saturatedQueue) &&
    crowding < ROOMY;
  const isLight = courses.every(hasSlope) && crowding < LIGHT;
  const carried = sum(carriers.map(({ share }) => share));
  // A ramp may put off the others' relief. Where a pod is replaced they get none, and it would add to their load.
  const relief = sum(carriers.map(({ lastShare }) => lastShare)) / carried - 1 || 0;
  const burden = hasRoom ? clamp(relief, BURDEN[isLight ? 'whenLight' : 'forRamp'], BURDEN.withRoom) : BURDEN.forRamp;
  const allowed = burden * carried;
  return pool.map((pod) => {
    if (pod.doubt?.isProved) {
      const share = Math.min(pod.share, clamp(PROBE.perSecond / poolRate, FLOOR / pool.length, PROBE.maxShare));
      return { share, reason: `${faultOf(pod.doubt)}, so it gets the floor` };
    }
    if (hasRecentXid(pod.track, nowMs, assumptions)) {
      const least = Math.max(
        XID_SHARE / pool.length,
        1 - (1 + BURDEN[hasRoom ? 'withRoom' : 'forXid']) * (1 - pod.share),
      );
      const reason = `has just reported XID ${pod.track.xid}, so it is held down as far as the others can bear`;
      return { share: Math.min(pod.share, least), reason };
    }
    if (rampOf(pod) === 1) return undefined;
    const part = 1 - (1 - rampOf(pod)) * Math.min(1, allowed / wanted);
    return { share: part * pod.share, reason: `has just joined, so it gets ${Math.round(part * 100)}% of its share` };
  });
}

export const faultOf = ({ hasErrors }: Doubt) =>
  hasErrors ? 'is failing its requests' : 'makes no token, though it is sent requests';
