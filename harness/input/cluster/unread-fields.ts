import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { isObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule, POOL_KIND } from '../../../platform/routes.ts';
import { listOf, nearest } from '../../../platform/wording.ts';
import { describePath, digestOf, type Field } from '../document/field.ts';
import { fieldOf, keysReadOf } from '../document/reads.ts';
import { portsOfBackend } from './backend-faults.ts';
import { filesMounted, portOf } from './command-line.ts';
import { parentsOf } from './gateways.ts';
import { KNOWN_KINDS, type Verdict, verdictsOn } from './known-fields.ts';
import { PRESET_KINDS } from './kserve.ts';
import { LabelIndex } from './labels.ts';
import { MONITOR_KINDS } from './monitors.ts';
import { OPERATORS } from './operators.ts';
import { nimCacheOf, serverLineOf } from './pod-facts.ts';
import { type TrafficPath, targetsOnPath } from './policies.ts';
import { AUTOSCALER_KINDS } from './served-workloads.ts';
import type { ClusterView } from './view.ts';
import { containersOf, portAt, titleOf, WORKLOAD_KINDS, type Workload } from './workloads.ts';

/** What a run has taken from the manifests. */
export interface Simulated {
  readonly routes: readonly KubeObject[];
  readonly workloads: readonly Workload[];
  /** Such as autoscalers and monitors. */
  readonly others: readonly KubeObject[];
  /** Whether an analyzer or an autoscaler needs the pods' metrics. */
  readonly isScraped?: boolean;
}

/** Kinds with readers of their own. Their selectors only find or make pods, and do not make them policies on those. */
const READ_KINDS = [
  'Service',
  POOL_KIND,
  ...AUTOSCALER_KINDS,
  ...MONITOR_KINDS,
  ...Object.keys(WORKLOAD_KINDS),
  ...OPERATORS.keys(),
];

const MESH_PROXY = /^(istio|linkerd|queue)-proxy$|^kuma-sidecar$|^consul-dataplane$/;

const backendsOf = (route: KubeObject) =>
  backendRefsByRule(route).flatMap((refs, rule) => {
    const written = listAt(route, 'spec', 'rules', rule, 'backendRefs');
    const ports = new Map(written.map((each) => [textAt(each, 'name'), valueAt(each, 'port')]));
    return refs.map((ref) => ({ ...ref, kind: ref.isPool ? POOL_KIND : 'Service', port: ports.get(ref.name) }));
  });

/** The objects on the way from a Gateway to the pods, and the resources for which operators make them. */
function onThePath({ routes, workloads, others }: Simulated, view: ClusterView): Set<KubeObject> {
  const objects = [
    ...routes,
    ...routes.flatMap(parentsOf).map(({ kind, namespace, name }) => view.get(kind, namespace, name)),
    ...routes.flatMap(backendsOf).map(({ namespace, name }) => view.frontOf(namespace, name)),
    ...workloads.flatMap(({ owner, pod }) => [owner, nimCacheOf(pod, view), namespaceAround(owner, pod, view)]),
    ...workloads.flatMap(({ pod }) =>
      listAt(pod, 'spec', 'resourceClaims').map((claim) =>
        view.get('ResourceClaimTemplate', namespaceOf(pod), textAt(claim, 'resourceClaimTemplateName')),
      ),
    ),
    ...others,
  ].filter((each) => each !== undefined);
  const operated = objects.flatMap((object) =>
    listAt(object, 'metadata', 'ownerReferences')
      .filter((ref) => OPERATORS.has(textAt(ref, 'kind') ?? ''))
      .flatMap((ref) => view.get(textAt(ref, 'kind') ?? '', namespaceOf(object), textAt(ref, 'name')) ?? []),
  );
  const presets = operated.length > 0 ? PRESET_KINDS.flatMap((kind) => view.list(kind)) : [];
  return new Set([...objects, ...operated, ...presets]);
}

