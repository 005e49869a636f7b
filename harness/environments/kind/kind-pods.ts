import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import {
  CONTROL,
  type DcgmConfig,
  type GpuTenant,
  type GraphWorker,
  type ModelPodConfig,
  PORTS,
} from '../../../mocks/http/protocol.ts';
import type { PodFaults } from '../../../mocks/pod.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import type { PodHost } from '../../model/fleet.ts';
import { type Pod, shutdownOf } from '../../model/kubelet.ts';
import { gpuGroupOf, gpuTenancyOf, type PodPlace, podLabelsOf, podSpecOf, servicesOf } from '../../model/pods.ts';
import { mockPod, STATE_FOLDER, serviceAccount } from './manifests.ts';
import { realPod } from './names.ts';
import { PATH_ANNOTATION, WORKLOAD_ANNOTATION } from './prometheus.ts';
import type { Endpoint, Site } from './site.ts';

/** Only the first and last token of a request are timed, so the rest travel in bulk to spare the machine. */
const FLUSH_MS = 1000;

export interface KindPod extends Endpoint {
  readonly place: PodPlace;
  readonly object: KubeObject;
  isUp: boolean;
  isReady: boolean;
  faults: PodFaults;
  restarts: number;
}

/** Runs a scenario's pods on the cluster, with one DCGM exporter for the node that they share. */
export class KindPods implements PodHost {
  /** Those that have an address and have not been deleted. */
  readonly byName = new Map<string, KindPod>();
  private readonly everCreated = new Map<Pod, KindPod>();
  private readonly generations = new Map<string, number>();
  private readonly firstGpus = new Map<string, number>();
  private gpus = 0;
  private dcgm: Promise<Endpoint> | undefined;

  constructor(private readonly site: Site) {}

  async prepare(): Promise<void> {
    const { names, scenario } = this.site;
    await this.site.apply([
      // A pod is refused until its account exists, and Kubernetes takes a moment to make it.
      ...names.allNamespaces.map((namespace) => serviceAccount('default', namespace)),
      ...servicesOf(
        scenario.backends.map((backend) => ({ ...backend, namespace: names.realNamespace(backend.namespace) })),
      ),
    ]);
  }

  async create(pods: readonly Pod[]): Promise<void> {
    const { site } = this;
    const hasDcgm = pods.some(({ place }) => place.backend.dcgm);
    if (hasDcgm) this.dcgm ??= this.startDcgm();
    const started = pods.map(async (plan) => {
      const { place, isUp, isReady, faults } = plan;
      const object = this.manifestOf(plan);
      await site.apply([object]);
      const address = await site.addressOf(object, isReady);
      site.names.pairAddresses(plan.address, address);
      const pod = { place, object, address, port: PORTS.model, isUp, isReady, faults, restarts: 0 };
      this.everCreated.set(plan, pod);
      this.byName.set(place.name, pod);
    });
    await Promise.all([this.dcgm, ...started]);
    if (hasDcgm) await this.allocateGpus();
    await this.connectGraphs(pods);
    await this.connectNeighbours(pods);
  }

  /** A deleted pod is left to the real kubelet, which gives it the same hook and grace period. */
  async update(pods: readonly Pod[]): Promise<void> {
    const listed = pods.filter((plan) => this.byName.get(plan.place.name) === this.everCreated.get(plan));
    const deleted = listed.filter(({ isDeleted }) => isDeleted).map((plan) => this.everCreated.get(plan) as KindPod);
    for (const { place } of deleted) this.byName.delete(place.name);
    await Promise.all(listed.filter(({ isDeleted }) => !isDeleted).map((plan) => this.follow(plan)));
    await this.connectGraphs(listed);
    await this.connectNeighbours(listed);
    await Promise.all(deleted.map(({ object }) => this.site.kind.api.delete(object)));
    if (deleted.length > 0) await this.allocateGpus();
  }

  isBusy(plan: Pod): boolean {
    const { object } = this.everCreated.get(plan) as KindPod;
    return this.site.watched.get('Pod', namespaceOf(object), object.metadata.name) !== undefined;
  }

  private async follow(plan: Pod): Promise<void> {
    const pod = this.everCreated.get(plan) as KindPod;
    const { isUp, isReady, faults } = plan;
    if (pod.faults !== faults) await this.site.control(pod, CONTROL.faults, faults);
    pod.faults = faults;
    if (pod.isUp === isUp && pod.isReady === isReady) return;
    if (pod.isUp && !isUp) pod.restarts++;
    pod.isReady &&= isReady;
    await this.site.control(pod, CONTROL.status, { isUp, isReady });
    Object.assign(pod, { isUp, isReady });
  }

