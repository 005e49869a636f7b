import { NO_FAULTS, type PodFaults } from '../../mocks/pod.ts';
import type { PodPlace } from './pods.ts';
import type { PodState, Recording } from './recording.ts';
import type { BackendPlan, Subject } from './scenario.ts';

export type Undo = () => void | Promise<void>;

/** How an environment runs pods. */
export interface PodHost {
  /** They are ready when it resolves. */
  create(places: readonly PodPlace[], reuseAddress: boolean): void | Promise<void>;
  /** They leave their Service at once, and get a grace period to finish their requests. */
  remove(places: readonly PodPlace[]): void | Promise<void>;
  setUp(places: readonly PodPlace[], isUp: boolean): void | Promise<void>;
  setFaults(place: PodPlace, faults: PodFaults): void | Promise<void>;
}

interface Pod {
  readonly place: PodPlace;
  readonly faults: Set<Partial<PodFaults>>;
  crashes: number;
  state: PodState;
}

/** Which pods exist and what is wrong with each. A fault ends with its pod: a replacement starts healthy. */
export class Fleet {
  private readonly pods = new Map<string, Pod>();
  private readonly sizes = new Map<string, number>();

  constructor(
    private readonly host: PodHost,
    private readonly recording: Recording,
    private readonly nowMs: () => number,
  ) {}

  private get backends(): readonly BackendPlan[] {
    return this.recording.scenario.backends;
  }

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
  async replace(target: Subject, reuseAddress: boolean, isAtOnce: boolean): Promise<Undo> {
    const pods = this.select(target);
    await this.remove(pods, isAtOnce ? 'unready' : 'gone');
    const isVacant = ({ name, backend, index }: PodPlace) =>
      !this.pods.has(name) && index < (this.sizes.get(backend.name) ?? 0);
    return () => this.create(pods.map(({ place }) => place).filter(isVacant), reuseAddress);
  }

  /** Returns what brings the containers back. */
  async crash(target: Subject): Promise<Undo> {
    const pods = this.select(target);
    const crashed = pods.filter((pod) => pod.crashes++ === 0);
    this.record(crashed, 'unready');
    await this.host.setUp(placesOf(crashed), false);
    return async () => {
      const back = this.living(pods).filter((pod) => --pod.crashes === 0);
      await this.host.setUp(placesOf(back), true);
      this.record(back, 'ready');
    };
  }

  async applyFault(target: Subject, fault: Partial<PodFaults>): Promise<Undo> {
    const pods = this.select(target);
    const update = async (change: (pod: Pod) => unknown) => {
      const living = this.living(pods);
      living.forEach(change);
      if (fault.metricsLost) this.record(living);
      await Promise.all(
        living.map(({ place, faults }) => this.host.setFaults(place, [...faults].reduce(combine, NO_FAULTS))),
      );
    };
    await update((pod) => pod.faults.add(fault));
    return () => update((pod) => pod.faults.delete(fault));
  }

  private select({ pod, backend }: Subject): Pod[] {
    const pods = [...this.pods.values()].filter(
      ({ place }) => place.name === (pod ?? place.name) && place.backend.name === (backend ?? place.backend.name),
    );
    if (pods.length > 0) return pods;
    const message = `an event did nothing, since ${pod ?? backend ?? 'the scenario'} had no pod then`;
    this.recording.warn('scenario', 'no-target', message, this.nowMs());
    return pods;
  }

  private living(pods: readonly Pod[]): Pod[] {
    return pods.filter((pod) => this.pods.get(pod.place.name) === pod);
  }

  private async create(places: readonly PodPlace[], reuseAddress: boolean): Promise<void> {
    const pods = places.map((place): Pod => ({ place, faults: new Set(), crashes: 0, state: 'unready' }));
    for (const pod of pods) this.pods.set(pod.place.name, pod);
    this.record(pods, 'unready');
    await this.host.create(places, reuseAddress);
    this.record(
      this.living(pods).filter(({ crashes }) => crashes === 0),
      'ready',
    );
  }

  private async remove(pods: readonly Pod[], state: PodState = 'gone'): Promise<void> {
    for (const { place } of pods) this.pods.delete(place.name);
    this.record(pods, state);
    await this.host.remove(placesOf(pods));
  }

  private record(pods: readonly Pod[], state?: PodState): void {
    const atMs = Math.round(this.nowMs());
    if (state === 'ready' && pods.length > 0) this.recording.joinsMs.push(atMs);
    for (const pod of pods) {
      pod.state = state ?? pod.state;
      const { name, backend } = pod.place;
      const hasLostMetrics = [...pod.faults].some(({ metricsLost }) => metricsLost);
      this.recording.podChanges.push({ atMs, pod: name, backend: backend.name, state: pod.state, hasLostMetrics });
    }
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
