import type { Pod } from './kubelet.ts';
import type { BackendPlan, Supply } from './scenario.ts';

/** Sums of shares of a GPU, or of cores, are not exact. */
const ROUNDING = 1 + 1e-9;

function needOf({ resource, namespace }: Supply, { place: { backend } }: Pod): number {
  return backend.namespace === (namespace ?? backend.namespace) ? (backend.needs[resource] ?? 0) : 0;
}

/** Lets a pod start once there is enough of all that it needs, which it then holds until it has ended. */
export class Scheduler {
  private readonly waiting = new Set<Pod>();
  private readonly holders = new Set<Pod>();
  private readonly used = new Map<Supply, number>();
  private readonly reported = new Set<string>();

  constructor(private readonly supplies: readonly Supply[]) {}

  /** The pods that can start after these changes, oldest first. */
  place(changed: Iterable<Pod>): Pod[] {
    for (const pod of changed) {
      if (pod.phase === 'pending') this.waiting.add(pod);
      else this.waiting.delete(pod);
      if (pod.phase === 'ended' && this.holders.delete(pod)) this.charge(pod, -1);
    }
    const placed: Pod[] = [];
    for (const pod of this.waiting) {
      if (this.lackOf(pod)) continue;
      this.waiting.delete(pod);
      this.holders.add(pod);
      this.charge(pod, 1);
      placed.push(pod);
    }
    return placed;
  }

  /** Each is given once. To wait for a pod that is terminating, or for a rollout that can still move, is no shortage. */
  newShortages(podsOf: (backend: BackendPlan) => readonly Pod[]) {
    const firsts = new Map([...this.waiting].reverse().map((pod) => [pod.place.backend.id, pod]));
    return [...firsts].flatMap(([id, pod]) => {
      const supply = this.lackOf(pod) as Supply;
      const key = `${id} ${supply.subject}`;
      const willMakeRoom = ({ isDeleted, isAvailable, place }: Pod) =>
        isDeleted || (!isAvailable && podsOf(place.backend).some((other) => other.place.backend !== place.backend));
      if (this.reported.has(key)) return [];
      if ([...this.holders].some((holder) => needOf(supply, holder) > 0 && willMakeRoom(holder))) return [];
      this.reported.add(key);
      return { message: `${pod.place.name} cannot start, since ${supply.description}`, subject: supply.subject };
    });
  }

  private lackOf(pod: Pod): Supply | undefined {
    return this.supplies.find((supply) => {
      const need = needOf(supply, pod);
      return need > 0 && (this.used.get(supply) ?? 0) + need > supply.amount * ROUNDING;
    });
  }

  private charge(pod: Pod, sign: 1 | -1): void {
    for (const supply of this.supplies)
      this.used.set(supply, (this.used.get(supply) ?? 0) + sign * needOf(supply, pod));
  }
}
