import { canonicalAddress } from '../../../platform/address.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { distinct, endpointsOf } from '../../../platform/members.ts';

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

export const distinctMembers = (members: readonly ServiceMember[]) => distinct(members, ({ address }) => address);

export function membersOfSlices(service: KubeObject | undefined, slices: readonly KubeObject[]): ServiceMember[] {
  return endpointsOf(service, slices).flatMap(({ member: { address, pod }, otherAddress, ready }) =>
    member([address, otherAddress], pod, ready),
  );
}

export function membersOfEndpoints(endpoints: KubeObject): ServiceMember[] {
  const listed = (subset: unknown, field: string, ready: boolean) =>
    listAt(subset, field).flatMap((entry) => member([textAt(entry, 'ip')], textAt(entry, 'targetRef', 'name'), ready));
  return distinctMembers(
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
