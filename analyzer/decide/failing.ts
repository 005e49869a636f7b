import { sum } from '../../platform/numbers.ts';
import type { Track } from './track.ts';

/** Requests that a pod has failed, or should have got and shows no trace of, since it last served one. */
export type Misses = number;

const MISSES_OF_A_FAILING_POD = 5;

/** Under light load the floor brings a pod next to no requests, so it could never show that it has healed. */
const RETRY_AFTER_MS = 60_000;
const MISSES_THAT_CONFIRM = 3;

export const isFailing = (misses: Misses) => misses >= MISSES_OF_A_FAILING_POD;

/** When a pod was last shown to be failing, and its misses then. */
export interface Confirmation {
  readonly atMs: number;
  readonly misses: Misses;
}

interface Pod {
  readonly share: number;
  readonly track: Track;
  readonly misses: Misses;
}

/** A pod that fails at once looks idle, and would otherwise attract the traffic. */
export function countMisses(pods: readonly Pod[]): Misses[] {
  // Idle pods count too. Without them, a light load would seem several times heavier.
  const working = pods.filter(({ track, misses }) => track.activity && !isFailing(misses));
  const poolStarted = sum(working.map(({ track }) => track.activity?.started ?? 0));
  const poolShare = sum(working.map((pod) => pod.share));

  return pods.map(({ share, misses, track: { activity, isFresh } }) => {
    if (!activity || !isFresh) return misses;
    const { started, failures, tokensPerSecond } = activity;
    if (failures !== undefined) return started > failures ? 0 : misses + failures - started;
    // This server counts no failures, so silence while the others work is the only sign.
    const othersShare = poolShare - (isFailing(misses) ? 0 : share);
    return tokensPerSecond > 0 ? 0 : misses + (othersShare > 0 ? (poolStarted * share) / othersShare : 0);
  });
}

/** Tries a failing pod again once the evidence against it has dried up. One counted failure then sends it back. */
export function retry(misses: Misses, confirmed: Confirmation | undefined, { activity }: Track, nowMs: number) {
  if (!isFailing(misses)) return { misses, confirmed: undefined };
  if (!confirmed || misses >= confirmed.misses + MISSES_THAT_CONFIRM)
    return { misses, confirmed: { atMs: nowMs, misses } };
  if (nowMs - confirmed.atMs < RETRY_AFTER_MS) return { misses, confirmed };
  return { misses: activity?.failures === undefined ? 0 : MISSES_OF_A_FAILING_POD - 1, confirmed: undefined };
}
