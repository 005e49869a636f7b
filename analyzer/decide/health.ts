import { filterMap } from '../../platform/grouping.ts';
import { sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { clockRatio, errorsOf, hasRecentXid, type Track } from './track.ts';
import { TUNING } from './tuning.ts';

/** The state of a set of pods as a whole. */
export interface Health {
  /** Pods that are ready and not failing. */
  readonly pods: number;
  readonly known: number;
  readonly saturated: number;
  /** Of the whole. Pods that are judged by a GPU that they share count once between them. */
  readonly saturatedPercent: number;
  readonly waiting: number;
  /** Undefined with no request metrics. */
  readonly running: number | undefined;
  readonly isFresh: boolean;
}

export function healthOf(tracks: readonly Track[], nowMs: number, assumptions: Assumptions): Health {
  const known = tracks.filter((track) => track.unknown === undefined);
  const loads = filterMap(known, loadOf);
  const isSaturated = (track: Track): boolean => {
    // Every request passes both of a graph's pools, so either can hold it up.
    const pools = track.graph?.pools;
    if (pools)
      return pools.some((pool) => 100 * pool.filter(isSaturated).length >= assumptions.saturatedPods * pool.length);
    const load = loadOf(track);
    // DCGM cannot see a queue. All it can show is a GPU in trouble.
    if (!load) return clockRatio(track) < TUNING.throttled || hasRecentXid(track, nowMs, assumptions);
    // A large batch takes in an overload until its cache is full, and only then does a queue form.
    const isFull =
      errorsOf(track) === 'backpressure' || 100 * (track.server?.cacheUse ?? 0) >= assumptions.saturatedCache;
    const passing = load.running > TUNING.passingQueue.batch ? TUNING.passingQueue.part * load.running : 0;
    return isFull || load.waiting >= Math.max(assumptions.saturatedQueue, passing);
  };
  const saturated = known.filter(isSaturated);
  const votesOf = (voters: readonly Track[]) =>
    sum(voters.map((track) => (loadOf(track) ? 1 : 1 / (track.gpu?.podsOnGpu ?? 1))));
  return {
    pods: tracks.length,
    known: known.length,
    saturated: saturated.length,
    saturatedPercent: saturated.length > 0 ? (100 * votesOf(saturated)) / votesOf(tracks) : 0,
    waiting: sum(loads.map((load) => load.waiting)),
    running: loads.length > 0 ? sum(loads.map((load) => load.running)) : undefined,
    isFresh: known.some((track) => track.isFresh),
  };
}

/**
 * When gauges repeat, the activity holds an estimate from counters, in case they have frozen. If it roughly agrees, the
 * queue is merely steady, and the noise of the estimate would pass for an improvement.
 */
function loadOf({ activity, server }: Track): { running: number; waiting: number } | undefined {
  if (!activity) return server && { running: server.running ?? 0, waiting: server.waiting ?? 0 };
  if (server?.waiting === undefined) return activity;
  const agrees = activity.waiting >= server.waiting / 2 && activity.waiting <= server.waiting * 2;
  return agrees ? { running: activity.running, waiting: server.waiting } : activity;
}
