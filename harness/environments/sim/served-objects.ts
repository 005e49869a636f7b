import { SERVER_FLAVOURS } from '../../../mocks/exporters/servers/flavours.ts';
import { PORTS } from '../../../mocks/http/protocol.ts';
import { type Cluster, type KubeObject, kubeTimestamp } from '../../../platform/cluster.ts';
import { type JsonObject, listAt, mergePatch } from '../../../platform/json.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { FINAL_KINDS, podLabelsOf } from '../../model/pods.ts';
import type { SimPod } from './sim-pod.ts';

const PORT = { name: 'http', port: PORTS.model, protocol: 'TCP' };
const ANY_PATH = [{ path: { type: 'PathPrefix', value: '/' } }];

/** The simulated cluster as an API server would give it: with its pods, and with the defaults filled in. */
export function servedObjects(cluster: Pick<Cluster, 'list'>, pods: readonly SimPod[]): KubeObject[] {
  const slices = occupiedSlices(cluster.list('EndpointSlice'));
  const defaultsOf: Record<string, (object: KubeObject, index: number) => JsonObject> = {
    HTTPRoute: routeDefaults,
    Service: (service, index) => serviceDefaults(slices.filter(isSliceOf(service.metadata.name)), index),
    EndpointSlice: sliceDefaults,
  };
  const objectsOf = (kind: string) =>
    kind === 'Pod' ? pods.map(podOf) : kind === 'EndpointSlice' ? slices : cluster.list(kind);
  return FINAL_KINDS.flatMap((kind) =>
    objectsOf(kind).map((object, index) => mergePatch(object, defaultsOf[kind]?.(object, index) ?? {})),
  ).map((object, index) => mergePatch(object, { metadata: { resourceVersion: String(index + 1) } }) as KubeObject);
}

const isSliceOf = (service: string | undefined) => (slice: KubeObject) =>
  slice.metadata.labels?.[SERVICE_NAME_LABEL] === service;

/** A Service with no pods keeps one empty slice. */
function occupiedSlices(slices: readonly KubeObject[]): KubeObject[] {
  const serviceOf = (slice: KubeObject) => slice.metadata.labels?.[SERVICE_NAME_LABEL];
  const isOccupied = (slice: KubeObject) => listAt(slice, 'endpoints').length > 0;
  const served = new Set(slices.filter(isOccupied).map(serviceOf));
  return slices.filter((slice) => isOccupied(slice) || (slice.addressType === 'IPv4' && !served.has(serviceOf(slice))));
}

function routeDefaults(route: KubeObject): JsonObject {
  const rules = listAt(route, 'spec', 'rules').map((rule) => ({
    matches: ANY_PATH,
    ...(rule as JsonObject),
    backendRefs: listAt(rule, 'backendRefs').map((ref) => mergePatch({ group: '', kind: 'Service', weight: 1 }, ref)),
  }));
  return { spec: { rules } };
}

function serviceDefaults(slices: readonly KubeObject[], index: number): JsonObject {
  const ipFamilies = slices.map(({ addressType }) => addressType);
  const number = index + 10;
  const clusterIPs = ipFamilies.map((family) =>
    family === 'IPv6' ? `fd00:10:96::${number.toString(16)}` : `10.96.${number >> 8}.${number & 255}`,
  );
  const spec = {
    type: 'ClusterIP',
    clusterIP: clusterIPs[0],
    clusterIPs,
    ipFamilies,
    ipFamilyPolicy: ipFamilies.length > 1 ? 'RequireDualStack' : 'SingleStack',
    ports: [{ ...PORT, targetPort: PORT.port }],
    sessionAffinity: 'None',
  };
  return { metadata: { generation: null }, spec, status: { loadBalancer: {} } };
}

function sliceDefaults(slice: KubeObject): JsonObject {
  const endpoints = listAt(slice, 'endpoints').map((endpoint) => {
    const { ready } = (endpoint as { conditions: JsonObject }).conditions;
    return mergePatch(endpoint, { conditions: { serving: ready, terminating: false } });
  });
  return { endpoints, ports: [PORT] };
}

export function podOf({ place: { name, backend }, uid, address, isReady, createdMs }: SimPod): KubeObject {
  const { namespace, server, modelName, gpu, gpusPerPod, mig } = backend;
  const container = {
    name: 'server',
    image: `weighbridge.invalid/${SERVER_FLAVOURS[server].image}`,
    args: backend.graph ? ['--router-mode', backend.graph.router] : ['--model', modelName],
    ports: [{ name: PORT.name, containerPort: PORT.port, protocol: PORT.protocol }],
    resources: { limits: { [mig ? `nvidia.com/mig-${mig}` : 'nvidia.com/gpu']: String(gpusPerPod) } },
  };
  const status = isReady ? 'True' : 'False';
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, uid, creationTimestamp: kubeTimestamp(createdMs), labels: podLabelsOf(backend) },
    spec: { containers: [container], nodeSelector: { 'nvidia.com/gpu.product': gpu.productName.replaceAll(' ', '-') } },
    status: {
      phase: 'Running',
      conditions: ['ContainersReady', 'Ready'].map((type) => ({ type, status })),
      podIP: address,
      podIPs: [{ ip: address }],
    },
  };
}
