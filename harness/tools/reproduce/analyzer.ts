import { stringify } from 'yaml';
import { specOf } from '../../../analyzer/controller/claims.ts';
import {
  ANALYZER_API_VERSION,
  ANALYZER_KIND,
  type AnalyzerSpec,
  dataSourcesOf,
  type MetricsSource,
} from '../../../analyzer/spec.ts';
import { SCOPE_ANNOTATION, type Scope } from '../../../platform/annotations/weights.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { parseDuration } from '../../../platform/duration.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { type JsonObject, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { ROUTE_GROUPS, routeId } from '../../../platform/routes.ts';
import { listOf } from '../../../platform/wording.ts';
import type { ClusterView } from '../../input/cluster/view.ts';
import { OWN_DATA_SOURCE } from '../../input/scenario/data-sources.ts';
import {
  assumed,
  type Draft,
  type DraftRoute,
  labelOf,
  NameBook,
  type ReproduceOptions,
  type Sections,
} from './draft.ts';

const DEFAULT_SCHEDULE = '10s';

export interface DumpedAnalyzer {
  readonly object: KubeObject;
  readonly spec: AnalyzerSpec;
}

export interface DraftAnalyzer {
  readonly spec: JsonObject & { readonly schedule: string };
  readonly notes: readonly string[];
  /** Those of the notes that tell what is left out. */
  readonly omissions: readonly string[];
  /** By name. */
  readonly files: ReadonlyMap<string, string>;
}

/** The valid analyzers that name the routes, oldest first. `dumped` is the oldest. */
export function findAnalyzer({ routes }: Draft, view: ClusterView) {
  const names = new Set(routes.flatMap(({ rules }) => rules.flatMap(({ inspected }) => inspected.analyzers)));
  const seniority = (object: KubeObject) => `${object.metadata.creationTimestamp} ${qualifiedName(object)}`;
  const named = view
    .list(ANALYZER_KIND)
    .filter((object) => names.has(qualifiedName(object)))
    .sort((a, b) => (seniority(a) < seniority(b) ? -1 : 1))
    .map((object) => ({ object, spec: specOf(object) }));
  const valid = named.filter((found): found is DumpedAnalyzer => typeof found.spec === 'object');
  const notes = named.flatMap(({ object, spec }) =>
    typeof spec === 'string' ? `The analyzer ${qualifiedName(object)} is left out, since it is invalid: ${spec}.` : [],
  );
  return { dumped: valid[0], valid, notes, scripts: named.flatMap(({ object }) => scriptOf(object, view) ?? []) };
}

function scriptOf(analyzer: KubeObject, view: ClusterView) {
  const reference = valueAt(analyzer, 'spec', 'script', 'custom', 'configMapRef');
  const [name, key] = [textAt(reference, 'name'), textAt(reference, 'key')];
  if (textAt(analyzer, 'spec', 'script', 'type') !== 'custom' || name === undefined || key === undefined) return;
  const text = textAt(view.get('ConfigMap', namespaceOf(analyzer), name), 'data', key);
  return text === undefined ? undefined : { analyzer, text };
}

const claims = ({ spec }: DumpedAnalyzer, { dumped }: DraftRoute) =>
  dumped !== undefined && spec.applications.some((application) => routeId(application) === routeId(dumped));

const applicationOf = ({ kind, name, namespace }: DraftRoute) => ({
  kind,
  group: ROUTE_GROUPS[kind][0],
  name,
  namespace,
});

/** It names no endpoint or credential of the dump, and no script unless that is allowed. */
function draftAnalyzer(
  { dumped, notes: others, scripts }: ReturnType<typeof findAnalyzer>,
  { routes }: Draft,
  source: MetricsSource,
  { allowsScript, stem }: ReproduceOptions,
): DraftAnalyzer {
  const named = scripts.map((script, index) => ({
    ...script,
    file: `${stem}.script${index > 0 ? `-${index + 1}` : ''}.py`,
  }));
  const files = new Map(named.map(({ file, text }) => [file, text]));
  const standIn = { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: [source] } };
  if (!dumped) {
    const guess = assumed('a built-in analyzer. The dump has no valid one for these routes.');
    return {
      spec: { schedule: DEFAULT_SCHEDULE, script: standIn },
      notes: [...others, guess],
      omissions: others,
      files,
    };
  }

  const { object, spec } = dumped;
  const { type, builtin, custom, dynamicCapacityReduction } = spec.script;
  const file = named.find(({ analyzer }) => analyzer === object)?.file;
  const runsScript = allowsScript && file !== undefined;
  const parameters = custom?.parameters.length ? { parameters: custom.parameters } : {};
  const script =
    type === 'builtin' ? { type, builtin } : runsScript ? { type, custom: { file, ...parameters } } : standIn;
  const dataSources = dataSourcesOf(spec).map(({ name, type }) => ({ name, type, endpoint: OWN_DATA_SOURCE.endpoint }));

  const weighed = routes.filter((route) => claims(dumped, route) || route.annotation !== undefined);
  const adopted = weighed.filter((route) => !claims(dumped, route)).map(({ label }) => label);
  const applications = weighed.map(applicationOf);

  const held = `The built-in script stands in for the dump's, which is in ${file}. Read that, and add --allow-script to run it.`;
  const omissions = [...others, ...(file !== undefined && !allowsScript ? [held] : [])];
  const notes = [
    `The spec of ${qualifiedName(object)}, less its endpoints and credentials. The formula is ours, not F5's.`,
    ...omissions,
    adopted.length > 0 && assumed(`the analyzer also weighs ${listOf(adopted, 'and')}.`),
    type === 'custom' && file === undefined && assumed("the built-in script. The dump lacks the analyzer's own."),
  ].filter((note) => typeof note === 'string');
  return {
    spec: {
      schedule: spec.schedule,
      ...(weighed.length < routes.length && { applications }),
      ...(runsScript && dataSources.length > 0 && { dataSources }),
      script: { ...script, ...(dynamicCapacityReduction.enabled && { dynamicCapacityReduction }) },
    },
    notes,
    omissions,
    files,
  };
}

