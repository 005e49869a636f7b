import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import type { ExtraSeries } from '../../mocks/exporters/extra-series.ts';
import type { GpuTenancy } from '../../mocks/exporters/gpu-board.ts';
import { PORTS } from '../../mocks/http/protocol.ts';
import type { PodSpec } from '../../mocks/pod.ts';
import { signature } from '../../mocks/prometheus/storage/label-set.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { COMPONENT_LABEL, COMPONENT_TYPE_LABEL, GRAPH_LABEL } from '../../platform/dynamo.ts';
import { groupBy } from '../../platform/grouping.ts';
import { SERVICE_NAME_LABEL } from '../../platform/members.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import type { BackendPlan, Scenario } from './scenario.ts';

/** A place for one pod of a backend. Pods come and go, and each takes the name of its place. */
export interface PodPlace {
  readonly name: string;
  readonly backend: BackendPlan;
  readonly index: number;
}

export const backendOf = (pod: string) => pod.replace(/-\d+$/, '');

/** Each pod once: by the scenario's order of backends, and then by number. */
export function inPodOrder({ backends }: Scenario, pods: readonly string[]): string[] {
  const places = new Map(backends.map(({ name }, place) => [name, place]));
  const placeOf = (pod: string) => places.get(backendOf(pod)) ?? backends.length;
  return [...new Set(pods)].sort((a, b) => placeOf(a) - placeOf(b) || a.length - b.length || (a < b ? -1 : 1));
}

const GPUS_PER_NODE = 8;

interface GpuPlacement {
  readonly node: string;
  readonly gpus: readonly number[];
}

const gpuNumberOf = ({ backend, index }: PodPlace) => Math.floor(index / backend.podsPerGpu);

/** The same for pods that are on the same GPUs. */
export const gpuGroupOf = (place: PodPlace) => `${place.backend.id}/${gpuNumberOf(place)}`;

/** Each backend fills nodes of its own in order, so a replacement gets the GPUs of the pod before it. */
export function gpuPlacementOf(place: PodPlace): GpuPlacement {
  const { id, gpusPerPod } = place.backend;
  const group = gpuNumberOf(place);
  const groupsPerNode = Math.max(1, Math.floor(GPUS_PER_NODE / gpusPerPod));
  const first = (group % groupsPerNode) * gpusPerPod;
  return {
    node: `${id.replace('/', '-')}-node-${Math.floor(group / groupsPerNode)}`,
    gpus: Array.from({ length: gpusPerPod }, (_, offset) => first + offset),
  };
}

export function gpuTenancyOf({ backend: { mig, podsPerGpu, omitMetrics, profile }, index }: PodPlace): GpuTenancy {
  const slot = index % podsPerGpu;
  const common = { omitMetrics, memoryFraction: profile.memory?.fraction };
  if (mig !== undefined) return { ...common, mig: { instance: slot + 1, profile: mig } };
  return podsPerGpu > 1 ? { ...common, shared: { slot } } : common;
}

/** Gives pods their addresses, which are only labels: on `kind` they stand for real ones. */
export class AddressBook {
  private readonly reserved: ReadonlySet<string>;
  private readonly byName: ReadonlyMap<string, readonly string[]>;
  private readonly lastByPod = new Map<string, string>();
  private issued = 0;

  constructor(backends: readonly BackendPlan[]) {
    this.reserved = new Set(backends.flatMap(({ addresses }) => addresses));
    const groups = [...groupBy(backends, ({ name }) => name)];
    this.byName = new Map(groups.map(([name, alike]) => [name, alike.flatMap(({ addresses }) => addresses)]));
  }

  assign({ name, backend, index }: PodPlace, reuse: boolean): string {
    const last = this.lastByPod.get(name);
    const addresses = this.byName.get(backend.name) ?? [];
    const wanted = last === undefined ? addresses[index] : reuse ? last : undefined;
    const address = wanted ?? this.fresh(addresses[0]?.includes(':') ?? false);
    this.lastByPod.set(name, address);
    return address;
  }

  private fresh(isIpv6: boolean): string {
    for (;;) {
      const [subnet, host] = [Math.floor(this.issued / 250), (this.issued++ % 250) + 2];
      const address = isIpv6
        ? `fd00:10:244::${(subnet + 1).toString(16)}:${host.toString(16)}`
        : `10.${244 + (subnet >> 8)}.${subnet & 255}.${host}`;
      if (!this.reserved.has(address)) return address;
    }
  }
}

/** An entry for the pod replaces one for the whole backend that has the same name and labels. */
export function seriesOfPod({ series }: BackendPlan, pod: string): ExtraSeries[] {
  const entries = [undefined, pod].flatMap((owner) => series.filter((plan) => plan.pod === owner));
  return [...new Map(entries.map((plan) => [`${plan.name} ${signature(plan.labels)}`, plan])).values()];
}

/** What a mock needs to know of the pod. */
export function podSpecOf({ name, backend }: PodPlace): PodSpec {
  const { server, modelName, modelAliases, profile, omitMetrics, graph, serves } = backend;
  const series = seriesOfPod(backend, name);
  return { server, modelName, modelAliases, profile, omitMetrics, graph, isDynamoWorker: serves !== undefined, series };
}

/** Several Services may select a pod, so each has a label of its own. */
const memberLabelOf = (service: string) => `service.weighbridge/${service}`;

/** A graph takes the name of its frontend. */
export function podLabelsOf({ name, services, graph, serves }: BackendPlan): Record<string, string> {
  const [frontend, type] = graph ? [name, 'frontend'] : [serves?.frontend, serves?.type ?? ''];
  return {
    app: name,
    ...Object.fromEntries(services.map((service) => [memberLabelOf(service), 'true'])),
    ...(frontend && { [GRAPH_LABEL]: frontend, [COMPONENT_LABEL]: name, [COMPONENT_TYPE_LABEL]: type }),
  };
}

/** In the order that they are written. */
export const FINAL_KINDS = [
  ...ROUTE_KINDS,
  'Service',
  'EndpointSlice',
  'Pod',
  ANALYZER_KIND,
  'ConfigMap',
  'CNEInstance',
];

interface Endpoint {
  readonly place: PodPlace;
  readonly address: string;
  readonly isReady: boolean;
  readonly uid?: string;
}

/** A Service for each Service or InferencePool that selects any of these. */
export function servicesOf(backends: readonly BackendPlan[]): KubeObject[] {
  const homes = new Map(backends.flatMap(({ services, namespace }) => services.map((name) => [name, namespace])));
  return [...homes].map(([name, namespace]) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace },
    spec: { selector: { [memberLabelOf(name)]: 'true' }, ports: [{ name: 'http', port: PORTS.model }] },
  }));
}

/** What the EndpointSlice controller would write for a Service: a slice for each address family. */
export function slicesOf(name: string, namespace: string, pods: readonly Endpoint[]): KubeObject[] {
  return ['IPv4', 'IPv6'].map((addressType) => ({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name: `${name}-${addressType.toLowerCase()}`, namespace, labels: { [SERVICE_NAME_LABEL]: name } },
    addressType,
    ports: [{ name: 'http', port: PORTS.model }],
    endpoints: pods
      .filter(({ address }) => address.includes(':') === (addressType === 'IPv6'))
      .map(({ address, isReady, place, uid }) => ({
        addresses: [address],
        conditions: { ready: isReady },
        targetRef: { kind: 'Pod', namespace, name: place.name, uid },
      })),
  }));
}
