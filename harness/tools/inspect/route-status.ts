import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule, POOL_KIND } from '../../../platform/routes.ts';
import { nearest, someOf } from '../../../platform/wording.ts';
import { type Finding, finding } from '../../../reports/inspect/result.ts';
import type { ClusterView } from '../../input/dump/cluster-view.ts';
import { complaintsOf, isBackendNotFound } from '../../input/dump/conditions.ts';
import { whyUnreachable } from '../../input/workloads/listening.ts';

/** Only a warning, since it rests on our reading of the pods' command lines. */
function portFindings(namespace: string, name: string, ports: readonly unknown[], view: ClusterView): Finding[] {
  const entries = listAt(view.get('Service', namespace, name), 'spec', 'ports');
  const targets = entries.flatMap((entry) =>
    ports.includes(valueAt(entry, 'port')) ? (valueAt(entry, 'targetPort') ?? []) : [],
  );
  for (const member of targets.length > 0 ? (view.membersOf(namespace, name)?.members ?? []) : []) {
    const pod = view.get('Pod', namespace, member.pod ?? '');
    const why = pod && targets.map((target) => whyUnreachable(pod, target, view)).find(Boolean);
    if (why)
      return [finding('missing-service', `${member.pod}, behind the Service ${namespace}/${name}, ${why}`, 'warning')];
  }
  return [];
}

function serviceFindings(route: KubeObject, rule: number, view: ClusterView): Finding[] {
  const written = listAt(route, 'spec', 'rules', rule, 'backendRefs');
  return (backendRefsByRule(route)[rule] ?? []).flatMap(({ namespace, name, weight, isPool }) => {
    const report = (fault: string) =>
      finding(
        'missing-service',
        `${fault}${weight > 0 ? ', so its share of requests fails' : ''}`,
        weight === 0 && 'warning',
      );
    if (isPool) return view.lacksPool(namespace, name) ? report(`there is no ${POOL_KIND} ${namespace}/${name}`) : [];
    if (view.lacksService(namespace, name)) {
      const neighbours = view.list('Service').filter((service) => namespaceOf(service) === namespace);
      const meant = nearest(
        name,
        neighbours.map(({ metadata }) => metadata.name),
      );
      return report(`there is no Service ${namespace}/${name}${meant ? ` (did you mean ${meant}?)` : ''}`);
    }
    const ports = listAt(view.get('Service', namespace, name), 'spec', 'ports').map((port) => valueAt(port, 'port'));
    const wanted = written
      .filter((ref) => textAt(ref, 'name') === name && (textAt(ref, 'namespace') ?? namespaceOf(route)) === namespace)
      .map((ref) => valueAt(ref, 'port'));
    return wanted
      .filter((port) => typeof port === 'number' && ports.length > 0 && !ports.includes(port))
      .map((port) => report(`the Service ${namespace}/${name} has no port ${port}, only ${someOf(ports.map(String))}`))
      .concat(portFindings(namespace, name, wanted, view));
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
  return { shared, byRule };
}
