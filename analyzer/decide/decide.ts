import type { CapacityReduction } from '../../platform/annotations/capacity.ts';
import { splitOf } from '../../platform/annotations/split.ts';
import type { WeightEntry } from '../../platform/annotations/weights.ts';
import { concat, filterMap, groupBy } from '../../platform/grouping.ts';
import type { Backend, Member, Rule } from '../../platform/members.ts';
import { mean, median, sum } from '../../platform/numbers.ts';
import { lackOf } from '../metrics/server-metrics.ts';
import type { AnalyzerSettings } from '../settings.ts';
import { type Balanced, balance, faultOf, newPodState, type PodState, withWritten } from './balance.ts';
import { frontendTrack } from './graph.ts';
import { type Health, healthOf } from './health.ts';
import { type Ladder, type LadderState, reductionOf, startLadder, stepLadder } from './ladder.ts';
import { backendId, poolsOf } from './pools.ts';
import type { Instant } from './solve.ts';
import { type Observation, type Track, track } from './track.ts';
import { TUNING } from './tuning.ts';
import { type MemberWeight, weigh } from './weigh.ts';

export interface RouteInput {
  readonly id: string;
  readonly rules: readonly Rule[];
  /** What is on the route now. An analyzer that has just started carries on from it. */
  readonly found: { readonly entries: readonly WeightEntry[]; readonly reduction: CapacityReduction | undefined };
}

export interface DecisionInput {
  readonly routes: readonly RouteInput[];
  readonly observe: (member: Member) => Observation;
  /** Undefined with capacity reduction off. */
  readonly ladder: Ladder | undefined;
  readonly settings: AnalyzerSettings;
  readonly scheduleMs: number;
  readonly nowMs: number;
}

export interface Capacity {
  readonly reduction: CapacityReduction | undefined;
  readonly reductionReason: string | undefined;
  /** What a ladder goes by, whether or not there is one. */
  readonly judged: Health;
  readonly unknown: readonly { readonly member: Member; readonly why: string }[];
}

export interface RouteOutcome extends Capacity {
  readonly weights: readonly MemberWeight[];
  readonly total: number;
  /** The pods that are proved not to serve, each with its fault in words. */
  readonly faulty?: readonly { readonly member: Member; readonly why: string }[];
}

export interface DecisionState {
  readonly tracks: ReadonlyMap<string, Track>;
  /** By route, and then by backend and pod. */
  readonly pods: ReadonlyMap<string, ReadonlyMap<string, PodState>>;
  readonly ladders: ReadonlyMap<string, LadderState>;
}

const TURN_MS = 20_000;

export const NO_STATE: DecisionState = { tracks: new Map(), pods: new Map(), ladders: new Map() };

/** The same state, but with every ladder's next evaluation a whole interval after the next cycle. */
export function restartWaits(state: DecisionState): DecisionState {
  return {
    ...state,
    ladders: new Map([...state.ladders].map(([id, ladder]) => [id, { ...ladder, periodsWaited: -1 }])),
  };
}

/** One outcome for each route, in order. */
export type Decide = (
  input: DecisionInput,
  before: DecisionState,
) => { outcomes: RouteOutcome[]; state: DecisionState };

/** Our `LLMLoadMonitor`. It is pure: the same input and state always give the same result. */
export const decide: Decide = (input, before) => {
  const { settings, nowMs, scheduleMs } = input;
  const tracks = trackMembers(input, before);
  const moment = { nowMs, scheduleMs, assumptions: settings.assumptions };
  const routes = input.routes.map((route) => {
    const pools = poolsOf(route.rules, settings.annotation.scope).map((pool) =>
      balancePool(pool, route, tracks, before.pods.get(route.id), moment),
    );
    const slots = concat(pools);
    return { route, pools, slots, working: slots.filter(({ state }) => !state.suspicion?.isProved) };
  });
  const { capacities, ladders } = stepLadders(routes, input, before);
  const outcomes = routes.map(({ route: { rules, found }, pools, slots }, index): RouteOutcome => {
    const faulty = filterMap(slots, ({ member, state: { suspicion } }) =>
      suspicion?.isProved ? { member, why: faultOf(suspicion) } : undefined,
    );
    const isCrowded = slots.some(({ state }) => state.pool.crowding >= TUNING.crowding.tight);
    const turn = isCrowded ? Math.floor(nowMs / Math.max(TURN_MS, scheduleMs)) : undefined;
    const { weights, total } = weigh(pools, rules, settings.annotation, found.entries, turn);
    const { reduction, reductionReason, judged, unknown } = capacities[index] as Capacity;
    return { faulty, weights, total, reduction, reductionReason, judged, unknown };
  });
  const pods = new Map(
    routes.map(
      ({ route, pools }, index) => [route.id, statesAfter(pools, outcomes[index]?.weights ?? [], nowMs)] as const,
    ),
  );
  return { outcomes, state: { tracks, pods, ladders } };
};

