import type { KubeObject } from '../../../platform/cluster.ts';
import { namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { isRouteKind, selectorOf } from '../../../platform/routes.ts';
import { listOf, nearest } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';
import type { Objects } from '../workloads/workloads.ts';
import { isIn, isOfOperator, workloadsBehind, workloadsIn } from '../workloads/workloads.ts';
import type { Manifests } from './manifests.ts';

/** Manifests with no Service or no workload in a namespace have left those out, and show no fault. */
function faultOf(ref: Field, namespace: string, service: KubeObject | undefined, objects: Objects): string | undefined {
  const [name = '', port] = [ref.at('name').text, ref.at('port').value];
  const behind = workloadsBehind(namespace, name, objects);
  if (!service) {
    const names = objects
      .list('Service')
      .filter(isIn(namespace))
      .map(({ metadata }) => metadata.name);
    if (names.length === 0 || behind.some(isOfOperator)) return undefined;
    const meant = nearest(name, names);
    return `the manifests have no Service ${name}${meant ? ` (did you mean ${meant}?)` : ''}`;
  }
  const ports = listAt(service, 'spec', 'ports').map((each) => String(valueAt(each, 'port')));
  if (port !== undefined && ports.length > 0 && !ports.includes(String(port)))
    return `the Service ${name} has no port ${port}, only ${listOf(ports, 'and')}`;
  if (behind.length === 0 && selectorOf(service) && workloadsIn(namespace, objects).length > 0)
    return `the Service ${name} selects no workload of the manifests`;
  return undefined;
}

function checkService(ref: Field, route: KubeObject, objects: Objects): void {
  const [name, namespace = namespaceOf(route)] = [ref.at('name').text, ref.at('namespace').text];
  const service = objects
    .list('Service')
    .filter(isIn(namespace))
    .find(({ metadata }) => metadata.name === name);
  const fault = faultOf(ref, namespace, service, objects);
  if (fault) ref.warn('missing-service', `${fault}, so a cluster would fail its share; this run serves it`);
  if (textAt(service, 'spec', 'type') === 'ExternalName')
    ref.warn(
      'not-modelled',
      `the Service ${name} is an ExternalName, which has no pods to weigh; this run gives it some`,
    );
  if (textAt(service, 'spec', 'sessionAffinity') === 'ClientIP')
    ref.warn('not-modelled', `sessionAffinity of Service ${name} is not modelled: every request is balanced afresh`);
}

/** Follows each backend of a route through its Service to its pods, as a cluster would. */
export function warnOfServices({ kept }: Manifests, objects: Objects): void {
  for (const { object, field } of kept.filter(({ object, isShortForm }) => isRouteKind(object.kind) && !isShortForm)) {
    const refs = field
      .at('spec', 'rules')
      .items()
      .flatMap((rule) => rule.at('backendRefs').items());
    for (const ref of refs)
      if ((ref.at('kind').text ?? 'Service') === 'Service' && ref.at('weight').value !== 0)
        checkService(ref, object, objects);
  }
}
