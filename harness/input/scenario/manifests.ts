import * as z from 'zod';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { type KubeObject, qualifiedName } from '../../../platform/cluster.ts';
import { labelName, objectName } from '../../../platform/fields.ts';
import { isObject, mergePatch } from '../../../platform/json.ts';
import { InputError } from '../../../platform/problems.ts';
import { PICKER_KIND, POOL_KIND, ROUTE_GROUPS } from '../../../platform/routes.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { listOf, nearest, shown } from '../../../platform/wording.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Field } from '../document/field.ts';
import type { Findings } from '../document/findings.ts';
import { parse } from '../document/parse.ts';
import {
  checkFilledLength,
  fillPlaceholders,
  hasPlaceholder,
  readTemplate,
  type Vars,
} from '../document/placeholders.ts';
import { WORKLOAD_KINDS } from '../workloads/workloads.ts';
import { isAutoscaler } from './autoscaler-manifests.ts';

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

/** The parts of a route's `spec` that decide where traffic goes. The rest is the cluster's to judge. */
const routeSpec = {
  HTTPRoute: z.looseObject({ rules: z.array(z.looseObject({ backendRefs, timeouts })).optional() }),
  L4Route: z.looseObject({
    protocol: z.enum(['TCP', 'UDP']).optional(),
    rules: z.array(z.looseObject({ backendRefs })),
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
const typed = z.looseObject({ apiVersion: z.string(), kind: z.string() });
const metadata = z.looseObject({ name: objectName, namespace: labelName.nullish(), labels: texts, annotations: texts });

const inGroups = (groups: readonly string[]) => ({
  accepts: (apiVersion: string) => groups.some((group) => apiVersion.startsWith(`${group}/`)),
  expected: `the group ${listOf(groups)}`,
});
const exactly = (expected: string) => ({ accepts: (apiVersion: string) => apiVersion === expected, expected });

const KEPT_KINDS = new Map([
  ['HTTPRoute', { ...inGroups(ROUTE_GROUPS.HTTPRoute), body: z.looseObject({ spec: routeSpec.HTTPRoute }) }],
  ['L4Route', { ...inGroups(ROUTE_GROUPS.L4Route), body: z.looseObject({ spec: routeSpec.L4Route }) }],
  // Its spec is checked later, once the scenario's patch is on it.
  [ANALYZER_KIND, { ...exactly(ANALYZER_API_VERSION), body: z.looseObject({}) }],
  ['ConfigMap', { ...exactly('v1'), body: z.looseObject({ data: texts }) }],
  ['CNEInstance', { ...inGroups(['k8s.f5.com']), body: z.looseObject({}) }],
]);

/** They tell of the pods, and stay out of the run's cluster. */
const READ_KINDS = [...Object.keys(WORKLOAD_KINDS), 'Service', POOL_KIND, PICKER_KIND];

export const manifestId = ({ object }: Manifest) => `${object.kind} ${qualifiedName(object)}`;

export function objectsIn(field: Field): Field[] {
  if (Array.isArray(field.value)) return field.items().flatMap(objectsIn);
  const isList = field.at('kind').text?.endsWith('List') && Array.isArray(field.at('items').value);
  return isList ? objectsIn(field.at('items')) : [field];
}

function readObject(field: Field, ignored: Set<string>): Manifests {
  if (!isObject(field.value)) {
    field.report('expected a Kubernetes object, with apiVersion, kind and metadata');
    return UNREADABLE;
  }
  const type = parse(field, typed);
  if (!type) return UNREADABLE;
  const rules = KEPT_KINDS.get(type.kind);
  if (!rules) {
    const meant = nearest(type.kind, [...KEPT_KINDS.keys()]);
    // TCPRoute and its kin are close in spelling, but real.
    const isSlip = meant !== undefined && !/^(TCP|UDP|TLS|GRPC)Route$/.test(type.kind);
    const doubt = `ignored the kind ${shown(type.kind)} in ${field.origin.file}; did you mean ${shown(meant)}?`;
    if (isSlip) field.origin.findings.note('warning', 'kind-misspelt', doubt);
    else if (!isAutoscaler(field) && !READ_KINDS.includes(type.kind)) ignored.add(type.kind);
    return { kept: [], others: [field], isComplete: true };
  }
  if (!rules.accepts(type.apiVersion)) {
    field.at('apiVersion').report(`${type.kind} goes with ${rules.expected}, not ${shown(type.apiVersion)}`);
  }
  parse(field, rules.body);
  parse(field.at('metadata'), metadata);
  const name = field.at('metadata', 'name').text;
  const namespace = field.at('metadata', 'namespace').text ?? 'default';
  if (name === undefined || hasPlaceholder(name + namespace)) return UNREADABLE;
  const object = { ...field.value, metadata: mergePatch(field.at('metadata').value, { namespace }) } as KubeObject;
  return { kept: [{ object, field }], isComplete: true };
}

export function joinManifests(parts: readonly Manifests[]): Manifests {
  return {
    kept: parts.flatMap(({ kept }) => kept),
    others: parts.flatMap(({ others = [] }) => others),
    isComplete: parts.every(({ isComplete }) => isComplete),
  };
}

/** Throws `InputError` when the file cannot be read at all. */
export function readManifestFile(path: string, vars: Vars, findings: Findings): Manifests {
  const documents = readTemplate(readTextFile(path, LIMITS.fileBytes), path, findings);
  if (documents.length === 0) throw new InputError([{ file: path, message: 'is empty' }]);
  checkFilledLength(path, documents, vars);
  const ignored = new Set<string>();
  const objects = documents.flatMap((document) => objectsIn(fillPlaceholders(document, vars)));
  const manifests = joinManifests(objects.map((field) => readObject(field, ignored)));
  if (ignored.size > 0) {
    const kinds = listOf([...ignored], 'and');
    findings.note('info', 'kinds-passed-over', `ignored ${kinds} in ${path}: a run does not use such objects`);
  }
  return manifests;
}

/** The manifests in the file that a field of the scenario names. */
export function readNamedManifests(field: Field, vars: Vars): Manifests {
  if (parse(field, z.string().min(1)) === undefined) return UNREADABLE;
  return field.readFile((path) => readManifestFile(path, vars, field.origin.findings)) ?? UNREADABLE;
}

/** Reports and drops each object that has the kind and name of an earlier one. */
export function withoutDuplicates({ kept, others, isComplete }: Manifests): Manifests {
  const firsts = new Map<string, Manifest>();
  for (const manifest of kept) {
    const id = manifestId(manifest);
    const first = firsts.get(id)?.field.place();
    const where = [first?.file, first?.line].filter(Boolean).join(':');
    if (first) manifest.field.at('metadata', 'name').report(`${id} is already defined at ${where}`);
    else firsts.set(id, manifest);
  }
  return { kept: [...firsts.values()], others, isComplete };
}
