import { canonicalAddress } from '../../../platform/address.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';

export interface ServiceMember {
  readonly address: string;
  /** A dual-stack pod's address in the Service's second family. */
  readonly otherAddresses: readonly string[];
  readonly pod: string | undefined;
  readonly ready: boolean;
}

function member(spellings: readonly (string | undefined)[], pod: string | undefined, ready: boolean): ServiceMember[] {
  const [address, ...otherAddresses] = new Set(spellings.flatMap((text) => canonicalAddress(text ?? '') ?? []));
  return address === undefined ? [] : [{ address, otherAddresses, pod, ready }];
}

/** Weights go by address, so one that two pods claim during a handover counts once, for the ready one. */
export function distinct(members: readonly ServiceMember[]): ServiceMember[] {
  const byAddress = new Map<string, ServiceMember>();
  for (const next of members) if (!byAddress.get(next.address)?.ready) byAddress.set(next.address, next);
  return [...byAddress.values()];
}

export function membersOfSlices(slices: readonly KubeObject[], family: string | undefined): ServiceMember[] {
  const firstFamily = (slices.find(({ addressType }) => addressType === family) ?? slices[0])?.addressType;
  const endpointsOf = (isFirst: boolean) =>
    slices
      .filter(({ addressType }) => (addressType === firstFamily) === isFirst)
      .flatMap((slice) => listAt(slice, 'endpoints'))
      .flatMap((endpoint) =>
        member(
          [textAt(endpoint, 'addresses', 0)],
          textAt(endpoint, 'targetRef', 'name'),
          // Kubernetes says to read an absent `ready` as true.
          valueAt(endpoint, 'conditions', 'ready') !== false,
        ),
      );
  // Nothing ties an endpoint with no pod to its twin in the first family.
  const twins = new Map(endpointsOf(false).flatMap((twin) => (twin.pod === undefined ? [] : [[twin.pod, twin]])));
  const members = endpointsOf(true).map((first) => {
    const twin = twins.get(first.pod ?? '');
    return twin ? { ...first, otherAddresses: [twin.address] } : first;
  });
  for (const { pod } of members) twins.delete(pod ?? '');
  return distinct([...members, ...twins.values()]);
}

export function membersOfEndpoints(endpoints: KubeObject): ServiceMember[] {
  const listed = (subset: unknown, field: string, ready: boolean) =>
    listAt(subset, field).flatMap((entry) => member([textAt(entry, 'ip')], textAt(entry, 'targetRef', 'name'), ready));
  return distinct(
    listAt(endpoints, 'subsets').flatMap((subset) => [
      ...listed(subset, 'addresses', true),
      ...listed(subset, 'notReadyAddresses', false),
    ]),
  );
}

/** Empty for a pod that has no address, or has ended and given it up. */
export function memberOfPod(pod: KubeObject): ServiceMember[] {
  const phase = textAt(pod, 'status', 'phase');
  if (phase === 'Succeeded' || phase === 'Failed') return [];
  const condition = listAt(pod, 'status', 'conditions').find((each) => textAt(each, 'type') === 'Ready');
  // A dump that was trimmed by hand often keeps the phase and drops the conditions.
  const isReady = condition ? textAt(condition, 'status') === 'True' : phase === undefined || phase === 'Running';
  const addresses = listAt(pod, 'status', 'podIPs').map((entry) => textAt(entry, 'ip'));
  const ready = isReady && !pod.metadata.deletionTimestamp;
  return member([textAt(pod, 'status', 'podIP'), ...addresses], pod.metadata.name, ready);
}
