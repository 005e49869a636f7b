import { parse as parsePath } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { analyzerAssumptions } from '../../../analyzer/settings.ts';
import { scheduleMsOf } from '../../../analyzer/spec.ts';
import { ownScopeOf } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { valueAt } from '../../../platform/json.ts';
import { worldAssumptions } from '../../model/assumptions.ts';
import { isRecorded, type Scenario } from '../../model/scenario.ts';
import { scrapeIntervalsMs } from '../../model/scrapes.ts';
import { MONITOR_KINDS } from '../cluster/monitors.ts';
import { OPERATORS } from '../cluster/operators.ts';
import type { ClusterView } from '../cluster/view.ts';
import { WORKLOAD_KINDS } from '../cluster/workloads.ts';
import type { Field } from '../document/field.ts';
import type { ParsedMap } from '../document/parse.ts';
import { parseMap } from '../document/parse.ts';
import { writtenOf } from '../document/reads.ts';
import { isFolder } from '../files.ts';
import {
  checkApplications,
  checkFit,
  checkScript,
  isAnalyzer,
  type KnownAnalyzer,
  noteRedirects,
  noteUnusedAggressiveness,
  readAnalyzer,
  readAnalyzers,
  workloadsReadBy,
} from './analyzers.ts';
import { attachAutoscalers, describeObject, isAutoscaler } from './backends/autoscaler-manifests.ts';
import { Backends, checkSeriesPods } from './backends/backends.ts';
import { attachScrapes, monitorsOf, readDcgmScrape, warnOfUnscraped } from './backends/scrapes.ts';
import { readSupplies } from './backends/start-up.ts';
import { warnOfOtherPrometheus } from './data-sources.ts';
import { checkRunSize, noteUnusedPrefixes, readLoad } from './load.ts';
import {
  accountFor,
  joinManifests,
  type Manifests,
  readManifestsItem,
  UNREADABLE,
  viewOf,
  withMadeObjects,
  withoutDuplicates,
  writtenFieldsOf,
} from './manifests/manifests.ts';
import { Routing } from './manifests/requests.ts';
import { Routes, warnOfEmptyBackends, warnOfRoutes } from './manifests/routes.ts';
import { readShortRoute } from './manifests/short-routes.ts';
import { readRecordedMetrics } from './recorded-metrics.ts';
import {
  addResizedPods,
  checkEventOnBackends,
  LateNames,
  type Placed,
  readEventStep,
  readExpectation,
  resolveEvent,
  withTemplates,
} from './steps.ts';
import { checkStart } from './subjects.ts';
import { TOP_LEVEL, UNUSED_ASSUMPTIONS } from './top-level.ts';
import { type Format, formatOf } from './version-1.ts';

const DEFAULT_PERIOD_MS = 10_000;

type TopLevel = ParsedMap<typeof TOP_LEVEL>;

function pick<Whole, Key extends keyof Whole>(whole: Whole, shape: Record<Key, unknown>): Pick<Whole, Key> {
  return Object.fromEntries(Object.keys(shape).map((key) => [key, whole[key as Key]])) as Pick<Whole, Key>;
}

const placed = <Step>(field: Field, step: Step | undefined): Placed<Step>[] => (step ? [{ field, step }] : []);

/** Scrapes and listeners are settled before a run begins. A new Gateway matters only to the routes that come with it. */
function isFixedChange(applied: Field, initial: ClusterView): boolean {
  const { kind, metadata } = applied.value as KubeObject;
  if (![...MONITOR_KINDS, 'Prometheus', 'Gateway'].includes(kind)) return false;
  const before = initial.get(kind, metadata?.namespace ?? 'default', metadata?.name);
  const partsOf = (object: unknown) => [valueAt(writtenOf(object), 'spec'), valueAt(object, 'metadata', 'labels')];
  return before ? !isDeepStrictEqual(partsOf(before), partsOf(applied.value)) : kind !== 'Gateway';
}

function warnOfApplied(object: Field, initial: ClusterView): void {
  const kind = object.at('kind').text ?? '';
  const warn = (why: string) =>
    object.warn('not-modelled', `${describeObject(object)} comes with an event, ${why}`, 'applied by an event');
  if (isAutoscaler(object)) warn('and only the autoscalers that a run begins with are modelled');
  else if (Object.hasOwn(WORKLOAD_KINDS, kind) || OPERATORS.has(kind))
    warn('which changes no pod; use a rollout or a scale event');
  else if (isFixedChange(object, initial)) warn('and the run does not follow the change');
}