/**
 * A scenario's `analyzer` is one spec with one scope. Where the routes need more, they go in a file of manifests.
 * As in a cluster, a route belongs to the oldest analyzer that names it.
 */
export function draftAnalyzers(
  found: ReturnType<typeof findAnalyzer>,
  draft: Draft,
  ownScopeOf: (route: DraftRoute) => Scope | undefined,
  source: MetricsSource,
  options: ReproduceOptions,
): Omit<DraftAnalyzer, 'spec' | 'notes'> & { readonly periodMs: number; readonly sections: Sections } {
  const ownerOf = (route: DraftRoute) => found.valid.find((analyzer) => claims(analyzer, route));
  const weighed = draft.routes.filter((route) => ownerOf(route) || route.annotation !== undefined);
  const keyOf = (route: DraftRoute) =>
    `${found.valid.indexOf((ownerOf(route) ?? found.dumped) as DumpedAnalyzer)} ${ownScopeOf(route)}`;
  const groups = [...groupBy(weighed, keyOf).values()];
  const periodOf = ({ spec }: DraftAnalyzer) => parseDuration(spec.schedule) as number;
  if (groups.length < 2) {
    const one = draftAnalyzer(found, draft, source, options);
    return { ...one, periodMs: periodOf(one), sections: { analyzer: { value: one.spec, notes: one.notes } } };
  }

  const names = new NameBook();
  const drafts = groups.map((routes) => {
    const [first] = routes;
    const dumped = ownerOf(first) ?? found.dumped;
    const one = draftAnalyzer({ ...found, dumped }, { ...draft, routes }, source, options);
    const metadata = {
      name: names.claim(labelOf(dumped?.object.metadata.name ?? '', 'analyzer')),
      namespace: first.namespace,
    };
    const file = textAt(one.spec, 'script', 'custom', 'file');
    const custom = file && { script: { custom: { file: null, configMapRef: { name: metadata.name, key: file } } } };
    const spec = mergePatch(
      { dataSources: [OWN_DATA_SOURCE], ...one.spec, applications: routes.map(applicationOf) },
      custom || {},
    );
    const annotations = ownScopeOf(first) && { [SCOPE_ANNOTATION]: ownScopeOf(first) };
    const objects = [
      { apiVersion: ANALYZER_API_VERSION, kind: ANALYZER_KIND, metadata: { ...metadata, annotations }, spec },
      ...(file ? [{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { [file]: one.files.get(file) } }] : []),
    ];
    return { ...one, objects };
  });
  const file = `${options.stem}.analyzers.yaml`;
  const text = drafts
    .flatMap(({ objects }) => objects.map((object) => stringify(object, { aliasDuplicateObjects: false })))
    .join('---\n');
  return {
    files: new Map([...drafts.flatMap(({ files }) => [...files]), [file, text]]),
    omissions: [...new Set(drafts.flatMap(({ omissions }) => omissions))],
    periodMs: Math.min(...drafts.map(periodOf)),
    sections: { manifests: { value: [file], notes: [...new Set(drafts.flatMap(({ notes }) => notes))] } },
  };
}
