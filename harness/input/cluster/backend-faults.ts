import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { type BackendRef, PICKER_KIND, POOL_KIND, selectorOf } from '../../../platform/routes.ts';
import { listOf, nearest, someOf } from '../../../platform/wording.ts';
import { portOf } from './command-line.ts';
import { isEmptySelector } from './labels.ts';
import { serverLineOf } from './pod-facts.ts';
import type { ClusterView } from './view.ts';
import { containersOf, isOfOperator, portAt, titleOf } from './workloads.ts';

const LOOPBACK = /^(127\.[\d.]+|localhost|::1)$/;

/** Why nothing that is sent to this port of the pod, by number or name, would be served, if its spec shows that. */
function whyUnreachable(pod: KubeObject, target: unknown, objects: ClusterView): string | undefined {
  const containers = containersOf(pod);
  if (containers.length === 0) return undefined;
  const line = serverLineOf(pod, objects);
  // Another container may be a proxy in front of the server.
  const listening = containers.length === 1 ? portOf(line) : undefined;
  const faultAt = (port: unknown, user: string) => {
    const { number } = portAt(pod, port);
    if (!number) return `has no port named ${port}, which ${user} uses`;
    return listening && String(number) !== listening
      ? `listens on port ${listening}, and ${user} uses ${number}`
      : undefined;
  };
  const usualHost = line.program === 'sglang' && listening ? '127.0.0.1' : '';
  const host = String(line.flags.get('host') ?? usualHost);
  if (containers.length === 1 && LOOPBACK.test(host)) return `listens only on ${host}`;
  const probeFaults = ['readinessProbe', 'startupProbe', 'livenessProbe'].map((probe) => {
    const port = ['httpGet', 'tcpSocket'].map((kind) => valueAt(line.container, probe, kind, 'port')).find(Boolean);
    return port === undefined ? undefined : faultAt(port, `its ${probe}`);
  });
  return [target === undefined ? undefined : faultAt(target, 'the traffic'), ...probeFaults].find(Boolean);
}

/** Why a cluster would fail a backend's share of a route's requests. */
export interface BackendFault {
  readonly message: string;
  /** Set where it rests on our reading of workloads, which a dump may hold only some of. */
  readonly isInferred?: true;
  /** Set where it leaves the backend with no pods at all. */
  readonly hasNoPods?: true;
}

const noPods = (message: string): BackendFault => ({ message, hasNoPods: true });

function missingService({ namespace, name }: BackendRef, view: ClusterView): BackendFault | undefined {
  const elsewhere = view.list('Service').find(({ metadata }) => metadata.name === name);
  if (elsewhere && !view.membersOf(namespace, name)?.members.length)
    return noPods(`the Service ${name} is in ${namespaceOf(elsewhere)}, and not in ${namespace}`);
  if (!view.lacksService(namespace, name)) return undefined;
  const neighbours = view.list('Service', namespace).map(({ metadata }) => metadata.name);
  const meant = nearest(name, neighbours);
  return noPods(`there is no Service ${namespace}/${name}${meant ? ` (did you mean ${meant}?)` : ''}`);
}

/** Not judged where the manifests have no workload in the namespace at all, or where a dump lists the endpoints. */
function emptySelection(front: KubeObject, namespace: string, view: ClusterView): BackendFault | undefined {
  const [{ name }, selector] = [front.metadata, valueAt(front, 'spec', 'selector')];
  const isJudged =
    !isEmptySelector(selector) && view.workloadsIn(namespace).byName.size > 0 && !view.membersOf(namespace, name);
  if (!isJudged || view.workloadsBehind(namespace, name).length > 0) return undefined;
  const labels = Object.entries(selectorOf(front) ?? {}).map((label) => label.join('='));
  const message = `the ${front.kind} ${name} selects no workload: no pod has ${listOf(labels, 'and')}`;
  return { message, hasNoPods: true, isInferred: true };
}

