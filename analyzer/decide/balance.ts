import { formatDuration } from '../../platform/duration.ts';
import { clamp, sum } from '../../platform/numbers.ts';
import { NO_ESTIMATE } from './estimate.ts';
import { type Instant, type Learnt, solve } from './solve.ts';
import { isSuspect, longestSilence, poolRateOf, reviewSuspicions, type Suspicion } from './suspicion.ts';
import { DCGM_COLLECTION_MS, hasRecentXid, type Track } from './track.ts';
import { TUNING } from './tuning.ts';

/** What the controller remembers of one pod in one pool. */
export interface PodState extends Learnt {
  /** What it was last given, in the pool as it was then. */
  readonly givenShare: number;
  readonly suspicion: Suspicion | undefined;
  /** The most requests that it has seemed to miss while it was well. */
  readonly silence: number;
  readonly joinedAtMs: number;
}

export interface PoolPod {
  readonly backend: string;
  readonly track: Track;
  readonly state: PodState;
}

export interface Balanced {
  readonly state: PodState;
  readonly reason: string;
}

type Writable<Fields> = { -readonly [Name in keyof Fields]: Fields[Name] };

/** A share that is not to be scaled with the others. */
interface Pin {
  readonly share: number;
  readonly reason: string;
}

export function newPodState(share: number, joinedAtMs: number): PodState {
  return {
    share,
    given: [{ fromMs: joinedAtMs, share }],
    estimate: NO_ESTIMATE,
    bypass: undefined,
    pool: { crowding: 0 },
    givenShare: share,
    suspicion: undefined,
    silence: 0,
    joinedAtMs,
    emptyAtMs: joinedAtMs,
  };
}

/** Records the share that its weight came to, once rounded, for as long as a sample may look back. */
export function withWritten({ state, track }: Omit<PoolPod, 'backend'>, share: number, nowMs: number): PodState {
  if (share === state.given[0]?.share) return state;
  const sinceMs = nowMs - 3 * Math.max(DCGM_COLLECTION_MS, track.scrapeIntervalMs ?? 0);
  const earlier = state.given.filter((_, at, all) => (all[at - 1]?.fromMs ?? nowMs) > sinceMs);
  return { ...state, given: [{ fromMs: nowMs, share }, ...earlier] };
}

/** One step of the weight controller, for pods that compete for the same traffic. The shares that it gives sum to 1. */
export function balance(pool: readonly PoolPod[], moment: Instant): Balanced[] {
  // Pods may have joined or left.
  const total = sum(pool.map(({ state }) => state.share));
  const sent = pool.map(({ track, state: { givenShare, suspicion, silence } }) => ({
    track,
    share: givenShare / total,
    suspicion,
    silence,
  }));
  const poolRate = poolRateOf(sent);
  const suspicions = reviewSuspicions(sent, poolRate);
  // Fields are named one by one, since spreading this record cost a tenth of the whole cycle.
  const pods = pool.map(({ backend, track, state: before }, index) => {
    const { given, estimate, bypass, pool, givenShare, joinedAtMs } = before;
    const suspicion = suspicions[index];
    const emptyAtMs = isSuspect(suspicion) || suspicion?.hasErrors ? moment.nowMs : before.emptyAtMs;
    const silence = longestSilence(before.silence, before.suspicion, suspicion);
    const share = before.share / total;
    const state: Writable<PodState> = {
      share,
      given,
      estimate,
      bypass,
      pool,
      givenShare,
      suspicion,
      silence,
      joinedAtMs,
      emptyAtMs,
    };
    return { backend, track, state };
  });

  // Each pod is owed what the model gives it, unless its metrics are missing.
  const solved = solve(pods, moment);
  const isBlind = pods.every(({ track }) => track.unknown);
  const pins = pods.map(({ track, state }) => pinOf(track, state.share, 1 / pods.length, isBlind, moment));
  const owed = withPins(
    solved.map(({ share }) => share),
    pins,
  );
  pods.forEach(({ state }, index) => {
    const { estimate, bypass, pool } = solved[index] as (typeof solved)[number];
    state.share = owed[index] as number;
    state.estimate = estimate;
    state.bypass = bypass;
    state.pool = pool;
  });

  const held = withheld(pods, poolRate, moment);
  const given = withPins(owed, held);
  return pods.map(({ state }, index) => {
    state.givenShare = given[index] as number;
    return { state, reason: (held[index] ?? pins[index] ?? (solved[index] as Pin)).reason };
  });
}

/** Pinned pods get exactly their share, and the others divide the rest. */
function withPins(shares: readonly number[], pins: readonly (Pin | undefined)[]) {
  const freeTotal = sum(shares.filter((_, index) => !pins[index]));
  const left = 1 - sum(pins.map((pin) => pin?.share ?? 0));
  const scaled = shares.map((share, index) =>
    Math.max(TUNING.floor / shares.length, pins[index]?.share ?? (share * left) / freeTotal),
  );
  const total = sum(scaled);
  return scaled.map((share) => share / total);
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
  pool: readonly Omit<PoolPod, 'backend'>[],
  poolRate: number,
  { nowMs, scheduleMs, assumptions }: Instant,
): (Pin | undefined)[] {
  const rampOf = ({ joinedAtMs }: PodState) => Math.min(1, (nowMs - joinedAtMs + scheduleMs) / assumptions.rampUp);
  const wanted = sum(pool.map(({ state }) => state.share * (1 - rampOf(state))));
  const carriers = pool.filter(({ state }) => rampOf(state) === 1);
  const crowding = carriers[0]?.state.pool.crowding ?? 0;
  const hasRoom =
    carriers.every(({ track }) => track.activity && track.activity.waiting < assumptions.saturatedQueue) &&
    crowding < TUNING.crowding.tight;
  const isLight = crowding < TUNING.crowding.light;
  const carried = sum(carriers.map(({ state }) => state.share));
  // A ramp may put off the others' relief. Where a pod is replaced they get none, and it would add to their load.
  const relief = sum(carriers.map(({ state }) => state.givenShare)) / carried - 1 || 0;
  const burden = hasRoom
    ? clamp(relief, TUNING.burden[isLight ? 'modest' : 'forRamp'], TUNING.burden.withRoom)
    : TUNING.burden.forRamp;
  const allowed = burden * carried;
  return pool.map(({ track, state: pod }) => {
    if (pod.suspicion?.isProved) {
      const share = Math.min(
        pod.share,
        clamp(TUNING.probe.perSecond / poolRate, TUNING.floor / pool.length, TUNING.probe.maxShare),
      );
      return { share, reason: `${faultOf(pod.suspicion)}, so it gets the floor` };
    }
    if (hasRecentXid(track, nowMs, assumptions)) {
      const least = Math.max(
        TUNING.xidShare / pool.length,
        1 - (1 + TUNING.burden[hasRoom ? 'withRoom' : 'modest']) * (1 - pod.share),
      );
      const reason = `has just reported XID ${track.xid}, so it is held down as far as the others can bear`;
      return { share: Math.min(pod.share, least), reason };
    }
    if (rampOf(pod) === 1) return undefined;
    const part = 1 - (1 - rampOf(pod)) * Math.min(1, allowed / wanted);
    return { share: part * pod.share, reason: `has just joined, so it gets ${Math.round(part * 100)}% of its share` };
  });
}

export const faultOf = ({ hasErrors }: Suspicion) =>
  hasErrors ? 'is failing its requests' : 'makes no token, though it is sent requests';
