import * as z from 'zod';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../../analyzer/spec.ts';
import { faultOfRegex } from '../../../../mocks/prometheus/promql/regex.ts';
import type { KubeObject } from '../../../../platform/cluster.ts';
import { objectId } from '../../../../platform/cluster.ts';
import { labelName, objectName } from '../../../../platform/fields.ts';
import { isObject, mergePatch } from '../../../../platform/json.ts';
import { refusal } from '../../../../platform/problems.ts';
import { backendRefsByRule, isRouteKind, ROUTE_GROUPS } from '../../../../platform/routes.ts';
import { readTextFile } from '../../../../platform/text-file.ts';
import { listOf, nearest, shown } from '../../../../platform/wording.ts';
import { LIMITS } from '../../../model/limits.ts';
import { verdictsOn } from '../../cluster/known-fields.ts';
import { operate } from '../../cluster/operators.ts';
import { REGEX } from '../../cluster/route-table.ts';
import { account, accountForFields, type Simulated } from '../../cluster/unread-fields.ts';
import { ClusterView } from '../../cluster/view.ts';
import { WORKLOAD_KINDS } from '../../cluster/workloads.ts';
import { type Field, unlocated } from '../../document/field.ts';
import { Findings } from '../../document/findings.ts';
import { exactlyOne, parse } from '../../document/parse.ts';
import {
  checkFilledLength,
  fillPlaceholders,
  hasPlaceholder,
  readTemplate,
  type Vars,
} from '../../document/placeholders.ts';
import { tracked } from '../../document/reads.ts';
import { CHART, type ManifestSource, OVERLAY, pathOfSource, render } from './render.ts';

export const declaredWeight = z.int().min(0).max(LIMITS.weight);

const unchecked = z.unknown().optional();

const backendRef = z.strictObject({
  name: objectName,
  namespace: labelName.optional(),
  group: z.string().optional(),
  kind: z.string().optional(),
  port: z.int().min(1).max(65_535).optional(),
  weight: declaredWeight.optional(),
  filters: unchecked,
});

const backendRefs = z.array(backendRef).optional();

const A_TIMEOUT = 'expected a Gateway API duration, such as 500ms, 30s or 1m30s';
const timeout = z
  .string(A_TIMEOUT)
  .regex(/^(\d{1,5}(h|m|s|ms)){1,4}$/, A_TIMEOUT)
  .nullish();
export const timeouts = z
  .strictObject({
    request: timeout.describe('For the whole request.'),
    backendRequest: timeout.describe('For each attempt on a pod. The ingress makes one.'),
  })
  .nullish();

/** A regular expression is read as RE2, as most Gateways do. */
const matched = z.object({ type: unchecked, value: unchecked }).superRefine(({ type, value }, context) => {
  const message = type === REGEX && faultOfRegex(String(value));
  if (message) context.addIssue({ code: 'custom', path: ['value'], message });
});
const matches = z
  .array(
    z.object({ path: matched.nullish(), headers: z.array(matched).nullish(), queryParams: z.array(matched).nullish() }),
  )
  .nullish();

/** The parts of a route's `spec` that decide where traffic goes. The rest is the cluster's to judge. */
const routeSpec = {
  HTTPRoute: z.object({ rules: z.array(z.object({ backendRefs, timeouts, matches })).optional() }),
  L4Route: z.object({
    protocol: z.enum(['TCP', 'UDP']).optional(),
    rules: z.array(z.object({ backendRefs })),
  }),
};

/** An object for the cluster, and where the user wrote it. */
export interface Manifest {
  readonly object: KubeObject;
  readonly field: Field;
  /** Whether it was spelt out from an item of `routes`, and so will never meet a real cluster. */
  readonly isShortForm?: true;
}

export interface Manifests {
  readonly kept: readonly Manifest[];
  /** Objects of the kinds that no run puts in its cluster. */
  readonly others?: readonly Field[];
  /** False when something could not be read, so that a name which seems to be missing may not be. */
  readonly isComplete: boolean;
}

export const UNREADABLE: Manifests = { kept: [], isComplete: false };

const texts = z.record(z.string(), z.string()).nullish();
const typed = z.object({ apiVersion: z.string(), kind: z.string() });
const metadata = z.object({ name: objectName, namespace: labelName.nullish(), labels: texts, annotations: texts });