function unreachablePods({ namespace, name }: BackendRef, port: unknown, view: ClusterView): BackendFault | undefined {
  const running = view.runningPodsOf(namespace, name);
  const declared = view.workloadsBehind(namespace, name).filter((each) => !isOfOperator(each) && each.replicas !== 0);
  const pods =
    running.length > 0
      ? running.map((pod) => ({ pod, title: `${pod.metadata.name}, behind the Service ${namespace}/${name},` }))
      : declared.map((workload) => ({ pod: workload.pod, title: titleOf(workload) }));
  for (const { pod, title } of pods) {
    const why = whyUnreachable(pod, port, view);
    if (why) return { message: `${title} ${why}`, isInferred: true };
  }
  return undefined;
}

/** The ports that a backend's Service has, and the port of the pods, by number or name, to which this one leads. */
export function portsOfBackend({ namespace, name, isPool }: BackendRef, port: unknown, view: ClusterView) {
  const front = view.get(isPool ? POOL_KIND : 'Service', namespace, name);
  const exposed = valueAt(view.workloadsBehind(namespace, name).find(isOfOperator)?.owner, 'spec', 'expose', 'service');
  const entries = front ? listAt(front, 'spec', 'ports') : exposed === undefined ? [] : [exposed];
  const ports = entries.flatMap((entry) => valueAt(entry, 'port') ?? []).map(String);
  const entry = entries[ports.length === 1 ? 0 : ports.indexOf(String(port))];
  const target = isPool
    ? (valueAt(front, 'spec', 'targetPorts', 0, 'number') ?? valueAt(front, 'spec', 'targetPortNumber'))
    : (valueAt(entry, 'targetPort') ?? valueAt(entry, 'port'));
  return { front, isExposed: exposed !== undefined, ports, target };
}

/** Follows a route's backend through its Service or InferencePool to the port of its pods, as a cluster would. */
export function faultOfBackend(ref: BackendRef, port: unknown, view: ClusterView): BackendFault | undefined {
  const { namespace, name, isPool } = ref;
  const { front, isExposed, ports, target } = portsOfBackend(ref, port, view);
  if (isPool && view.lacksPool(namespace, name)) return noPods(`there is no ${POOL_KIND} ${namespace}/${name}`);
  if (!isPool && !front && !isExposed) return missingService(ref, view);
  if (!isPool && port !== undefined && ports.length > 0 && !ports.includes(String(port)))
    return { message: `the Service ${namespace}/${name} has no port ${port}, only ${someOf(ports)}` };
  if (!isPool && !front) return undefined;
  return (front && emptySelection(front, namespace, view)) ?? unreachablePods(ref, target, view);
}

/** The rules of BNK 2.4's endpoint picker that a rule breaks. They hold only where the objects show that it is BNK. */
export function pickerFaultsOf(rule: readonly BackendRef[], view: ClusterView) {
  const instances = view.list('CNEInstance');
  const pools = rule.filter(({ isPool }) => isPool);
  if (pools.length === 0 || instances.length + view.list(PICKER_KIND).length === 0) return [];
  const enabled = instances.flatMap(({ spec }) => valueAt(spec, 'eppNamespaces') ?? []);
  const missesItsPool = (picker: KubeObject, { name }: BackendRef) =>
    textAt(picker.spec, 'poolRef', 'name') === name &&
    !view.get(POOL_KIND, textAt(picker.spec, 'poolRef', 'namespace') ?? namespaceOf(picker), name);
  const faults = pools.flatMap((pool) => [
    instances.length > 0 &&
      !enabled.some((each) => each === 'All' || each === pool.namespace) &&
      `eppNamespaces of the CNEInstance lists neither ${pool.namespace} nor All, and no picker starts for the ${POOL_KIND} ${pool.name}`,
    !view.pickerOf(pool) &&
      (view.holds(PICKER_KIND, pool.namespace) || view.list(PICKER_KIND).some((each) => missesItsPool(each, pool))) &&
      `no ${PICKER_KIND} has the ${POOL_KIND} ${pool.name} as its poolRef`,
  ]);
  const others = rule.filter((ref) => ref !== pools[0]).map(({ name }) => name);
  const message = `the ${POOL_KIND} ${pools[0]?.name} shares its rule with ${listOf(others, 'and')}, where it must be the only backend`;
  return [
    ...faults.flatMap((message) => (message ? { code: 'picker-not-enabled' as const, message } : [])),
    ...(others.length > 0 ? [{ code: 'route-not-accepted' as const, message }] : []),
  ];
}
