import { ANALYZER_KIND } from '../../analyzer/spec.ts';
import { PORTS } from '../../mocks/http/protocol.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { SERVICE_NAME_LABEL } from '../../platform/members.ts';
import { ROUTE_KINDS } from '../../platform/routes.ts';
import { memberLabelOf, type PodPlace } from './pods.ts';
import type { BackendPlan } from './scenario.ts';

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