const inGroups = (groups: readonly string[]) => ({
  accepts: (apiVersion: string) => groups.some((group) => apiVersion.startsWith(`${group}/`)),
  expected: `the group ${listOf(groups)}`,
});
const exactly = (expected: string) => ({ accepts: (apiVersion: string) => apiVersion === expected, expected });

const KEPT_KINDS = new Map([
  ['HTTPRoute', { ...inGroups(ROUTE_GROUPS.HTTPRoute), body: z.object({ spec: routeSpec.HTTPRoute }) }],
  ['L4Route', { ...inGroups(ROUTE_GROUPS.L4Route), body: z.object({ spec: routeSpec.L4Route }) }],
  // Its spec is checked later, once the scenario's patch is on it.
  [ANALYZER_KIND, { ...exactly(ANALYZER_API_VERSION), body: z.object({}) }],
  ['ConfigMap', { ...exactly('v1'), body: z.object({ data: texts }) }],
  ['CNEInstance', { ...inGroups(['k8s.f5.com']), body: z.object({}) }],
]);

/** Such as `HTTPRoute default/chat`. */

export const routesAmong = (kept: readonly Manifest[]) => kept.filter(({ object }) => isRouteKind(object.kind));

const fieldsOf = ({ kept, others = [] }: Manifests) => [...kept.map(({ field }) => field), ...others];

/** Those that the user wrote as Kubernetes objects. */
export const writtenFieldsOf = (manifests: Manifests) =>
  fieldsOf({ ...manifests, kept: manifests.kept.filter(({ isShortForm }) => !isShortForm) });

function objectsIn(field: Field): Field[] {
  if (Array.isArray(field.value)) return field.items().flatMap(objectsIn);
  const isList = field.at('kind').text?.endsWith('List') && Array.isArray(field.at('items').value);
  return isList ? objectsIn(field.at('items')) : [field];
}

function readObject(written: Field): Manifests {
  if (!isObject(written.value)) {
    written.report('expected a Kubernetes object, with apiVersion, kind and metadata');
    return UNREADABLE;
  }
  const type = parse(written, typed);
  if (!type) return UNREADABLE;
  const [name, namespace] = ['name', 'namespace'].map((key) => written.at('metadata', key).text);
  const field = tracked(written, `${type.kind} ${namespace ? `${namespace}/` : ''}${name}`);
  const rules = KEPT_KINDS.get(type.kind);
  if (!rules) {
    const workload = Object.keys(WORKLOAD_KINDS).find((kind) => kind.toLowerCase() === type.kind.toLowerCase());
    const head = workload && z.object({ kind: z.literal(workload), metadata: z.object({ name: z.string() }) });
    if (head && !parse(written, head)) return UNREADABLE;
    const meant = nearest(type.kind, [...KEPT_KINDS.keys()]);
    // TCPRoute and its kin are close in spelling, but real.
    const isSlip = meant !== undefined && !/^(TCP|UDP|TLS|GRPC)Route$/.test(type.kind);
    const doubt = `ignored the kind ${shown(type.kind)} in ${field.origin.file}; did you mean ${shown(meant)}?`;
    if (isSlip) field.note('kind-misspelt', doubt, 'warning');
    return { kept: [], others: [field], isComplete: true };
  }
  if (!rules.accepts(type.apiVersion)) {
    field.at('apiVersion').report(`${type.kind} goes with ${rules.expected}, not ${shown(type.apiVersion)}`);
  }
  parse(field, rules.body);
  parse(field.at('metadata'), metadata);
  if (name === undefined || hasPlaceholder(name + namespace)) return UNREADABLE;
  const placed = mergePatch(written.at('metadata').value, { namespace: namespace ?? 'default' });
  const object = { ...written.value, metadata: placed } as KubeObject;
  return { kept: [{ object, field }], isComplete: true };
}

/**
 * With the objects that operators would make, such as the HTTPRoute of a KServe service. Such a route needs pods that a
 * run can simulate, so it is added only if a load or an analyzer `asked` for it. Where there is no load yet, it is
 * added unless another route leads to its pods.
 */
