import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule } from '../../../platform/routes.ts';
import { type Finding, finding } from '../../../reports/inspect/result.ts';
import { faultOfBackend } from '../../input/cluster/backend-faults.ts';
import { attachmentOf } from '../../input/cluster/gateways.ts';
import { complaintsOf, isBackendNotFound } from '../../input/cluster/statuses.ts';
import type { ClusterView } from '../../input/cluster/view.ts';

function serviceFindings(route: KubeObject, rule: number, view: ClusterView): Finding[] {
  const written = listAt(route, 'spec', 'rules', rule, 'backendRefs');
  return (backendRefsByRule(route)[rule] ?? []).flatMap((ref) => {
    const isSame = (each: unknown) =>
      textAt(each, 'name') === ref.name && (textAt(each, 'namespace') ?? namespaceOf(route)) === ref.namespace;
    const faults = written.filter(isSame).flatMap((each) => faultOfBackend(ref, valueAt(each, 'port'), view) ?? []);
    return [...new Map(faults.map((fault) => [fault.message, fault])).values()].map(({ message, isInferred }) =>
      isInferred || ref.weight === 0
        ? finding('missing-service', message, 'warning')
        : finding('missing-service', `${message}, so its share of requests fails`),
    );
  });
}

/** Whether each rule's Services exist, and what the Gateway's controller says of the route. */
export function statusFindings(route: KubeObject, view: ClusterView): { shared: Finding[]; byRule: Finding[][] } {
  const byRule = listAt(route, 'spec', 'rules').map((_, rule) => serviceFindings(route, rule, view));
  const shared = complaintsOf(route).flatMap((complaint) => {
    const { text, parent, isOutdated } = complaint;
    if (isBackendNotFound(complaint) && byRule.flat().length > 0) return [];
    const message = `its status${parent ? ` for ${parent}` : ''} says ${text}${isOutdated ? '; the spec has changed since' : ''}`;
    return finding(
      isBackendNotFound(complaint) ? 'missing-service' : 'route-not-accepted',
      message,
      isOutdated && 'warning',
    );
  });
  const isUnclaimed =
    Array.isArray(valueAt(route, 'status', 'parents')) && listAt(route, 'status', 'parents').length === 0;
  if (isUnclaimed)
    shared.push(
      finding('route-not-accepted', "its status lists no parent, so no Gateway's controller has taken it", 'warning'),
    );
  // A controller's own word counts for more than our reading of its Gateway.
  const { refusal } = Array.isArray(valueAt(route, 'status', 'parents')) ? {} : attachmentOf(route, view);
  if (refusal)
    shared.push(
      finding('route-not-accepted', `${refusal.message}, so it gets no traffic`, refusal.isInferred && 'warning'),
    );
  return { shared, byRule };
}