/** A Namespace can put its pods in a mesh, unless they stay out. A chart's objects go in the one that it makes. */
function namespaceAround(owner: KubeObject, pod: KubeObject, view: ClusterView): KubeObject | undefined {
  const template = valueAt(owner, 'spec', 'template', 'metadata');
  const said = JSON.stringify([valueAt(template, 'labels'), valueAt(template, 'annotations')]);
  if (/\/(inject|dataplane-mode)":"(false|disabled|none)"/.test(said)) return undefined;
  const all = view.list('Namespace');
  return !owner.metadata.namespace && all.length === 1 ? all[0] : view.get('Namespace', 'default', namespaceOf(pod));
}

function trafficPathOf(simulated: Simulated, objects: ReadonlySet<KubeObject>, view: ClusterView): TrafficPath {
  const { routes, workloads, isScraped = false } = simulated;
  const [parents, backends] = [routes.flatMap(parentsOf), routes.flatMap(backendsOf)];
  const present = [...objects].map(({ kind, metadata: { name, namespace } }) => ({ kind, name, namespace }));
  const names = new Map<string, (string | undefined)[]>();
  for (const { kind, name, namespace } of [...present, ...parents, ...backends])
    addTo(names, `${kind} ${name}`, namespace);
  const ports = new Map<Workload, unknown[]>();
  for (const ref of backends) {
    const { target } = portsOfBackend(ref, ref.port, view);
    for (const workload of view.workloadsBehind(ref.namespace, ref.name)) addTo(ports, workload, target ?? ref.port);
  }
  const homes = routes.flatMap((route) =>
    parentsOf(route).length > 0 ? parentsOf(route).map(({ namespace }) => namespace) : namespaceOf(route),
  );
  return { names, workloads, ports, gatewayNamespaces: [...new Set(homes)], isScraped };
}

/** A container beside the server is harmless, unless requests pass through it. */
function warnOfProxies(workload: Workload, ports: readonly unknown[], view: ClusterView): void {
  const { pod } = workload;
  const line = serverLineOf(pod, view);
  const sidecars = containersOf(pod).filter((each) => each !== line.container && textAt(each, 'image'));
  const listening = portOf(line);
  const inFront = ports.flatMap((each) => {
    const { number, container } = portAt(pod, each);
    if (each === undefined || String(number) === listening) return [];
    return sidecars.includes(container) ? [container] : listening ? sidecars : [];
  });
  const ofMesh = sidecars.filter((each) => MESH_PROXY.test(textAt(each, 'name') ?? ''));
  for (const proxy of new Set([...inFront, ...ofMesh])) {
    const settings = ['command', 'args', 'env'].map((key) => valueAt(proxy, key));
    const what = `the container ${textAt(proxy, 'name')}`;
    (fieldOf(proxy) ?? fieldOf(workload.owner))?.warn(
      'not-modelled',
      `of ${titleOf(workload)}, a run does not model ${what}: requests pass through it, and the run's go straight to the server`,
      `${what} ${digestOf(JSON.stringify([settings, filesMounted(pod, proxy, view)]))}`,
    );
  }
}

/** Pods of a kind that is not read, such as a DaemonSet's, would take their share too. */
function warnOfOtherMembers(path: ReadonlySet<KubeObject>, unread: readonly KubeObject[]): void {
  const labelsOf = (object: KubeObject) =>
    valueAt(object.kind === 'Pod' ? object : valueAt(object.spec, 'template'), 'metadata', 'labels');
  const lasting = unread.filter(({ metadata }) => !metadata.annotations?.['helm.sh/hook']);
  const makers = new LabelIndex(lasting, labelsOf);
  for (const service of [...path].filter(({ kind }) => kind === 'Service' || kind === POOL_KIND)) {
    for (const other of makers.behind(service)) {
      if (namespaceOf(service) !== (other.metadata.namespace ?? namespaceOf(service))) continue;
      const message = `the ${service.kind} ${service.metadata.name} also selects the pods of ${other.kind} ${other.metadata.name}, which a run does not read`;
      fieldOf(other)?.warn('not-modelled', message, `behind ${service.kind} ${service.metadata.name}`);
    }
  }
}

function warn(field: Field, why: string | undefined): void {
  const subject = `${describePath(field.path)} of ${field.origin.owner}`;
  field.warn('not-modelled', `${subject} is not modelled${why ? `: ${why}` : ''}`);
}

/** Warns of each field within this one that no reader took, and that the verdict does not call harmless. */
export function account(field: Field, verdict: Verdict): void {
  const { value } = field;
  if (verdict === true) return;
  if (Array.isArray(value)) for (const item of field.items()) account(item, verdict);
  else if (typeof verdict === 'function') {
    const judged = verdict(value);
    if (typeof judged === 'string') warn(field, judged);
    else account(field, judged);
  } else if (isObject(value)) {
    const read = new Set(keysReadOf(value));
    for (const key of field.keys()) {
      const [inner, known] = [field.at(key), Object.hasOwn(verdict, key) ? verdict[key] : undefined];
      if (!inner.isGiven) continue;
      if (known || read.has(key)) account(inner, known ?? {});
      else {
        const meant = nearest(key, [...Object.keys(verdict), ...[...read].filter((each) => typeof each === 'string')]);
        warn(inner, meant && `did you mean ${meant}?`);
      }
    }
  }
}

/**
 * To be called once every reader is done. In each object that can reach the traffic, a field was read, or is known to
 * be harmless, or is named in a warning. So a field that nobody has heard of cannot pass unseen. Other objects get a note.
 */
export function accountForFields(objects: readonly Field[], simulated: Simulated, view: ClusterView): void {
  const onPath = onThePath(simulated, view);
  const path = trafficPathOf(simulated, onPath, view);
  // What a controller has made for another object is judged by that one.
  const unread = objects
    .map(({ value }) => value as KubeObject)
    .filter((object) => !valueAt(object.metadata, 'ownerReferences'))
    .filter((object) => !onPath.has(object) && !READ_KINDS.includes(object.kind));
  const named = unread.filter(({ metadata }) => isObject(metadata));
  const targets = targetsOnPath(named, path, view);
  warnOfOtherMembers(onPath, named);
  for (const workload of path.workloads) warnOfProxies(workload, path.ports.get(workload) ?? [], view);
  for (const field of objects) {
    const object = field.value as KubeObject;
    const target = targets.get(object);
    if (target && !KNOWN_KINDS.has(object.kind)) {
      const message = `the ${object.kind} ${object.metadata.name} of ${target} is not modelled: the run goes on without it`;
      field.at('spec').warn('not-modelled', message);
    } else if (target || onPath.has(object)) account(field, verdictsOn(object.kind));
  }
  const unused = unread
    .filter((object) => !targets.has(object) && !KNOWN_KINDS.has(object.kind))
    .flatMap((object) => fieldOf(object) ?? []);
  for (const [file, fields] of groupBy(unused, ({ origin }) => origin.file)) {
    const kinds = listOf([...new Set(fields.map((field) => field.at('kind').text ?? ''))], 'and');
    const message = `ignored ${kinds} in ${file}: a run does not use such objects`;
    fields[0].origin.findings.note('info', 'kinds-passed-over', message);
  }
}