export function withMadeObjects(manifests: Manifests, asked?: ReadonlySet<string | undefined>): Manifests {
  const { kept, others = [] } = manifests;
  const operated = operate(fieldsOf(manifests));
  const backendsOf = ({ object }: Manifest) =>
    isRouteKind(object.kind) ? backendRefsByRule(object).flatMap((refs) => refs.map(({ name }) => name)) : [];
  const routed = new Set(kept.flatMap(backendsOf));
  const added = [...operated.values()].map(({ made }) => {
    const parts = joinManifests(made.map(readObject));
    const isReached = made.some((each) => routed.has(each.at('metadata', 'name').text ?? ''));
    const isWanted = (route: Manifest) =>
      asked ? asked.has(route.object.metadata.name) : !isReached && !backendsOf(route).some((name) => routed.has(name));
    return { ...parts, kept: parts.kept.filter(isWanted) };
  });
  const resources = others.map((each) => operated.get(each)?.resource ?? each);
  return joinManifests([{ ...manifests, others: resources }, ...added]);
}

/** The objects as readers ask for them. What they read is recorded. */
export function viewOf(manifests: Manifests): ClusterView {
  const named = fieldsOf(manifests).filter((field) => field.at('metadata', 'name').text);
  return new ClusterView({ objects: named.map(({ value }) => ({ object: value as KubeObject, place: { file: '' } })) });
}

/** Names what the readers left unread, in the objects that can reach the traffic. */
export function accountFor(manifests: Manifests, view: ClusterView, read: Omit<Simulated, 'routes'>): void {
  const kept = routesAmong(manifests.kept);
  const routes = kept.map(({ field }) => field.value as KubeObject);
  accountForFields(writtenFieldsOf({ ...manifests, kept }), { ...read, routes }, view);
}

/** The subjects of the warnings that a run would give for the fields of a route or a Service, such as one of a dump. */
export function unmodelledFieldsOf(object: KubeObject): string[] {
  const findings = new Findings('');
  for (const field of fieldsOf(readObject(unlocated(object, findings)))) account(field, verdictsOn(object.kind));
  return findings.notes.flatMap(({ subject }) => subject ?? []);
}

export function joinManifests(parts: readonly Manifests[]): Manifests {
  return {
    kept: parts.flatMap(({ kept }) => kept),
    others: parts.flatMap(({ others = [] }) => others),
    isComplete: parts.every(({ isComplete }) => isComplete),
  };
}

/** Throws `InputError` when the file cannot be read, or the overlay or chart rendered, at all. */
export function readManifests(source: ManifestSource, vars: Vars, findings: Findings): Manifests {
  const isFile = typeof source === 'string';
  const documents = isFile
    ? readTemplate(readTextFile(source, LIMITS.fileBytes), source, findings)
    : render(source, findings);
  const file = pathOfSource(source);
  if (documents.length === 0) throw refusal(file, isFile ? 'is empty' : 'renders no object');
  checkFilledLength(file, documents, vars);
  return joinManifests(documents.flatMap((document) => objectsIn(fillPlaceholders(document, vars))).map(readObject));
}

/** The manifests in the file that a field of the scenario names. */
export function readNamedManifests(field: Field, vars: Vars): Manifests {
  if (parse(field, z.string().min(1)) === undefined) return UNREADABLE;
  return field.readFile((path) => readManifests(path, vars, field.origin.findings)) ?? UNREADABLE;
}

/** An item of `manifests`: a file, an overlay or a chart. */
export function readManifestsItem(item: Field, vars: Vars): Manifests {
  if (!isObject(item.value)) return readNamedManifests(item, vars);
  const read = (key: string, sourceAt: (path: string) => ManifestSource) =>
    item.at(key).readFile((path) => readManifests(sourceAt(path), vars, item.origin.findings));
  const key = exactlyOne(item, { failed: () => false }, ['kustomize', 'helm']);
  if (key === 'kustomize') return (parse(item, OVERLAY) && read(key, (kustomize) => ({ kustomize }))) ?? UNREADABLE;
  const chart = key && parse(item, CHART);
  const values = chart?.values?.map((_, at) => item.at('values', at).readFile((path) => path)) ?? [];
  if (!chart || !values.every((path) => path !== undefined)) return UNREADABLE;
  return read('helm', (helm) => ({ ...chart, helm, values })) ?? UNREADABLE;
}

/** Reports and drops each object that has the kind and name of an earlier one. */
export function withoutDuplicates({ kept, others, isComplete }: Manifests): Manifests {
  const firsts = new Map<string, Manifest>();
  for (const manifest of kept) {
    const id = objectId(manifest.object);
    const first = firsts.get(id)?.field;
    if (first) manifest.field.at('metadata', 'name').report(`${id} is already defined at ${first.where()}`);
    else firsts.set(id, manifest);
  }
  return { kept: [...firsts.values()], others, isComplete };
}
