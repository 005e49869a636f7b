import { canonicalAddress } from './address.ts';
import { type Cluster, type KubeObject, namespaceOf } from './cluster.ts';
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
  return backendRefsByRule(route).map((refs) => refs.map((ref) => ({ ...ref, members: readyMembers(ref, cluster) })));
}

function readyMembers({ namespace, name }: BackendRef, cluster: ClusterReader): Member[] {
  // A dual-stack pod is in a slice of each family, and counts once, under the Service's first.
  const family = textAt(cluster.get('Service', namespace, name), 'spec', 'ipFamilies', 0);
  const slices = cluster
    .list('EndpointSlice')
    .filter((slice) => slice.metadata.labels?.[SERVICE_NAME_LABEL] === name && namespaceOf(slice) === namespace)
    .sort((a, b) => Number(b.addressType === family) - Number(a.addressType === family));
  const members = new Map<string, Member>();
  const addresses = new Set<string>();
  for (const slice of slices) {
    const isSecondFamily = slice.addressType !== slices[0]?.addressType;
    for (const member of readyEndpoints(slice)) {
      // Nothing ties an endpoint with no pod to its twin in the first family.
      if (isSecondFamily && member.pod === undefined) continue;
      // Weights go by address, so one that two pods claim during a handover counts once.
      if (members.has(member.id) || addresses.has(member.address)) continue;
      members.set(member.id, member);
      addresses.add(member.address);
    }
  }
  return [...members.values()];
}

const parsedSlices = new WeakMap<KubeObject, Member[]>();

function readyEndpoints(slice: KubeObject): Member[] {
  const members =
    parsedSlices.get(slice) ??
    listAt(slice, 'endpoints').flatMap((endpoint) => {
      const address = canonicalAddress(textAt(endpoint, 'addresses', 0) ?? '');
      // Kubernetes says to read an absent `ready` as true.
      if (address === undefined || valueAt(endpoint, 'conditions', 'ready') === false) return [];
      const pod = textAt(endpoint, 'targetRef', 'name');
      return {
        id: textAt(endpoint, 'targetRef', 'uid') ?? pod ?? address,
        address,
        namespace: namespaceOf(slice),
        pod,
      };
    });
  parsedSlices.set(slice, members);
  return members;
}

/** Empty for a Pod that is not ready. */
export function readyMemberOf(pod: KubeObject): Member[] {
  const { name, uid, deletionTimestamp } = pod.metadata;
  const address = canonicalAddress(textAt(pod, 'status', 'podIP') ?? '');
  const isReady = (condition: unknown) =>
    textAt(condition, 'type') === 'Ready' && textAt(condition, 'status') === 'True';
  if (address === undefined || deletionTimestamp || !listAt(pod, 'status', 'conditions').some(isReady)) return [];
  return [{ id: uid ?? name, address, namespace: namespaceOf(pod), pod: name }];
}

/** What people call a member: its pod's name, or else its address. */
export function nameOf(member: Member): string {
  return member.pod ?? member.address;
}