/** The names of the routes that a load or an analyzer is for. Undefined while a load could be for any. */
function routesAskedFor(root: Field, { kept }: Manifests, format: Format): Set<string | undefined> | undefined {
  if (!root.has('load') && format.followsWorkloads) return undefined;
  const specs = [root.at('analyzer'), ...kept.filter(isAnalyzer).map(({ field }) => field.at('spec'))];
  const loads = root.items('load');
  if (loads.some((load) => ['route', 'pod', 'backend'].every((key) => !load.has(key)))) return undefined;
  return new Set([
    ...loads.map((load) => load.at('route').text?.replace(/.*\//, '')),
    ...specs.flatMap((spec) => spec.items('applications')).map((each) => each.at('name').text),
  ]);
}

/** All that is in the cluster at some time: what it starts with, and what events add. */
function readObjects(root: Field, top: TopLevel, format: Format, givenVars: Readonly<Record<string, string>>) {
  const ownVars = root.keys('vars').map((name) => [name, String(root.at('vars', name).value)] as const);
  const vars = new Map([...ownVars, ...Object.entries(givenVars)]);
  for (const [name, value] of vars) root.origin.findings.input.vars.set(name, value);
  const parts = [
    ...root.items('manifests').map((field) => readManifestsItem(field, vars)),
    ...root.items('routes').map(readShortRoute),
    ...(top.failed('manifests') || top.failed('routes') ? [UNREADABLE] : []),
  ];
  const written = withoutDuplicates(joinManifests(parts));
  const initial = withMadeObjects(written, routesAskedFor(root, written, format));
  const steps = root.items('events').map((field) => readEventStep(field, vars));
  const applied = joinManifests(steps.flatMap(({ manifests }) => manifests ?? []));
  const all = joinManifests([initial, applied]);
  const view = viewOf(initial);
  const wholeView = applied.kept.length + (applied.others?.length ?? 0) > 0 ? viewOf(all) : view;
  return { written, initial, steps, applied, all, view, wholeView };
}
type Objects = ReturnType<typeof readObjects>;

/** The routes, and the pods behind them with their scrapes and autoscalers. */
function readPools(root: Field, { valid }: TopLevel, format: Format, objects: Objects) {
  const { initial, steps, applied, all, view, wholeView } = objects;
  const routes = new Routes(all);
  const causes = warnOfRoutes(all, wholeView);
  const isUnserved = (backend: string) => {
    const cause = causes.get(backend);
    if (cause) root.origin.findings.addCause(cause);
    return cause !== undefined;
  };
  const changes = steps.flatMap(({ manifests, times: { at = 0, until = Infinity } }) =>
    manifests ? { manifests: manifests.kept, fromMs: at, untilMs: until } : [],
  );
  const routing = new Routing([{ manifests: initial.kept, fromMs: 0, untilMs: Infinity }, ...changes], wholeView);
  const rules = { ...format, usualStartupMs: valid.assumptions?.startupTime };
  const backends = new Backends(root.at('backends'), routes, view, isUnserved, rules);
  const usualMs = root.has('assumptions', 'scrapeInterval') ? valid.assumptions?.scrapeInterval : undefined;
  const monitored = attachScrapes(backends, view, { usualMs, isStated: !!valid.prometheus?.discovery });
  const scalers = attachAutoscalers(backends, initial.others ?? [], view);
  for (const object of applied.others ?? []) warnOfApplied(object, view);
  for (const step of steps) addResizedPods(step, backends);
  warnOfEmptyBackends(all, backends.plans);
  const { supplies, quotas } = readSupplies(valid.gpus ?? {}, backends.plans, view);
  return { format, routes, routing, backends, monitored, scalers, supplies, quotas };
}
type Pools = ReturnType<typeof readPools>;

/** The analyzers, checked against the pods that they weigh and the scrapes that they read. */
function readControl(root: Field, { valid }: TopLevel, pools: Pools, objects: Objects) {
  const { initial, applied, all, view } = objects;
  const { backends, monitored, scalers } = pools;
  const analyzers = readAnalyzers(root.at('analyzer'), initial, all);
  const later = applied.kept.filter(isAnalyzer).map(readAnalyzer);
  const every = [...analyzers, ...later];
  for (const analyzer of every) {
    checkApplications(analyzer, pools.routes);
    checkScript(analyzer, all);
  }
  const specs = every.flatMap(({ spec }) => spec ?? []);
  warnOfUnscraped(monitored, backends.plans, workloadsReadBy(specs, pools), view);
  const readsDcgm =
    specs.some(({ script }) => script.builtin?.metricsSources.includes('DCGM')) ||
    backends.plans.some(({ autoscaler }) => autoscaler?.metrics.some(({ query }) => query.includes('DCGM_')));
  const dcgm = pools.format.followsWorkloads ? readDcgmScrape(view, readsDcgm) : undefined;
  const scraped = Object.fromEntries(Object.entries(dcgm ?? {}).filter(([key]) => !root.has('assumptions', key)));
  warnOfOtherPrometheus([valid.prometheus?.endpoint ?? []].flat(), every, scalers);
  const started = valid.pinned ? [] : analyzers;
  for (const analyzer of [...started, ...later]) {
    noteRedirects(analyzer);
    noteUnusedAggressiveness(analyzer);
    if (!analyzer.spec || !valid.annotation) continue;
    const scope = ownScopeOf(analyzer.object) ?? valid.annotation.scope;
    checkFit(analyzer.spec, { ...valid.annotation, scope }, root.at('annotation'), pools);
  }
  const withAnalyzers = (running: readonly KnownAnalyzer[]) => {
    const schedulesMs = [...running, ...later].flatMap(({ spec }) => (spec ? [scheduleMsOf(spec)] : []));
    const objects = [
      ...initial.kept.filter((manifest) => !isAnalyzer(manifest)).map(({ object }) => object),
      ...running.flatMap(({ configMap, object }) => (configMap ? [configMap, object] : [object])),
    ];
    return { objects, periodMs: schedulesMs.length > 0 ? Math.min(...schedulesMs) : DEFAULT_PERIOD_MS };
  };
  const unpinned = started.length < analyzers.length ? withAnalyzers(analyzers) : undefined;
  return { ...withAnalyzers(started), unpinned, scraped, hasAnalyzer: every.length > 0 };
}

/** Checks every part that it can, whatever is wrong with the others, and only then throws `InputError`. */
export function readScenario(root: Field, vars: Readonly<Record<string, string>>): Scenario {
  const { file, findings } = root.origin;
  const top = parseMap(root, TOP_LEVEL);
  const format = formatOf(top.valid.version);
  findings.accept = top.valid.accept ?? [];
  const durationMs = top.valid.duration ?? Infinity;
  checkStart(root.at('warmup'), top.valid.warmup ?? 0, durationMs);

  const cluster = readObjects(root, top, format, vars);
  const pools = readPools(root, top, format, cluster);
  const { backends, scalers } = pools;
  const { objects, unpinned, ...control } = readControl(root, top, pools, cluster);
  const monitors = monitorsOf(pools.monitored, cluster.view);
  accountFor(cluster.all, cluster.wholeView, {
    workloads: backends.all.flatMap(({ workload }) => workload ?? []),
    others: [...scalers.map(({ value }) => value as KubeObject), ...monitors, ...pools.quotas],
    isScraped: control.hasAnalyzer || scalers.length > 0,
  });
  const steps = withTemplates(cluster.steps, backends);
  const load = root.items('load').flatMap((field) => readLoad(field, pools, durationMs) ?? []);
  noteUnusedPrefixes(root, load, backends.plans);
  const recordedMetrics = readRecordedMetrics(root.at('recordedMetrics'));
  const events = steps
    .flatMap((step) => placed(step.field, resolveEvent(step, pools, durationMs)))
    .filter(({ step }) => top.valid.pinned || !isRecorded(step));
  const isReplay = events.some(({ step }) => isRecorded(step));
  if (isReplay)
    root.note('recorded-weights', 'the weights are replayed as recorded, so they cannot respond to the simulation');
  const { periodMs } = (isReplay && unpinned) || control;
  const expectations = root
    .items('expect')
    .flatMap((field) => placed(field, readExpectation(field, pools, durationMs)));

  // When a name exists can be told only from events that are themselves right.
  findings.throwIfAnyProblem();
  const scrapesMs = scrapeIntervalsMs(backends.plans, top.valid.assumptions?.scrapeInterval ?? Infinity);
  const checks = expectations.map(({ step }) => step);
  checkRunSize(root, { durationMs, pods: backends.totalPods, stepMs: Math.min(periodMs, ...scrapesMs), load, checks });
  checkSeriesPods(root.at('backends'), backends);
  for (const { field, step } of events) checkEventOnBackends(field, step, backends);
  const lateNames = new LateNames(objects, backends.plans, events);
  lateNames.checkEvents();
  for (const expectation of expectations) lateNames.checkExpectation(expectation);
  findings.throwIfAnyProblem();
  if (!top.whole) throw findings.refusal();

  const unused = 'is no longer used, since the analyzer now solves for its weights; delete it';
  for (const key of root.keys('assumptions').filter((each) => each in UNUSED_ASSUMPTIONS))
    root.at('assumptions', key).warn('unused-assumption', `${key} ${unused}`);
  const fields = [root, ...writtenFieldsOf(cluster.written), ...writtenFieldsOf(cluster.applied)];
  const { name, description, tags, seed, environments, warmup, annotation, assumptions, ingress, objective } =
    top.whole;
  return {
    defaults: format.defaults,
    file,
    inputFiles: [file, ...findings.namedFiles.filter((path) => !isFolder(path))],
    name: name ?? parsePath(file).name,
    description,
    tags,
    seed,
    environments,
    durationMs,
    warmupMs: warmup,
    backends: backends.plans,
    supplies: pools.supplies,
    objects,
    periodMs,
    unpinned,
    analyzerSettings: { annotation, assumptions: pick(assumptions, analyzerAssumptions.shape) },
    ingress,
    world: { ...pick(assumptions, worldAssumptions.shape), ...control.scraped },
    load,
    recordedMetrics,
    events: events.map(({ step }) => step),
    expectations: checks,
    objective: {
      ttftMs: objective.ttft,
      itlMs: objective.itl,
      rejectedPercent: objective.rejected,
      windowMs: objective.window,
    },
    notes: findings.notes,
    accept: findings.accept,
    secrets: () => findings.secrets(),
    documents: () => fields.map(({ origin, value }) => ({ file: origin.file, value: writtenOf(value) })),
    simOnly: findings.simOnly,
    fileKeys: findings.fileKeys,
  };
}
