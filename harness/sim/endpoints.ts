import { PORTS } from '../../mocks/http/protocol.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { SERVICE_NAME_LABEL } from '../../platform/members.ts';
import type { BackendPlan } from '../scenario/scenario.ts';
import type { SimPod } from './sim-pod.ts';

/** What the EndpointSlice controller would write: a slice for each address family. */
export function slicesOf({ name, namespace }: BackendPlan, pods: readonly SimPod[]): KubeObject[] {
  return ['IPv4', 'IPv6'].map((addressType) => ({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name: `${name}-${addressType.toLowerCase()}`, namespace, labels: { [SERVICE_NAME_LABEL]: name } },
    addressType,
    ports: [{ name: 'http', port: PORTS.model }],
    endpoints: pods
      .filter(({ address }) => address.includes(':') === (addressType === 'IPv6'))
      .map(({ address, isUp, place, uid }) => ({
        addresses: [address],
        conditions: { ready: isUp },
        targetRef: { kind: 'Pod', namespace, name: place.name, uid },
      })),
  }));
}
