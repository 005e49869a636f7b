import { sum } from '../../platform/numbers.ts';

/** How a workload's controller replaces its pods. */
export interface Strategy {
  /** A number of pods, or a percent such as `25%`. */
  readonly maxSurge: number | string;
  readonly maxUnavailable: number | string;
  readonly minReadyMs?: number;
  /** Whether every old pod must have ended before a new one is made. */
  readonly recreates?: boolean;
  /** Whether a new template replaces no pod, as when it is `paused` or `OnDelete`. */
  readonly isHeld?: boolean;
  /** How the pods of a StatefulSet start. Those of a LeaderWorkerSet do so `in groups`. */
  readonly ordinals?: 'in order' | 'in parallel' | 'in groups';
  /** The ordinals below this keep their template. */
  readonly partition?: number;
}

export const DEFAULT_STRATEGY: Strategy = { maxSurge: '25%', maxUnavailable: '25%' };

/** The pods of one template. A list of them is in order of age, with the one being rolled out last. */
export interface ReplicaSet {
  readonly size: number;
  readonly ready: number;
}

export function amountsOf({ maxSurge, maxUnavailable }: Strategy, replicas: number) {
  const pods = (amount: number | string) =>
    typeof amount === 'number' ? amount : (Number.parseFloat(amount) * replicas) / 100;
  const surge = Math.ceil(pods(maxSurge));
  // With no room either way, nothing could ever move.
  return { surge, unavailable: Math.floor(pods(maxUnavailable)) || (surge === 0 ? 1 : 0) };
}

function limitsOf(strategy: Strategy, replicas: number) {
  const { surge, unavailable } = amountsOf(strategy, replicas);
  return { most: replicas === 0 ? 0 : replicas + surge, leastReady: Math.max(0, replicas - unavailable) };
}

/** One step of Kubernetes's rolling update: the new set grows if it can, and otherwise the old ones shrink. */
export function rolledSizes(sets: readonly ReplicaSet[], replicas: number, strategy: Strategy): number[] {
  const { most, leastReady } = limitsOf(strategy, replicas);
  const sizes = sets.map(({ size }) => size);
  const [old, newest] = [sets.slice(0, -1), sets.at(-1) as ReplicaSet];
  const grown = Math.min(replicas, newest.size + Math.max(0, most - sum(sizes)));
  if (grown !== newest.size) return sizes.with(-1, grown);

  const shrink = (allowance: number, spareOf: (set: ReplicaSet) => number) => {
    let left = allowance;
    for (const [index, set] of old.entries()) {
      const taken = Math.max(0, Math.min(left, spareOf(set), sizes[index] as number));
      sizes[index] = (sizes[index] as number) - taken;
      left -= taken;
    }
  };
  const removable = sum(sizes) - leastReady - (newest.size - newest.ready);
  if (removable <= 0) return sizes;
  shrink(removable, ({ size, ready }) => size - ready);
  shrink(sum(sets.map(({ ready }) => ready)) - leastReady, ({ size }) => size);
  return sizes;
}

/** A change of replicas in the middle of a rollout is shared among the sets, in proportion to their sizes. */
export function scaledSizes(sizes: readonly number[], from: number, to: number, strategy: Strategy): number[] {
  const active = [...sizes.keys()].filter((index) => sizes[index] !== 0);
  if (active.length <= 1) return sizes.with(active[0] ?? -1, to);
  const [mostBefore, most] = [limitsOf(strategy, from).most, limitsOf(strategy, to).most];
  let left = most - sum(sizes);
  const sizeOf = (index: number) => sizes[index] as number;
  active.sort((a, b) => sizeOf(b) - sizeOf(a) || (left > 0 ? b - a : a - b));
  const scaled = [...sizes];
  for (const index of active) {
    const fair = Math.round((sizeOf(index) * most) / mostBefore) - sizeOf(index);
    const change = left === 0 ? 0 : left > 0 ? Math.min(fair, left) : Math.max(fair, left);
    scaled[index] = sizeOf(index) + change;
    left -= change;
  }
  const largest = active[0] as number;
  return scaled.with(largest, Math.max(0, (scaled[largest] as number) + left));
}