/** `weights` are in the order of the pools' pods. */
function statesAfter(
  pools: readonly ReturnType<typeof balancePool>[],
  weights: readonly MemberWeight[],
  nowMs: number,
) {
  const states = new Map<string, PodState>();
  let next = 0;
  for (const pool of pools) {
    const total = sum(weights.slice(next, next + pool.length).map(({ weight }) => weight));
    for (const slot of pool)
      states.set(slot.id, withWritten(slot, (weights[next++] as MemberWeight).weight / total, nowMs));
  }
  return states;
}

/** Capacity reduction alone, for routes whose weights come from a script. */
export function decideCapacity(input: DecisionInput, before: DecisionState) {
  const tracks = trackMembers(input, before);
  const routes = input.routes.map((route) => {
    const members = poolsOf(route.rules, 'route').flatMap((pool) => pool.flatMap((backend) => backend.members));
    const slots = members.map((member) => ({ member, track: tracks.get(member.id) as Track }));
    return { route, slots, working: slots };
  });
  const { capacities, ladders } = stepLadders(routes, input, before);
  return { capacities, state: { ...NO_STATE, tracks, ladders } };
}

function trackMembers({ routes, observe, nowMs, settings }: DecisionInput, before: DecisionState) {
  const tracks = new Map<string, Track>();
  const trackOf = (member: Member): Track => {
    const known = tracks.get(member.id);
    if (known) return known;
    const earlier = before.tracks.get(member.id);
    const seen = observe(member);
    const own = track(earlier?.graph?.own ?? earlier, seen, nowMs, settings.assumptions);
    const { graph } = seen;
    const workers = graph && { ...graph, decode: graph.decode.map(trackOf), prefill: graph.prefill.map(trackOf) };
    const next = workers ? frontendTrack(own, workers, earlier) : own;
    tracks.set(member.id, next);
    return next;
  };
  for (const { rules } of routes) for (const { members } of concat(rules)) members.forEach(trackOf);
  return tracks;
}

type TrackedSlots = readonly { readonly member: Member; readonly track: Track }[];

function stepLadders(
  routes: readonly { route: RouteInput; slots: TrackedSlots; working: TrackedSlots }[],
  { ladder, nowMs, settings: { assumptions } }: DecisionInput,
  before: DecisionState,
) {
  const health = (slots: TrackedSlots) => healthOf([...new Set(slots.map((slot) => slot.track))], nowMs, assumptions);
  const overall = assumptions.healthScope === 'analyzer' ? health(routes.flatMap(({ working }) => working)) : undefined;
  const ladders = new Map<string, LadderState>();
  const capacities = routes.map(({ route: { id, found }, slots, working }): Capacity => {
    const route = health(working);
    const from = before.ladders.get(id) ?? startLadder(found.reduction, route.pods, nowMs);
    const judged = overall ?? route;
    const stepped = ladder && stepLadder(from, { ladder, judged, route, nowMs, assumptions });
    if (stepped) ladders.set(id, stepped.state);
    return {
      reduction: stepped && reductionOf(stepped.state, route.pods),
      reductionReason: stepped?.reason,
      judged,
      unknown: filterMap(slots, ({ member, track: { unknown, server, graph } }) => {
        const why = unknown ?? (server && !graph && lackOf(server));
        return why ? { member, why } : undefined;
      }),
    };
  });
  return { capacities, ladders };
}

function balancePool(
  pool: Rule,
  route: RouteInput,
  tracks: ReadonlyMap<string, Track>,
  before: ReadonlyMap<string, PodState> | undefined,
  moment: Instant,
) {
  const slots = concat(
    pool.map((backend) => {
      const name = backendId(backend);
      return backend.members.map((member) => {
        const id = `${name}/${member.id}`;
        return { id, name, backend, member, track: tracks.get(member.id) as Track, state: before?.get(id) };
      });
    }),
  );
  const joining = slots.every(({ state }) => state) ? [] : firstStates(slots, pool, route, moment.nowMs);
  const pods = slots.map(({ name, track, state }, index) => ({
    backend: name,
    track,
    state: state ?? (joining[index] as PodState),
  }));
  const balanced = balance(pods, moment);
  return slots.map(({ id, backend, member, track }, index) => {
    const { state, reason } = balanced[index] as Balanced;
    return { id, backend, member, track, state, share: state.givenShare, reason };
  });
}

/** A pool that is new as a whole starts from the route as it stands. A pod that joins later is taken to be like its peers. */
function firstStates(
  slots: readonly { backend: Backend; state: PodState | undefined }[],
  pool: Rule,
  { found }: RouteInput,
  nowMs: number,
): PodState[] {
  const known = slots.filter((slot) => slot.state);
  if (known.length === 0) {
    const starting = splitOf(pool, found.entries, 'route');
    return slots.map((_, index) => newPodState(Math.max(1e-6, starting[index]?.share ?? 0), -Infinity));
  }
  const sharesOf = (some: typeof slots) => some.map((slot) => slot.state?.share ?? 0);
  const medianOf = (some: typeof slots) => median(sharesOf(some), 'upper');
  const usual = new Map(
    [...groupBy(known, ({ backend }) => backend)].map(([backend, peers]) => [backend, medianOf(peers)]),
  );
  const meanShare = mean(sharesOf(known));
  return slots.map(({ backend }) => newPodState(usual.get(backend) ?? meanShare, nowMs));
}
