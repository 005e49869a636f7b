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

/** Which pods a backend should have: its replicas, and their templates while a rollout lasts. */
export class Deployment {
  replicas = 0;
  private strategy = DEFAULT_STRATEGY;
  private revisions: Revision[];
  private nextIndex = 0;

  constructor(
    backend: BackendPlan,
    private readonly control: PodControl,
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
    this.revisions = [...others, known ?? { template, firstIndex: this.nextIndex, places: [] }];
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
      const added = this.freePlaces(revision, size - revision.places.length);
      revision.places.push(...added);
      if (dropped.length > 0) await this.control.remove(dropped);
      if (added.length > 0) await this.control.create(added);
    }
  }

  private freePlaces({ template, firstIndex }: Revision, count: number): PodPlace[] {
    const taken = new Set(this.places.map(({ index }) => index));
    const places: PodPlace[] = [];
    for (let index = firstIndex; places.length < count; index++) {
      if (!taken.has(index)) places.push({ name: `${template.name}-${index}`, backend: template, index });
      this.nextIndex = Math.max(this.nextIndex, index + 1);
    }
    return places;
  }
}
