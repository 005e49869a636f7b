import { SERVICE_NAME_LABEL } from '../members.ts';

/** `rules` holds each rule's declared weights by Service name. */
export function routeObject(name, rules, annotations = undefined) {
  const refs = (rule) => Object.entries(rule).map(([service, weight]) => ({ name: service, weight }));
  const spec = { rules: rules.map((rule) => ({ backendRefs: refs(rule) })) };
  return { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'HTTPRoute', metadata: { name, annotations }, spec };
}

export const endpoint = (pod, address, ready = undefined) => ({
  addresses: [address],
  conditions: { ready },
  targetRef: pod && { name: pod, uid: `uid-${pod}` },
});

export function sliceObject(service, endpoints, { name = service, addressType = 'IPv4', namespace = 'default' } = {}) {
  const metadata = { name, namespace, labels: { [SERVICE_NAME_LABEL]: service } };
  return { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata, addressType, endpoints };
}

/** `pods` holds addresses by pod name. */
export function putService(cluster, name, pods, ipFamilies = ['IPv4']) {
  cluster.put({ apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { ipFamilies } });
  cluster.put(
    sliceObject(
      name,
      Object.entries(pods).map(([pod, address]) => endpoint(pod, address)),
    ),
  );
}

export const memberAt = (address, pod = `pod-${address}`) => ({ id: pod, address, namespace: 'default', pod });

export const backendOf = (name, weight, addresses) => ({
  namespace: 'default',
  name,
  weight,
  members: addresses.map((address) => memberAt(address)),
});
