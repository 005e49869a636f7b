import { sum } from '../../platform/numbers.ts';
import type { Track } from './track.ts';

/** Requests that a pod has failed, or should have got and shows no trace of, since it last served one. */
export type Misses = number;

const MISSES_OF_A_FAILING_POD = 5;

export const isFailing = (misses: Misses) => misses >= MISSES_OF_A_FAILING_POD;

interface Pod {
  readonly share: number;
  readonly track: Track;
  readonly misses: Misses;
}

/** A pod that fails at once looks idle, and would otherwise attract the traffic. */
export function countMisses(pods: readonly Pod[]): Misses[] {
  const serving = pods.filter(({ track }) => track.activity?.started);
  const startsPerShare =
    sum(serving.map(({ track }) => track.activity?.started ?? 0)) / sum(serving.map((pod) => pod.share));

  return pods.map(({ share, misses, track: { activity, isFresh } }) => {
    if (!activity || !isFresh) return misses;
    const { started, failures, tokensPerSecond } = activity;
    if (failures !== undefined) return started > failures ? 0 : misses + failures - started;
    // This server counts no failures, so silence while the others work is the only sign.
    return tokensPerSecond > 0 ? 0 : misses + (startsPerShare * share || 0);
  });
}
