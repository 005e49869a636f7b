import { basename } from 'node:path';
import * as z from 'zod';
import type { AnnotationStyle } from '../../../analyzer/settings.ts';
import {
  ANALYZER_API_VERSION,
  ANALYZER_KIND,
  type AnalyzerSpec,
  analyzerSpec,
  type MetricsSource,
} from '../../../analyzer/spec.ts';
import { isReadBy } from '../../../mocks/exporters/servers/flavours.ts';
import { groupOf, type KubeObject, namespaceOf, objectId, qualifiedName } from '../../../platform/cluster.ts';
import { objectName } from '../../../platform/fields.ts';
import { isObject, type JsonObject, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { round, sum } from '../../../platform/numbers.ts';
import { isPicked, isRouteKind, routeId } from '../../../platform/routes.ts';
import { readTextFile } from '../../../platform/text-file.ts';
import { listOf, shown, unknownWord } from '../../../platform/wording.ts';
import { type BackendPlan, workloadsOfRule } from '../../model/scenario.ts';
import { Field, type KeyPath, type Part } from '../document/field.ts';
import { anyOf, mapOf, patchOn, schemaOf } from '../document/json-schema.ts';
import { parse } from '../document/parse.ts';
import { OWN_DATA_SOURCE, redirectMessage } from './data-sources.ts';
import type { Manifest, Manifests } from './manifests/manifests.ts';
import { routesAmong } from './manifests/manifests.ts';
import type { Routes } from './manifests/routes.ts';
import type { Names } from './subjects.ts';

const DEFAULT_NAME = 'analyzer';
const CONFIG_MAP_BYTES = 2 ** 20;

export interface KnownAnalyzer {
  readonly object: KubeObject;
  /** Undefined when it is invalid. */
  readonly spec: AnalyzerSpec | undefined;
  /** The spec as written. */
  readonly field: Field;
  /** Made from `script.custom.file`. */
  readonly configMap?: KubeObject;
}

export const isAnalyzer = ({ object }: Manifest) => object.kind === ANALYZER_KIND;

export function readAnalyzer({ object, field }: Manifest): KnownAnalyzer {
  return { object, spec: parse(field.at('spec'), analyzerSpec), field: field.at('spec') };
}

/** A problem at `script.type` is placed in the patch if that gives it or replaces `script`, and else in the manifest. */
function patched(base: Field, patch: Field): Field {
  const locate = (path: KeyPath, part: Part) => {
    const reach = (side: Field) =>
      path.findLastIndex((_, index) => side.at(...path.slice(0, index + 1)).value !== undefined);
    const isReplaced = path.some((_, index) => {
      const { value } = patch.at(...path.slice(0, index + 1));
      return value !== undefined && !isObject(value);
    });
    return (isReplaced || reach(patch) >= reach(base) ? patch : base).at(...path).place(part);
  };
  return new Field(mergePatch(base.value, patch.value), { ...patch.origin, locate });
}

function withDefaults(field: Field, { kept }: Manifests): Field {
  const routes = new Map(routesAmong(kept).map((route) => [objectId(route.object), route]));
  const applications = [...routes.values()].map(({ object }) => ({
    kind: object.kind,
    group: groupOf(object),
    name: object.metadata.name,
    namespace: namespaceOf(object),
  }));
  return field.holding({ applications, dataSources: [OWN_DATA_SOURCE], ...(field.value as JsonObject) });
}

/** Swaps `script.custom.file` for a reference to a ConfigMap that holds the file. */
function withScriptFile(field: Field, patch: Field, name: string, namespace: string) {
  const file = patch.at('script', 'custom', 'file');
  if (!file.isGiven) return { field };
  if (patch.has('script', 'custom', 'configMapRef')) {
    file.report('cannot go with configMapRef; give only one of them', 'key');
  }
  const path = parse(file, z.string().min(1));
  const text = path && file.readFile((found) => readTextFile(found, CONFIG_MAP_BYTES));
  const configMapRef = { name: `${name}-script`, key: basename(path ?? 'script').replace(/[^\w.-]/g, '_') };
  const metadata = { name: configMapRef.name, namespace };
  file.origin.findings.input.documents.push({ 'script.py': text });
  return {
    field: field.holding(mergePatch(field.value, { script: { custom: { file: null, configMapRef } } })),
    configMap: { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { [configMapRef.key]: text ?? '' } },
  };
}

function finish(base: KubeObject, written: Field, patch: Field, manifests: Manifests): KnownAnalyzer {
  const { field, configMap } = withScriptFile(written, patch, base.metadata.name, namespaceOf(base));
  const full = withDefaults(field, manifests);
  const hasDefaultApplications = !field.has('applications');
  if (hasDefaultApplications && manifests.isComplete && full.items('applications').length === 0) {
    patch.report('has no route to work on; add one, or remove the analyzer');
  }
  // What is wrong with a route is reported at the route, and not again at the application made from it.
  const schema = hasDefaultApplications
    ? analyzerSpec.extend({ applications: z.custom<AnalyzerSpec['applications']>() })
    : analyzerSpec;
  return { object: { ...base, spec: full.value }, spec: parse(full, schema), field, configMap };
}

/** The scenario's own analyzer lives beside its script's ConfigMap, or else beside its first route. */
function ownObject(spec: Field, { kept }: Manifests): KubeObject {
  const script = spec.at('script', 'custom', 'configMapRef', 'name').text;
  const neighbour =
    kept.find(({ object }) => object.kind === 'ConfigMap' && object.metadata.name === script) ?? routesAmong(kept)[0];
  const name = objectName.safeParse(spec.at('name').value).data ?? DEFAULT_NAME;
  const namespace = neighbour ? namespaceOf(neighbour.object) : 'default';
  return { apiVersion: ANALYZER_API_VERSION, kind: ANALYZER_KIND, metadata: { name, namespace } };
}

/** The analyzers that the run starts with. `all` adds to `initial` what events apply later. */
export function readAnalyzers(setting: Field, initial: Manifests, all: Manifests): KnownAnalyzer[] {
  const listed = initial.kept.filter(isAnalyzer);
  if (setting.value === 'none') return [];
  if (!isObject(setting.value)) {
    if (setting.isGiven) setting.report(`expected an F5BigAnalyzer spec or none, got ${shown(setting.value)}`);
    else if (!all.kept.some(isAnalyzer)) {
      const message = 'no analyzer runs, so routes keep their declared weights; add "analyzer" to have one';
      setting.note('no-analyzer', message);
    }
    return listed.map(readAnalyzer);
  }
  if (listed.length > 0) {
    return listed.map(({ object, field }) => finish(object, patched(field.at('spec'), setting), setting, all));
  }
  // It may be a patch on an analyzer that could not be read.
  if (!initial.isComplete && !(setting.has('schedule') && setting.has('script'))) return [];
  return [finish(ownObject(setting, all), setting.holding(mergePatch({}, setting.value)), setting, all)];
}

export function checkApplications({ field }: KnownAnalyzer, routes: Routes): void {
  if (!routes.isComplete) return;
  for (const application of field.items('applications')) {
    const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((key) => application.at(key).text);
    if (!kind || !isRouteKind(kind) || !namespace || !name || routes.get({ kind, namespace, name })) continue;
    const refs = routes.all.map(({ ref }) => ref);
    const namesakes = refs.filter((ref) => ref.name === name).map(routeId);
    const known = refs.map((ref) => ref.name);
    const misplaced = `there is no ${routeId({ kind, namespace, name })}; did you mean ${listOf(namesakes)}?`;
    application.at('name').report(namesakes.length > 0 ? misplaced : unknownWord('route', name, known));
  }
}

export function checkScript({ object, field, configMap }: KnownAnalyzer, { kept, isComplete }: Manifests): void {
  const ref = field.at('script', 'custom', 'configMapRef');
  const [name, key] = [ref.at('name').text, ref.at('key').text];
  if (field.at('script', 'type').value !== 'custom' || name === undefined) return;
  const namespace = namespaceOf(object);
  const objects = kept.map((manifest) => manifest.object);
  const local = objects.filter((found) => found.kind === 'ConfigMap' && namespaceOf(found) === namespace);
  const matches = local.filter(({ metadata }) => metadata.name === name);
  if (configMap) {
    if (matches.length > 0)
      field.at('script', 'custom', 'file').report(`needs the ConfigMap name ${name}, which is taken`);
  } else if (matches.length === 0) {
    const names = local.map(({ metadata }) => metadata.name);
    if (isComplete) ref.at('name').report(`in the namespace ${namespace}, ${unknownWord('ConfigMap', name, names)}`);
  } else if (key && !matches.some((found) => textAt(found, 'data', key) !== undefined)) {
    const keys = matches.flatMap((found) => Object.keys(valueAt(found, 'data') ?? {}));
    ref.at('key').report(`in the ConfigMap ${name}, ${unknownWord('key', key, keys)}`);
  }
}

/** Says which sources are pointed elsewhere. It leaves out their endpoints, which may hold credentials. */
export function noteRedirects({ object, field }: KnownAnalyzer): void {
  for (const source of field.items('dataSources')) {
    if (source.at('endpoint').value === OWN_DATA_SOURCE.endpoint) continue;
    const dataSource = { name: source.at('name').text ?? '', analyzer: object };
    field.origin.findings.note('info', 'data-source-redirected', redirectMessage(dataSource), { dataSource });
  }
}

export function analyzerShape(): z.ZodType {
  const { script } = analyzerSpec.shape;
  const file = z.string().min(1).describe('The script, relative to the scenario, in place of `configMapRef`.');
  const custom = script.shape.custom
    .unwrap()
    .extend({ file })
    .describe(script.shape.custom.description ?? '');
  const spec = analyzerSpec.extend({ script: mapOf({ ...script.shape, custom }, { description: script.description }) });
  const none = { const: 'none', description: 'No analyzer runs, so routes keep their declared weights.' };
  return z.unknown().meta(anyOf(none, patchOn(schemaOf(spec))));
}

export function noteUnusedAggressiveness({ object, field }: KnownAnalyzer): void {
  const reduction = field.at('script', 'dynamicCapacityReduction');
  if (!reduction.has('aggressiveness') || reduction.has('enabled')) return;
  const message = `F5BigAnalyzer ${qualifiedName(object)} sets dynamicCapacityReduction.aggressiveness, but enabled is unset, so capacity is never reduced`;
  field.note('reduction-not-enabled', message, 'warning');
}

/** The backends of one rule that the analyzer weighs. */
interface Pool {
  readonly name: string;
  readonly members: readonly { readonly backend: BackendPlan; readonly weight: number }[];
}

const sees = (source: MetricsSource, { dcgm, server }: BackendPlan) =>
  source === 'DCGM' ? dcgm : isReadBy(source, server);

function poolsOf(spec: AnalyzerSpec, { routes, backends }: Names): Pool[] {
  return spec.applications.flatMap((application) =>
    (routes.get(application)?.versions ?? []).flatMap((rules) =>
      rules.map((refs, rule) => ({
        name: `${rules.length > 1 ? `rule ${rule} of ` : ''}route ${application.name}`,
        members: isPicked(refs) ? [] : workloadsOfRule(refs, (name) => backends.plansNamed(name)),
      })),
    ),
  );
}

function checkTotal({ name, members }: Pool, { scope, total = Infinity }: AnnotationStyle, field: Field): void {
  const counts = members.map(({ backend }) => backend.pods);
  const pods = scope === 'route' ? sum(counts) : Math.max(0, ...counts);
  if (total < pods) field.report(`${total} is too small to give each of ${pods} pods on ${name} a weight of 1`);
}

function noteOverriddenWeights({ name, members }: Pool, field: Field): void {
  const serving = members.filter(({ backend }) => backend.pods > 0);
  if (new Set(serving.map(({ backend, weight }) => round(weight / backend.pods, 9))).size < 2) return;
  const declared = serving.map(({ backend, weight }) => `${backend.id} ${round(weight, 2)}`).join(', ');
  const message = `the declared weights of ${name} (${declared}) are only its starting split, which the analyzer overrides; to keep them, set annotation.scope and ingress.scope to backend`;
  field.note('declared-weights-overridden', message, 'warning');
}

function noteUnseenBackends({ members }: Pool, sources: readonly MetricsSource[], names: Names, field: Field): void {
  // A frontend is seen through its workers' own metrics, and not at all through DCGM.
  const seenFor = ({ backend }: Pool['members'][number]) =>
    backend.graph && sources.join() !== 'DCGM'
      ? names.backends.plans.filter(({ serves }) => serves?.frontend === backend.name)
      : backend;
  for (const backend of members.flatMap(seenFor)) {
    const blind = sources.filter((source) => !sees(source, backend));
    if (blind.length === 0) continue;
    const causes = blind.map((source) => (source === 'DCGM' ? 'has dcgm: false' : `runs ${backend.server}`));
    const message = `the analyzer gets no ${listOf(blind)} metrics from backend ${backend.name}, which ${listOf(causes, 'and')}`;
    const hint = backend.server === 'sglang' && blind.includes('vLLM') ? '; only the source NIM reads SGLang' : '';
    field.note('metrics-unseen', message + hint, 'warning');
  }
}

/** The ids of the workloads whose own pages an analyzer reads. A script is taken to read them all. */
export function workloadsReadBy(specs: readonly AnalyzerSpec[], names: Names): Set<string> {
  const members = specs
    .filter(({ script }) => script.type === 'custom' || script.builtin?.metricsSources.join() !== 'DCGM')
    .flatMap((spec) => poolsOf(spec, names).flatMap((pool) => pool.members.map(({ backend }) => backend)));
  const workers = members.flatMap(({ graph }) => Object.values(graph?.workers ?? {}).flat());
  return new Set([...members, ...workers.flatMap((name) => names.backends.plansNamed(name))].map(({ id }) => id));
}

/** Whether an analyzer and its way of writing weights suit the pods that it will weigh. */
export function checkFit(spec: AnalyzerSpec, style: AnnotationStyle, styleField: Field, names: Names): void {
  const { type, builtin } = spec.script;

  for (const pool of poolsOf(spec, names)) {
    checkTotal(pool, style, styleField.at('total'));
    if (style.scope === 'route') noteOverriddenWeights(pool, styleField);
    if (type === 'builtin' && builtin) noteUnseenBackends(pool, builtin.metricsSources, names, styleField);
  }
}
