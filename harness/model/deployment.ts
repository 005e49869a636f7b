import type { PodPlace } from './pods.ts';
import { DEFAULT_STRATEGY, rolledSizes, type Strategy, scaledSizes } from './rolling-update.ts';
import type { BackendPlan } from './scenario.ts';

/** What a deployment needs of the fleet. */
export interface PodControl {
  isReady(place: PodPlace): boolean;
  create(places: readonly PodPlace[]): Promise<void>;
  remove(places: readonly PodPlace[]): Promise<void>;
}

interface Revision {
  readonly template: BackendPlan;
  /** Its pods are numbered from here, so that none takes the name of an earlier release's. */
  readonly firstIndex: number;
  places: PodPlace[];
}

/** The numbers in the names of pods. The workloads behind one Service share them. */
export class PodNumbers {
  /** Above every number that was ever given. */
  unused = 0;
  private readonly taken = new Set<number>();

  /** The lowest that are free, from `first` on. */
  take(first: number, count: number): number[] {
    const numbers: number[] = [];
    for (let number = first; numbers.length < count; number++) {
      if (!this.taken.has(number)) numbers.push(number);
      this.taken.add(number);
      this.unused = Math.max(this.unused, number + 1);
    }
    return numbers;
  }

  free(number: number): void {
    this.taken.delete(number);
  }
}

/** Which pods a workload should have: its replicas, and their templates while a rollout lasts. */
export class Deployment {
  replicas = 0;
  private strategy = DEFAULT_STRATEGY;
  private revisions: Revision[];

  constructor(
    backend: BackendPlan,
    private readonly control: PodControl,
    private readonly numbers = new PodNumbers(),
  ) {
    this.revisions = [{ template: backend, firstIndex: 0, places: [] }];
  }

  get places(): PodPlace[] {
    return this.revisions.flatMap(({ places }) => places);
  }

  get template(): BackendPlan {
    return (this.revisions.at(-1) as Revision).template;
  }

  get isRollingOut(): boolean {
    return this.revisions.slice(0, -1).some(({ places }) => places.length > 0);
  }

  /** The pods with the highest numbers go first. */
  async scale(replicas: number): Promise<void> {
    const sizes = this.revisions.map(({ places }) => places.length);
    const scaled = scaledSizes(sizes, this.replicas, replicas, this.strategy);
    this.replicas = replicas;
    await this.resize(scaled, false);
    await this.advance();
  }

  /** A template that it has had before takes up the pods that are left of it, as `kubectl rollout undo` does. */
  async rollOut(template: BackendPlan, strategy: Strategy): Promise<void> {
    const known = this.revisions.find((revision) => revision.template === template);
    const others = this.revisions.filter((revision) => revision !== known);
    this.revisions = [...others, known ?? { template, firstIndex: this.numbers.unused, places: [] }];
    this.strategy = strategy;
    await this.advance();
  }

  /** Takes a rollout as far as the pods that are ready allow. */
  async advance(): Promise<void> {
    for (;;) {
      const sets = this.revisions.map(({ places }) => ({
        size: places.length,
        ready: places.filter((place) => this.control.isReady(place)).length,
      }));
      const sizes = rolledSizes(sets, this.replicas, this.strategy);
      if (sizes.every((size, index) => size === sets[index]?.size)) return;
      await this.resize(sizes, true);
    }
  }

  private async resize(sizes: readonly number[], dropsUnreadyFirst: boolean): Promise<void> {
    const rankOf = (place: PodPlace) => (dropsUnreadyFirst && !this.control.isReady(place) ? 1 : 0);
    for (const [at, revision] of this.revisions.entries()) {
      const size = sizes[at] as number;
      const dropped = revision.places.sort((a, b) => rankOf(a) - rankOf(b) || a.index - b.index).splice(size);
      for (const { index } of dropped) this.numbers.free(index);
      const { template: backend, firstIndex, places } = revision;
      const added = this.numbers
        .take(firstIndex, size - places.length)
        .map((index) => ({ name: `${backend.name}-${index}`, backend, index }));
      revision.places.push(...added);
      if (dropped.length > 0) await this.control.remove(dropped);
      if (added.length > 0) await this.control.create(added);
    }
  }
}
