import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { isObject, listAt, textAt, valueAt } from '../../../platform/json.ts';
import { backendRefsByRule } from '../../../platform/routes.ts';
import { listOf, nearest } from '../../../platform/wording.ts';
import { describePath, type Field } from '../document/field.ts';
import { fieldOf, keysReadOf } from '../document/reads.ts';
import { isKnownKind, type Verdict, verdictsOn } from './known-fields.ts';
import { isEmptySelector, LabelIndex } from './labels.ts';
import { MONITOR_KINDS } from './monitors.ts';
import { nimCacheOf } from './pod-facts.ts';
import type { ClusterView } from './view.ts';
import { WORKLOAD_KINDS, type Workload } from './workloads.ts';

/** What a run has taken from the manifests. */
export interface Simulated {
  readonly routes: readonly KubeObject[];
  readonly workloads: readonly Workload[];
  /** Such as autoscalers and monitors. */
  readonly others: readonly KubeObject[];
}

const REFERENCES = ['targetRef', 'targetRefs', 'poolRef', 'workloadRef', 'serviceRef'];
const POD_SELECTORS = ['selector', 'podSelector', 'workloadSelector', 'endpointSelector'];
/** Their own readers say which of these count. A selector of theirs only finds or makes pods. */
const READ_KINDS = [
  'Service',
  'InferencePool',
  'HorizontalPodAutoscaler',
  'ScaledObject',
  ...MONITOR_KINDS,
  ...Object.keys(WORKLOAD_KINDS),
];

/** The objects on the way from a Gateway to the pods. */
function onThePath({ routes, workloads, others }: Simulated, view: ClusterView): Set<KubeObject> {
  const ahead = routes.flatMap((route) => [
    ...listAt(route, 'spec', 'parentRefs').map((ref) =>
      view.get(textAt(ref, 'kind') ?? 'Gateway', textAt(ref, 'namespace') ?? namespaceOf(route), textAt(ref, 'name')),
    ),
    ...backendRefsByRule(route)
      .flat()
      .map(({ namespace, name }) => view.frontOf(namespace, name)),
  ]);
  return new Set([
    ...routes,
    ...ahead.filter((each) => each !== undefined),
    ...workloads.flatMap(({ owner, pod }) => [owner, nimCacheOf(pod, view) ?? owner]),
    ...others,
  ]);
}

/** Gives a function that says, of an object, which part of the path it targets, selects or adds pods to. */
function aimsAtPath({ routes, workloads }: Simulated, path: ReadonlySet<KubeObject>) {
  // The manifests may leave out a Gateway or a Service that their routes name.
  const names = new Set([
    ...[...path].map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    ...routes.flatMap((route) => [
      ...listAt(route, 'spec', 'parentRefs').map((ref) => `${textAt(ref, 'kind') ?? 'Gateway'} ${textAt(ref, 'name')}`),
      ...backendRefsByRule(route)
        .flat()
        .map(({ name, isPool }) => `${isPool ? 'InferencePool' : 'Service'} ${name}`),
    ]),
  ]);
  const kinds = new Set([...names].map((name) => name.split(' ')[0]));
  const pods = new LabelIndex(workloads, ({ pod }) => pod.metadata.labels);
  return ({ spec, metadata }: KubeObject): string | undefined => {
    const referred = REFERENCES.flatMap((key) =>
      [valueAt(spec, key) ?? []]
        .flat()
        .map(
          (ref) => `${textAt(ref, 'kind') ?? (key === 'poolRef' ? 'InferencePool' : 'Service')} ${textAt(ref, 'name')}`,
        ),
    );
    const hosts = [valueAt(spec, 'host') ?? [], ...listAt(spec, 'hosts')]
      .flat()
      .map((host) => `Service ${String(host).split('.')[0]}`);
    const kind = listAt(spec, 'targetSelectors')
      .map((each) => textAt(each, 'kind'))
      .find((each) => kinds.has(each));
    const selected = POD_SELECTORS.map((key) => valueAt(spec, key))
      .flatMap((selector) => (isObject(selector) ? pods.select(valueAt(selector, 'labels') ?? selector) : []))
      .find(({ pod }) => namespaceOf(pod) === (metadata.namespace ?? namespaceOf(pod)));
    return (
      [...referred, ...hosts].find((name) => names.has(name)) ??
      (kind && `each ${kind} that it selects`) ??
      (selected && `the pods of ${selected.name}`)
    );
  };
}

/** Pods of a kind that is not read, such as a DaemonSet's, would take their share too. */
function warnOfOtherMembers(path: ReadonlySet<KubeObject>, strangers: readonly KubeObject[]): void {
  const labelsOf = (object: KubeObject) =>
    valueAt(object.kind === 'Pod' ? object : valueAt(object.spec, 'template'), 'metadata', 'labels');
  const makers = new LabelIndex(
    strangers.filter((each) => isObject(each.metadata) && !valueAt(each.metadata, 'ownerReferences')),
    labelsOf,
  );
  for (const service of [...path].filter(({ kind }) => kind === 'Service')) {
    const selector = valueAt(service.spec, 'selector');
    for (const other of isEmptySelector(selector) ? [] : makers.select(selector)) {
      if (namespaceOf(service) !== (other.metadata.namespace ?? namespaceOf(service))) continue;
      const message = `the Service ${service.metadata.name} also selects the pods of ${other.kind} ${other.metadata.name}, which a run does not read`;
      fieldOf(other)?.warn('not-modelled', message, `behind Service ${service.metadata.name}`);
    }
  }
}

function warn(field: Field, why: string | undefined): void {
  field.warn(
    'not-modelled',
    `${describePath(field.path)} of ${field.origin.owner} is not modelled${why ? `: ${why}` : ''}`,
  );
}

function account(field: Field, verdict: Verdict): void {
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
  const path = onThePath(simulated, view);
  const aimOf = aimsAtPath(simulated, path);
  const all = objects.map(({ value }) => value as KubeObject);
  const strangers = all.filter((object) => !path.has(object) && !READ_KINDS.includes(object.kind));
  const aims = new Map(strangers.map((object) => [object, isObject(object.metadata) ? aimOf(object) : undefined]));
  warnOfOtherMembers(path, strangers);
  for (const field of objects) {
    const object = field.value as KubeObject;
    const aim = aims.get(object);
    if (aim && !isKnownKind(object.kind))
      field
        .at('spec')
        .warn(
          'not-modelled',
          `the ${object.kind} ${object.metadata.name} of ${aim} is not modelled: the run goes on without it`,
        );
    else if (aim || path.has(object)) account(field, verdictsOn(object.kind));
  }
  const unused = strangers
    .filter((object) => !aims.get(object) && !isKnownKind(object.kind))
    .flatMap((object) => fieldOf(object) ?? []);
  for (const [file, fields] of groupBy(unused, ({ origin }) => origin.file)) {
    const kinds = listOf([...new Set(fields.map((field) => field.at('kind').text ?? ''))], 'and');
    fields[0].origin.findings.note(
      'info',
      'kinds-passed-over',
      `ignored ${kinds} in ${file}: a run does not use such objects`,
    );
  }
}
