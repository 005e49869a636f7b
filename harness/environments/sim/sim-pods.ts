import type { Caller } from '../../../mocks/dynamo/frontend.ts';
import { TimeSlicedGpu } from '../../../mocks/server/time-slicing.ts';
import type { Clock } from '../../../platform/clock.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import type { MemoryCluster } from '../../../platform/memory-cluster.ts';
import type { PodHost } from '../../model/fleet.ts';
import type { Pod } from '../../model/kubelet.ts';
import { gpuGroupOf, type PodPlace, servicesOf, slicesOf } from '../../model/pods.ts';
import type { Scenario } from '../../model/scenario.ts';
import type { Monitoring } from './monitoring.ts';
import { podOf } from './served-objects.ts';
import { PodAgenda, SimPod } from './sim-pod.ts';

/** Runs a scenario's pods in virtual time, and shows them to the cluster as Kubernetes would. */
export class SimPods implements PodHost {
  readonly byName = new Map<string, SimPod>();
  readonly byAddress = new Map<string, SimPod>();
  readonly readyByBackend = new Map<string, readonly SimPod[]>();
  isStopped = false;
  /** By each name of their workloads. */
  private readonly byBackend = new Map<string, Set<SimPod>>();
  private readonly everCreated = new Map<Pod, SimPod>();
  private readonly sharedGpus = new Map<string, TimeSlicedGpu<Caller>>();
  readonly agenda = new PodAgenda();

  constructor(
    scenario: Scenario,
    private readonly cluster: MemoryCluster,
    private readonly clock: Clock,
    private readonly monitoring: Monitoring,
  ) {
    for (const service of servicesOf(scenario.backends)) cluster.put(service);
  }

  /** Drops every request that is still inside a server. */
  stop(): void {
    this.isStopped = true;
    for (const pod of this.everCreated.values()) pod.setUp(false, this.clock.nowMs());
  }

  create(pods: readonly Pod[]): void {
    for (const plan of pods) {
      const { place, address, isUp, isReady } = plan;
      const uid = `00000000-0000-4000-9000-${String(this.everCreated.size).padStart(12, '0')}`;
      const onlySeries = this.monitoring.seriesReadOf(place.backend);
      const pod = new SimPod(place, uid, address, this.agenda, this.clock.nowMs(), this.sharedGpuOf(place), onlySeries);
      Object.assign(pod, { isUp, isReady });
      this.everCreated.set(plan, pod);
      this.byName.set(place.name, pod);
      this.byAddress.set(pod.address, pod);
      for (const name of place.backend.names)
        this.byBackend.set(name, (this.byBackend.get(name) ?? new Set()).add(pod));
      this.monitoring.add(pod);
    }
    this.publish(pods.map(({ place }) => place));
  }

  update(pods: readonly Pod[]): void {
    const moved: PodPlace[] = [];
    for (const plan of pods) {
      const { place, faults, isUp, isReady, isDeleted, phase } = plan;
      const pod = this.everCreated.get(plan) as SimPod;
      const isListed = this.byName.get(place.name) === pod;
      if (isListed && (isDeleted || pod.isUp !== isUp || pod.isReady !== isReady)) moved.push(place);
      if (pod.isUp !== isUp) pod.setUp(isUp, this.clock.nowMs());
      if (pod.faults !== faults) pod.setFaults(faults, this.clock.nowMs());
      Object.assign(pod, { isReady, isStopping: phase !== 'running' });
      if (isListed && isDeleted) this.unlist(pod);
    }
    this.publish(moved);
  }

  isBusy(pod: Pod): boolean {
    return (this.everCreated.get(pod) as SimPod).isBusy(this.clock.nowMs());
  }

  private sharedGpuOf(place: PodPlace): TimeSlicedGpu<Caller> | undefined {
    if (!place.backend.profile.timeSlices) return undefined;
    return getOrAdd(this.sharedGpus, gpuGroupOf(place), () => new TimeSlicedGpu());
  }

  private unlist(pod: SimPod): void {
    this.byName.delete(pod.place.name);
    for (const name of pod.place.backend.names) this.byBackend.get(name)?.delete(pod);
    this.monitoring.remove(pod);
  }

  private publish(changed: readonly PodPlace[]): void {
    const names = new Map(changed.flatMap(({ backend }) => backend.names.map((name) => [name, backend])));
    for (const [name, backend] of names) {
      const pods = [...(this.byBackend.get(name) ?? [])].sort((a, b) => a.place.index - b.place.index);
      this.readyByBackend.set(
        name,
        pods.filter(({ isReady }) => isReady),
      );
      if (backend.services.includes(name))
        for (const slice of slicesOf(name, backend.namespace, pods)) this.cluster.put(slice);
      const frontend = backend.graph ? backend.name : backend.serves?.frontend;
      if (frontend !== undefined && name === backend.name) this.publishGraph(frontend, name, pods);
    }
  }

  /** Only a graph's pods are objects in the cluster, since nothing reads the others. */
  private publishGraph(frontend: string, backend: string, pods: readonly SimPod[]): void {
    const listed = this.cluster.list('Pod').filter(({ metadata }) => metadata.labels?.app === backend);
    for (const object of listed) if (!this.byName.has(object.metadata.name)) void this.cluster.delete(object);
    for (const pod of pods) this.cluster.put(podOf(pod));
    for (const pod of this.everCreated.values()) {
      const { name, graph } = pod.place.backend;
      if (name !== frontend || !graph) continue;
      for (const role of ['decode', 'prefill'] as const) {
        const workers = graph.workers[role].flatMap((worker) => this.readyByBackend.get(worker) ?? []);
        pod.frontend?.setWorkers(
          role,
          workers.filter(({ isUp }) => isUp).map(({ link }) => link),
        );
      }
    }
  }
}
