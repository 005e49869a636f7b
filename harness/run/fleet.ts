import { NO_FAULTS, type PodFaults } from '../../mocks/pod.ts';
import type { Undo } from '../events/event.ts';
import type { BackendPlan } from '../scenario/scenario.ts';
import type { PodHost, PodPlace } from './stage.ts';

export interface PodTarget {
  readonly pod?: string | undefined;
  readonly backend?: string | undefined;
}

interface Pod {
  readonly place: PodPlace;
  readonly faults: Set<Partial<PodFaults>>;
  crashes: number;
}

/** Which pods exist and what is wrong with each. A fault ends with its pod: a replacement starts healthy. */
export class Fleet {
  private readonly pods = new Map<string, Pod>();
  private readonly sizes = new Map<string, number>();

  constructor(
    private readonly backends: readonly BackendPlan[],
    private readonly host: PodHost,
    private readonly warn: (message: string) => void,
  ) {}

  async start(): Promise<void> {
    await Promise.all(this.backends.map(({ name, pods }) => this.scale(name, pods)));
  }

  /** Returns the size that it had. */
  async scale(backendName: string, size: number): Promise<number> {
    const backend = this.backends.find(({ name }) => name === backendName) as BackendPlan;
    const before = this.sizes.get(backendName) ?? 0;
    this.sizes.set(backendName, size);
    await this.remove([...this.pods.values()].filter(({ place }) => place.backend === backend && place.index >= size));
    const added = Array.from({ length: Math.max(0, size - before) }, (_, offset) => before + offset);
    await this.create(
      added.map((index) => ({ name: `${backendName}-${index}`, backend, index })),
      false,
    );
    return before;
  }

  /** Removes the pods, and returns what creates their replacements. */
  async replace(target: PodTarget, reuseAddress: boolean): Promise<Undo> {
    const pods = this.select(target);
    await this.remove(pods);
    const isVacant = ({ name, backend, index }: PodPlace) =>
      !this.pods.has(name) && index < (this.sizes.get(backend.name) ?? 0);
    return () => this.create(pods.map(({ place }) => place).filter(isVacant), reuseAddress);
  }

  /** Returns what brings the containers back. */
  async crash(target: PodTarget): Promise<Undo> {
    const pods = this.select(target);
    await this.host.setUp(placesOf(pods.filter((pod) => pod.crashes++ === 0)), false);
    return () => this.host.setUp(placesOf(this.living(pods).filter((pod) => --pod.crashes === 0)), true);
  }

  async afflict(target: PodTarget, fault: Partial<PodFaults>): Promise<Undo> {
    const pods = this.select(target);
    const update = async (change: (pod: Pod) => unknown) => {
      const living = this.living(pods);
      living.forEach(change);
      await Promise.all(
        living.map(({ place, faults }) => this.host.setFaults(place, [...faults].reduce(combine, NO_FAULTS))),
      );
    };
    await update((pod) => pod.faults.add(fault));
    return () => update((pod) => pod.faults.delete(fault));
  }

  private select({ pod, backend }: PodTarget): Pod[] {
    const pods = [...this.pods.values()].filter(
      ({ place }) => place.name === (pod ?? place.name) && place.backend.name === (backend ?? place.backend.name),
    );
    if (pods.length === 0) this.warn(`an event did nothing, since ${pod ?? backend ?? 'the scenario'} had no pod then`);
    return pods;
  }

  private living(pods: readonly Pod[]): Pod[] {
    return pods.filter((pod) => this.pods.get(pod.place.name) === pod);
  }

  private async create(places: readonly PodPlace[], reuseAddress: boolean): Promise<void> {
    for (const place of places) this.pods.set(place.name, { place, faults: new Set(), crashes: 0 });
    await this.host.create(places, reuseAddress);
  }

  private async remove(pods: readonly Pod[]): Promise<void> {
    for (const { place } of pods) this.pods.delete(place.name);
    await this.host.remove(placesOf(pods));
  }
}

const placesOf = (pods: readonly Pod[]) => pods.map(({ place }) => place);

function combine(faults: PodFaults, fault: Partial<PodFaults>): PodFaults {
  return {
    ...faults,
    ...fault,
    slowdown: faults.slowdown * (fault.slowdown ?? 1),
    thermalSlowdown: faults.thermalSlowdown * (fault.thermalSlowdown ?? 1),
    ...(fault.series && { series: [...(faults.series ?? []), ...fault.series] }),
  };
}
