import { NO_FAULTS, type PodFaults } from '../../mocks/pod.ts';
import type { Clock } from '../../platform/clock.ts';
import { groupBy } from '../../platform/grouping.ts';
import { Deployment, type PodControl, PodNumbers } from './deployment.ts';
import type { PodPlace } from './pods.ts';
import type { PodState, Recording } from './recording.ts';
import type { BackendPlan, Subject } from './scenario.ts';

export type Undo = () => void | Promise<void>;

/** How an environment runs pods. */
export interface PodHost {
  /** They are ready when it resolves, or with `isUp` false, ready to be set up. */
  create(places: readonly PodPlace[], reuseAddress: boolean, isUp: boolean): void | Promise<void>;
  /** They leave their Service at once, and get a grace period to finish their requests. */
  remove(places: readonly PodPlace[]): void | Promise<void>;
  setUp(places: readonly PodPlace[], isUp: boolean): void | Promise<void>;
  setFaults(place: PodPlace, faults: PodFaults): void | Promise<void>;
}

interface Pod {
  readonly place: PodPlace;
  readonly faults: Set<Partial<PodFaults>>;
  /** How many causes keep it unready: its start, and crashes. */
  outages: number;
  state: PodState;
}

/** Which pods exist and what is wrong with each. A fault ends with its pod: a replacement starts healthy. */
export class Fleet {
  private readonly pods = new Map<string, Pod>();
  private readonly deployments: ReadonlyMap<string, Deployment>;
  private hasStarted = false;

  constructor(
    private readonly host: PodHost,
    private readonly recording: Recording,
    private readonly clock: Clock,
  ) {
    const control: PodControl = {
      isReady: (place) => this.isReady(place),
      create: (places) => this.create(places, false),
      remove: (places) => this.remove(places.flatMap(({ name }) => this.pods.get(name) ?? [])),
    };
    const numbers = new Map(recording.scenario.backends.map(({ name }) => [name, new PodNumbers()]));
    this.deployments = new Map(
      recording.scenario.backends.map((backend) => [
        backend.id,
        new Deployment(backend, control, numbers.get(backend.name)),
      ]),
    );
  }

  /** The pods that a run begins with need no time to start. */
  async start(): Promise<void> {
    await Promise.all(
      this.recording.scenario.backends.map((backend) => this.deploymentOf(backend).scale(backend.pods)),
    );
    this.hasStarted = true;
  }

  deploymentOf({ id }: BackendPlan): Deployment {
    return this.deployments.get(id) as Deployment;
  }

  isReady({ name }: PodPlace): boolean {
    return this.pods.get(name)?.state === 'ready';
  }

  /** Removes the pods, and returns what creates their replacements. */
  async replace(target: Subject, reuseAddress: boolean, isAtOnce: boolean): Promise<Undo> {
    const pods = this.select(target);
    await this.remove(pods, isAtOnce ? 'unready' : 'gone');
    const isVacant = (place: PodPlace) =>
      !this.pods.has(place.name) && this.deploymentOf(place.backend).places.includes(place);
    return async () => {
      await this.create(placesOf(pods).filter(isVacant), reuseAddress);
      await this.advanceRollouts();
    };
  }

  /** Returns what brings the containers back. */
  async crash(target: Subject): Promise<Undo> {
    const pods = this.select(target);
    const crashed = pods.filter((pod) => pod.outages++ === 0);
    this.record(crashed, 'unready');
    await this.host.setUp(placesOf(crashed), false);
    await this.advanceRollouts();
    return () => this.endOutage(pods);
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
      ({ place }) => place.name === (pod ?? place.name) && (!backend || place.backend.names.includes(backend)),
    );
    if (pods.length > 0) return pods;
    const message = `an event did nothing, since ${pod ?? backend ?? 'the scenario'} had no pod then`;
    this.recording.warn('scenario', 'no-target', message, this.clock.nowMs());
    return pods;
  }

  private living(pods: readonly Pod[]): Pod[] {
    return pods.filter((pod) => this.pods.get(pod.place.name) === pod);
  }

  private async create(places: readonly PodPlace[], reuseAddress: boolean): Promise<void> {
    const createdMs = this.clock.nowMs();
    const groups = groupBy(places, ({ backend }) => (this.hasStarted ? backend.startupMs : 0));
    for (const [startupMs, group] of groups) {
      const outages = startupMs > 0 ? 1 : 0;
      const pods = group.map((place): Pod => ({ place, faults: new Set(), outages, state: 'unready' }));
      for (const pod of pods) this.pods.set(pod.place.name, pod);
      this.record(pods, 'unready');
      await this.host.create(group, reuseAddress, startupMs === 0);
      if (startupMs > 0) this.clock.at(createdMs + startupMs, () => this.endOutage(pods));
      else
        this.record(
          this.living(pods).filter((pod) => pod.outages === 0),
          'ready',
        );
    }
  }

  private async endOutage(pods: readonly Pod[]): Promise<void> {
    const back = this.living(pods).filter((pod) => --pod.outages === 0);
    await this.host.setUp(placesOf(back), true);
    this.record(back, 'ready');
    await this.advanceRollouts();
  }

  private async advanceRollouts(): Promise<void> {
    for (const deployment of this.deployments.values()) if (deployment.isRollingOut) await deployment.advance();
  }

  private async remove(pods: readonly Pod[], state: PodState = 'gone'): Promise<void> {
    for (const { place } of pods) this.pods.delete(place.name);
    this.record(pods, state);
    await this.host.remove(placesOf(pods));
  }

  private record(pods: readonly Pod[], state?: PodState): void {
    const atMs = Math.round(this.clock.nowMs());
    if (state === 'ready' && pods.length > 0) this.recording.joinsMs.push(atMs);
    for (const pod of pods) {
      pod.state = state ?? pod.state;
      const { name, backend } = pod.place;
      const hasLostMetrics = [...pod.faults].some(({ metricsLost }) => metricsLost);
      const gpus = backend.gpusPerPod / backend.podsPerGpu;
      this.recording.backendsByPod.set(name, backend);
      this.recording.podChanges.push({
        atMs,
        pod: name,
        backend,
        gpus,
        state: pod.state,
        hasLostMetrics,
      });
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
