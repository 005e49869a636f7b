import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { isRouteKind, POOL_KIND, selectorOf } from '../../../platform/routes.ts';
import { listOf, nearest } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';
import { whyUnreachable } from '../workloads/listening.ts';
import {
  findNamed,
  isIn,
  isOfOperator,
  type Objects,
  WORKLOAD_KINDS,
  type Workload,
  workloadsBehind,
  workloadsIn,
} from '../workloads/workloads.ts';
import type { Manifests } from './manifests.ts';

/** Manifests with no Service or no workload in a namespace have left those out, and show no fault. */
function faultOf(ref: Field, namespace: string, service: KubeObject | undefined, objects: Objects): string | undefined {
  const [name = '', port] = [ref.at('name').text, ref.at('port').value];
  const behind = workloadsBehind(namespace, name, objects);
  if (!service) {
    const exposed = valueAt(behind.find(isOfOperator)?.owner, 'spec', 'expose', 'service', 'port');
    if (exposed !== undefined && port !== undefined && exposed !== port)
      return `the Service ${name} has no port ${port}, only ${exposed}`;
    if (behind.some(isOfOperator)) return undefined;
    const services = objects.list('Service');
    const elsewhere = services.find(({ metadata }) => metadata.name === name);
    if (elsewhere) return `the Service ${name} is in ${namespaceOf(elsewhere)}, and not in ${namespace}`;
    const names = services.filter(isIn(namespace)).map(({ metadata }) => metadata.name);
    if (names.length === 0) return undefined;
    const meant = nearest(name, names);
    return `the manifests have no Service ${name}${meant ? ` (did you mean ${meant}?)` : ''}`;
  }
  const ports = listAt(service, 'spec', 'ports').map((each) => String(valueAt(each, 'port')));
  if (port !== undefined && ports.length > 0 && !ports.includes(String(port)))
    return `the Service ${name} has no port ${port}, only ${listOf(ports, 'and')}`;
  if (behind.length === 0 && selectorOf(service) && workloadsIn(namespace, objects).length > 0)
    return `the Service ${name} selects no workload of the manifests`;
  const entry = valueAt(service, 'spec', 'ports', ports.length === 1 ? 0 : ports.indexOf(String(port)));
  const target = valueAt(entry, 'targetPort') ?? valueAt(entry, 'port');
  return faultOfPods(behind, target, objects);
}

function faultOfPods(behind: readonly Workload[], target: unknown, objects: Objects): string | undefined {
  for (const workload of behind.filter((each) => !isOfOperator(each) && each.replicas !== 0)) {
    const why = whyUnreachable(workload.pod, target, objects);
    if (why) return `${workload.owner.kind} ${workload.name} ${why}`;
  }
  return undefined;
}

const warnUnserved = (ref: Field, fault: string) =>
  ref.warn('missing-service', `${fault}, so a cluster would fail its share; this run serves it`);

function checkPool(ref: Field, route: KubeObject, objects: Objects): void {
  const [name = '', namespace = namespaceOf(route)] = [ref.at('name').text, ref.at('namespace').text];
  const pool = findNamed(objects.list(POOL_KIND), namespace, name);
  const target = valueAt(pool, 'spec', 'targetPorts', 0, 'number') ?? valueAt(pool, 'spec', 'targetPortNumber');
  const fault = faultOfPods(workloadsBehind(namespace, name, objects), target, objects);
  if (fault) warnUnserved(ref, fault);
}

/** Pods of a kind that is not read, such as a DaemonSet's, would take their share too. */
function warnOfOtherMembers(service: KubeObject, others: readonly Field[]): void {
  const selector = Object.entries(selectorOf(service) ?? {});
  for (const other of selector.length > 0 ? others : []) {
    const [kind = '', metadata] = [other.at('kind').text, other.at('metadata')];
    const labels = (kind === 'Pod' ? metadata : other.at('spec', 'template', 'metadata')).at('labels');
    if (Object.hasOwn(WORKLOAD_KINDS, kind) || metadata.at('ownerReferences').isGiven) continue;
    const isNear = isIn(metadata.at('namespace').text ?? namespaceOf(service))(service);
    if (isNear && selector.every(([label, value]) => labels.at(label).value === value))
      other.warn(
        'not-modelled',
        `the Service ${service.metadata.name} also selects the pods of ${kind} ${metadata.at('name').text}, which a run does not read`,
      );
  }
}

function checkService(ref: Field, route: KubeObject, objects: Objects, others: readonly Field[]): void {
  const [name, namespace = namespaceOf(route)] = [ref.at('name').text, ref.at('namespace').text];
  const service = findNamed(objects.list('Service'), namespace, name);
  const fault = faultOf(ref, namespace, service, objects);
  if (fault) warnUnserved(ref, fault);
  if (textAt(service, 'spec', 'type') === 'ExternalName')
    ref.warn(
      'not-modelled',
      `the Service ${name} is an ExternalName, which has no pods to weigh; this run gives it some`,
    );
  if (textAt(service, 'spec', 'sessionAffinity') === 'ClientIP')
    ref.warn('not-modelled', `sessionAffinity of Service ${name} is not modelled: every request is balanced afresh`);
  if (valueAt(service, 'spec', 'publishNotReadyAddresses') === true)
    ref.warn(
      'not-modelled',
      `publishNotReadyAddresses of Service ${name} is not modelled: only ready pods get requests`,
    );
  if (service) warnOfOtherMembers(service, others);
}

/** Follows each backend of a route through its Service to its pods, as a cluster would. */
export function warnOfServices({ kept, others = [] }: Manifests, objects: Objects): void {
  for (const { object, field } of kept.filter(({ object, isShortForm }) => isRouteKind(object.kind) && !isShortForm)) {
    const refs = field
      .at('spec', 'rules')
      .items()
      .flatMap((rule) => rule.at('backendRefs').items());
    for (const ref of refs.filter((each) => each.at('weight').value !== 0)) {
      const kind = ref.at('kind').text ?? 'Service';
      if (kind === 'Service') checkService(ref, object, objects, others);
      else if (kind === POOL_KIND) checkPool(ref, object, objects);
    }
  }
}
