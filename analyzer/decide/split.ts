import { sum } from '../../platform/numbers.ts';
import { TUNING } from './tuning.ts';

/** Capacities and loads are in one unit. */
export interface Queue {
  readonly speed: number;
  readonly capacity: number;
  /** The load that it has whatever its share. */
  readonly held: number;
}

const HALVINGS = 24;

/**
 * The shares of `load` that level a queue's mean wait, use / (1 − use) / speed, over the pods that get any. Under
 * light load they follow the square of the speed, and near capacity the capacity.
 */
export function split(queues: readonly Queue[], load: number): number[] {
  const capacity = sum(queues.map((queue) => queue.capacity));
  const easing = Math.min(1, (TUNING.fullest * capacity) / (load + sum(queues.map(({ held }) => held))));
  const fastest = Math.max(...queues.map(({ speed }) => speed));
  const pods = queues.map(({ speed, capacity, held }) => ({
    capacity,
    held: easing * held,
    favour: speed / fastest,
  }));
  /** When the fastest pod has this use. */
  const loadOf = ({ capacity, held, favour }: (typeof pods)[number], use: number) =>
    Math.max(0, (capacity * favour * use) / (1 - use + favour * use) - held);

  let [low, high] = [0, 1];
  for (let halving = 0; halving < HALVINGS; halving++) {
    const use = (low + high) / 2;
    let taken = 0;
    for (const pod of pods) taken += loadOf(pod, use);
    if (taken > easing * load) high = use;
    else low = use;
  }
  const loads = pods.map((pod) => loadOf(pod, high));
  const total = sum(loads);
  return loads.map((each) => each / total);
}