  private manifestOf({ place, isUp, isReady }: Pod): KubeObject {
    const { name, backend } = place;
    const { names, kind, scenario } = this.site;
    const replacements = this.generations.get(name) ?? 0;
    this.generations.set(name, replacements + 1);

    const { preStopMs, drainMs } = shutdownOf(backend, scenario);
    const preStop = { sleep: { seconds: Math.ceil(preStopMs / 1000) } };
    const config: ModelPodConfig = {
      name,
      ...podSpecOf(place),
      flushMs: FLUSH_MS,
      status: { isUp, isReady },
      drainMs,
      stateFile: `${STATE_FOLDER}/pod.json`,
    };
    const metadata = {
      name: realPod(name, replacements),
      namespace: names.realNamespace(backend.namespace),
      labels: podLabelsOf(backend),
      annotations: {
        [PATH_ANNOTATION]: SERVER_FLAVOURS[backend.server].metricsPath,
        [WORKLOAD_ANNOTATION]: backend.id,
      },
    };
    return mockPod('model', metadata, {
      image: kind.images.weighbridge,
      config,
      ...(preStopMs > 0 && { lifecycle: { preStop } }),
      // With no grace at all, the pod would leave the API before its server had stopped.
      spec: { terminationGracePeriodSeconds: preStop.sleep.seconds + Math.max(1, Math.ceil(drainMs / 1000)) },
    });
  }

  /** Tells each frontend of its ready workers, as Dynamo's discovery would. */
  private async connectGraphs(changed: readonly Pod[]): Promise<void> {
    const graphs = new Set(changed.map(({ place: { backend } }) => backend.serves?.frontend ?? backend.name));
    const up = [...this.byName.values()].filter(({ isUp }) => isUp);
    const ready = up.filter(({ isReady }) => isReady);
    for (const frontend of up.filter(({ place: { backend } }) => backend.graph && graphs.has(backend.name))) {
      const workers = ready.flatMap(({ place: { backend }, object, address, port, restarts }): GraphWorker[] => {
        if (backend.serves?.frontend !== frontend.place.backend.name) return [];
        const [id, cacheTokens] = [`${object.metadata.name}/${restarts}`, backend.profile.kvCacheTokens];
        return [
          { id, role: backend.serves.type === 'prefill' ? 'prefill' : 'decode', host: address, port, cacheTokens },
        ];
      });
      await this.site.control(frontend, CONTROL.workers, workers);
    }
  }

  /** Tells each pod that time-slices a GPU of the others on it. */
  private async connectNeighbours(changed: readonly Pod[]): Promise<void> {
    const gpus = new Set(changed.flatMap(({ place }) => (place.backend.profile.timeSlices ? gpuGroupOf(place) : [])));
    for (const gpu of gpus) {
      const pods = [...this.byName.values()].filter(({ place, isUp }) => isUp && gpuGroupOf(place) === gpu);
      const othersOf = (pod: KindPod) =>
        pods.flatMap((other) => (other === pod ? [] : `${other.address}:${other.port}`));
      await Promise.all(pods.map((pod) => this.site.control(pod, CONTROL.neighbours, othersOf(pod))));
    }
  }

  private startDcgm(): Promise<Endpoint> {
    const { kind, scenario } = this.site;
    const { dcgmNames, dcgmClockEvents: clockEvents, dcgmInterval: intervalMs } = scenario.world;
    const config: DcgmConfig = { hostname: `${kind.name}-control-plane`, names: dcgmNames, clockEvents, intervalMs };
    return this.site.startMock('dcgm', 'dcgm-exporter', config);
  }

  /** Tells the exporter which pod has which GPUs, as the kubelet tells the real one. */
  private async allocateGpus(): Promise<void> {
    if (!this.dcgm) return;
    const endpoint = await this.dcgm;
    const tenants = [...this.byName.values()].flatMap(({ place, object, address }): GpuTenant[] => {
      const { backend } = place;
      if (!backend.dcgm) return [];
      const group = gpuGroupOf(place);
      const first = getOrAdd(this.firstGpus, group, () => this.gpus);
      this.gpus = Math.max(this.gpus, first + backend.gpusPerPod);
      const gpus = Array.from({ length: backend.gpusPerPod }, (_, offset) => first + offset);
      const { name: pod, namespace = '' } = object.metadata;
      return [
        { pod, namespace, endpoint: `${address}:${PORTS.model}`, spec: backend.gpu, gpus, ...gpuTenancyOf(place) },
      ];
    });
    await this.site.control(endpoint, CONTROL.tenants, tenants);
  }
}
