import { canonicalAddress } from '../../../platform/address.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { distinct, endpointsOf } from '../../../platform/members.ts';
import { type BackendRef, backendRefsByRule } from '../../../platform/routes.ts';

/** A condition in an object's status that says something is wrong. */
export interface Complaint {
  readonly type: string;
  readonly reason: string | undefined;
  readonly message: string;
  /** Such as `Accepted is False (NotAllowedByListeners): no listener admits this route`. */
  readonly text: string;
  /** The Gateway that it is about, on a route. */
  readonly parent: string | undefined;
  /** Whether the spec has changed since. */
  readonly isOutdated: boolean;
}

/** For these, True is the bad news. */
const FAULT_TYPES = /^(PartiallyInvalid|Degraded|Stalled|Conflicted)$|(Failed|Failure|Error)$/;
/** These report a state, and neither answer is a fault. */
const STATE_TYPES = /^(CapacityReduced|Progressing|Reconciling|Paused|Suspended)$/;

export function complaintsOf(object: KubeObject): Complaint[] {
  const holders = [valueAt(object, 'status'), ...listAt(object, 'status', 'parents')];
  return holders.flatMap((holder) =>
    listAt(holder, 'conditions').flatMap((condition): Complaint[] => {
      const [type = '', reason, message = ''] = ['type', 'reason', 'message'].map((key) => textAt(condition, key));
      // Without quotes, YAML makes it a boolean.
      const status = String(valueAt(condition, 'status')).toLowerCase();
      if (STATE_TYPES.test(type) || status !== String(FAULT_TYPES.test(type))) return [];
      const text = `${type} is ${status === 'true' ? 'True' : 'False'}${reason ? ` (${reason})` : ''}${message && `: ${message}`}`;
      const isOutdated = Number(valueAt(condition, 'observedGeneration')) < (object.metadata.generation ?? 0);
      return [{ type, reason, message, text, parent: textAt(holder, 'parentRef', 'name'), isOutdated }];
    }),
  );
}

export const isBackendNotFound = ({ reason }: Complaint) => reason === 'BackendNotFound';

/** The backends that a route's own status says do not exist: those that it names, or the only one. */
export function servicesNotFound(route: KubeObject): BackendRef[] {
  const complaints = complaintsOf(route).filter((each) => isBackendNotFound(each) && !each.isOutdated);
  if (complaints.length === 0) return [];
  const refs = backendRefsByRule(route).flat();
  const words = new Set(complaints.flatMap(({ message }) => message.match(/[a-z\d-]+/gi) ?? []));
  return new Set(refs.map(({ name }) => name)).size === 1 ? refs : refs.filter(({ name }) => words.has(name));
}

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
