import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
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
