import { canonicalAddress } from './address.ts';
import { type Cluster, hasCondition, type KubeObject, namespaceOf } from './cluster.ts';
import { filterMap, groupBy, memoize } from './grouping.ts';
import { listAt, textAt, valueAt } from './json.ts';
import { type BackendRef, backendRefsByRule } from './routes.ts';

export const SERVICE_NAME_LABEL = 'kubernetes.io/service-name';

/** One pod behind a Service. */
export interface Member {
  /** The pod's identity, which outlasts neither a reused name nor a reused address. */
  readonly id: string;
  readonly address: string;
  readonly namespace: string;
  readonly pod: string | undefined;
}

export interface Backend extends BackendRef {
  /** Ready endpoints only. */
  readonly members: readonly Member[];
}

/** A route's rule is a pool of its backends' ready endpoints. */
export type Rule = readonly Backend[];

type ClusterReader = Pick<Cluster, 'get' | 'list'>;

export function rulesOf(route: KubeObject, cluster: ClusterReader): Rule[] {
  const slicesByService = groupByService(cluster.list('EndpointSlice'));
  const readyMembers = ({ namespace, name }: BackendRef) => {
    const slices = slicesByService.get(name)?.filter((slice) => namespaceOf(slice) === namespace) ?? [];
    const endpoints = endpointsOf(cluster.get('Service', namespace, name), slices);
    return filterMap(endpoints, ({ member, ready }) => (ready ? member : undefined));
  };
  return backendRefsByRule(route).map((refs) => refs.map((ref) => ({ ...ref, members: readyMembers(ref) })));
}

export const serviceNameOf = (slice: KubeObject) => slice.metadata.labels?.[SERVICE_NAME_LABEL];

const groupByService = memoize((slices: readonly KubeObject[]) => groupBy(slices, serviceNameOf));

export interface Endpoint {
  readonly member: Member;
  readonly ready: boolean;
  /** A dual-stack pod's address in the Service's second family. */
  readonly otherAddress?: string;
}

/** The pods in a Service's slices, each once. A dual-stack pod is in a slice of each family, and counts under the first. */
export function endpointsOf(service: KubeObject | undefined, slices: readonly KubeObject[]): Endpoint[] {
  const family = textAt(service, 'spec', 'ipFamilies', 0);
  const first = (slices.find(({ addressType }) => addressType === family) ?? slices[0])?.addressType;
  const byPod = new Map<string, Endpoint>();
  for (const slice of slices.toSorted((a, b) => Number(b.addressType === first) - Number(a.addressType === first))) {
    for (const endpoint of endpointsIn(slice)) {
      const { id, pod, address } = endpoint.member;
      const twin = byPod.get(id);
      if (slice.addressType === first) byPod.set(id, twin?.ready ? twin : endpoint);
      // Nothing ties an endpoint with no pod to its twin in the first family.
      else if (pod !== undefined) byPod.set(id, twin ? { ...twin, otherAddress: address } : endpoint);
    }
  }
  return distinct([...byPod.values()], ({ member }) => member.address);
}

/** Weights go by address, so one that two pods claim during a handover counts once, for the ready one. */
export function distinct<Item extends { readonly ready: boolean }>(
  items: readonly Item[],
  addressOf: (item: Item) => string,
): Item[] {
  const byAddress = new Map<string, Item>();
  for (const item of items) if (!byAddress.get(addressOf(item))?.ready) byAddress.set(addressOf(item), item);
  return [...byAddress.values()];
}

const endpointsIn = memoize((slice: KubeObject): Endpoint[] =>
  listAt(slice, 'endpoints').flatMap((endpoint) => {
    const address = canonicalAddress(textAt(endpoint, 'addresses', 0) ?? '');
    if (address === undefined) return [];
    const pod = textAt(endpoint, 'targetRef', 'name');
    const id = textAt(endpoint, 'targetRef', 'uid') ?? pod ?? address;
    // Kubernetes says to read an absent `ready` as true.
    const ready = valueAt(endpoint, 'conditions', 'ready') !== false;
    return { member: { id, address, namespace: namespaceOf(slice), pod }, ready };
  }),
);

/** Empty for a Pod that is not ready. */
export function readyMemberOf(pod: KubeObject): Member[] {
  const { name, uid, deletionTimestamp } = pod.metadata;
  const address = canonicalAddress(textAt(pod, 'status', 'podIP') ?? '');
  if (address === undefined || deletionTimestamp || !hasCondition(pod, 'Ready')) return [];
  return [{ id: uid ?? name, address, namespace: namespaceOf(pod), pod: name }];
}

/** What people call a member: its pod's name, or else its address. */
export function nameOf(member: Member): string {
  return member.pod ?? member.address;
}
