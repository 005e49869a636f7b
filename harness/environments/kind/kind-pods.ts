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
import type { PodHost } from '../../model/fleet.ts';
import { servicesOf } from '../../model/objects.ts';
import { AddressBook, gpuGroupOf, gpuTenancyOf, type PodPlace, podLabelsOf, podSpecOf } from '../../model/pods.ts';
import type { Scenario } from '../../model/scenario.ts';
import { mockPod, STATE_FOLDER, serviceAccount } from './manifests.ts';
import { PATH_ANNOTATION, WORKLOAD_ANNOTATION } from './prometheus.ts';
import type { Endpoint, Site } from './site.ts';

/** Only the first and last token of a request are timed, so the rest travel in bulk to spare the machine. */
const FLUSH_MS = 1000;
const DCGM_POD = 'dcgm-exporter';

export interface KindPod extends Endpoint {
  readonly place: PodPlace;
  readonly object: KubeObject;
  isUp: boolean;
  restarts: number;
}

/** Runs a scenario's pods on the cluster, with one DCGM exporter for the node that they share. */
export class KindPods implements PodHost {
  /** Those that have an address and have not been deleted. */
  readonly byName = new Map<string, KindPod>();
  private readonly generations = new Map<string, number>();
  private readonly firstGpus = new Map<string, number>();
  private readonly addresses: AddressBook;
  private gpus = 0;
  private dcgm: Promise<string> | undefined;

  constructor(
    private readonly site: Site,
    private readonly scenario: Scenario,
  ) {
    this.addresses = new AddressBook(scenario.backends);
  }

  async prepare(): Promise<void> {
    const { names } = this.site;
    await this.site.apply([
      // A pod is refused until its account exists, and Kubernetes takes a moment to make it.
      ...names.allNamespaces.map((namespace) => serviceAccount('default', namespace)),
      ...servicesOf(
        this.scenario.backends.map((backend) => ({ ...backend, namespace: names.realNamespace(backend.namespace) })),
      ),
    ]);
  }

  async create(places: readonly PodPlace[], _: boolean, isUp: boolean): Promise<void> {
    const { site } = this;
    const hasDcgm = places.some(({ backend }) => backend.dcgm);
    if (hasDcgm) this.dcgm ??= this.startDcgm();
    const started = places.map(async (place) => {
      const scenarioAddress = this.addresses.assign(place, false);
      const object = this.manifestOf(place, isUp);
      await site.apply([object]);
      const address = await (isUp ? site.podReady(namespaceOf(object), object.metadata.name) : site.podAddress(object));
      site.names.pairAddresses(scenarioAddress, address);
      this.byName.set(place.name, { place, object, address, port: PORTS.model, isUp, restarts: 0 });
    });
    await Promise.all([this.dcgm, ...started]);
    if (hasDcgm) await this.allocateGpus();
    await this.connectGraphs(places);
  }

  async remove(places: readonly PodPlace[]): Promise<void> {
    const pods = this.podsAt(places);
    for (const { place } of pods) this.byName.delete(place.name);
    await this.connectGraphs(places);
    await Promise.all(pods.map(({ object }) => this.site.kind.api.delete(object)));
    if (pods.length > 0) await this.allocateGpus();
  }

  async setUp(places: readonly PodPlace[], isUp: boolean): Promise<void> {
    const changes = this.podsAt(places).map(async (pod) => {
      pod.isUp = false;
      await this.site.control(pod, CONTROL.up, isUp);
      pod.isUp = isUp;
      if (!isUp) pod.restarts++;
    });
    await Promise.all(changes);
    await this.connectGraphs(places);
  }

  async setFaults(place: PodPlace, faults: PodFaults): Promise<void> {
    for (const pod of this.podsAt([place])) await this.site.control(pod, CONTROL.faults, faults);
  }

  private podsAt(places: readonly PodPlace[]): KindPod[] {
    return places.flatMap(({ name }) => this.byName.get(name) ?? []);
  }

  private manifestOf(place: PodPlace, isUp: boolean): KubeObject {
    const { name, backend } = place;
    const { names, kind } = this.site;
    const replacements = this.generations.get(name) ?? 0;
    this.generations.set(name, replacements + 1);

    const config: ModelPodConfig = {
      name,
      ...podSpecOf(place),
      flushMs: FLUSH_MS,
      startsDown: !isUp,
      stateFile: `${STATE_FOLDER}/pod.json`,
    };
    return mockPod({
      role: 'model',
      name: names.realPod(name, replacements),
      namespace: names.realNamespace(backend.namespace),
      image: kind.images.weighbridge,
      container: 'server',
      port: PORTS.model,
      config,
      labels: podLabelsOf(backend),
      annotations: {
        [PATH_ANNOTATION]: SERVER_FLAVOURS[backend.server].metricsPath,
        [WORKLOAD_ANNOTATION]: backend.id,
      },
      spec: { terminationGracePeriodSeconds: Math.ceil(this.scenario.world.terminationGrace / 1000) },
    });
  }

  /** Tells each frontend of its ready workers, as Dynamo's discovery would. */
  private async connectGraphs(changed: readonly PodPlace[]): Promise<void> {
    const graphs = new Set(changed.map(({ backend }) => backend.serves?.frontend ?? backend.name));
    const ready = [...this.byName.values()].filter(({ isUp }) => isUp);
    for (const frontend of ready.filter(({ place: { backend } }) => backend.graph && graphs.has(backend.name))) {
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

  private async startDcgm(): Promise<string> {
    const { names, kind } = this.site;
    const { dcgmNames, dcgmInterval } = this.scenario.world;
    const config: DcgmConfig = { hostname: `${kind.name}-control-plane`, names: dcgmNames, intervalMs: dcgmInterval };
    const place = { name: DCGM_POD, namespace: names.system, image: kind.images.weighbridge };
    await this.site.apply([mockPod({ role: 'dcgm', ...place, container: 'exporter', port: PORTS.dcgm, config })]);
    return this.site.podReady(names.system, DCGM_POD);
  }

  /** Tells the exporter which pod has which GPUs, as the kubelet tells the real one. */
  private async allocateGpus(): Promise<void> {
    if (!this.dcgm) return;
    const endpoint = { address: await this.dcgm, port: PORTS.dcgm };
    const tenants = [...this.byName.values()].flatMap(({ place, object, address }): GpuTenant[] => {
      const { backend } = place;
      if (!backend.dcgm) return [];
      const group = `${backend.id}/${gpuGroupOf(place)}`;
      const first = this.firstGpus.get(group) ?? this.gpus;
      this.firstGpus.set(group, first);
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
