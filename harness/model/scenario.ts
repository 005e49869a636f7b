import type { AnalyzerSettings } from '../../analyzer/settings.ts';
import { ANALYZER_KIND, isScriptedAnalyzer } from '../../analyzer/spec.ts';
import type { GraphSpec, WorkerRole } from '../../mocks/dynamo/frontend.ts';
import type { ExtraSeries } from '../../mocks/exporters/extra-series.ts';
import type { ServerFlavourName } from '../../mocks/exporters/servers/flavours.ts';
import type { IngressStyle, Policy } from '../../mocks/ingress/settings.ts';
import type { GpuSpec } from '../../mocks/server/gpus.ts';
import type { ModelSpec } from '../../mocks/server/models.ts';
import type { ServerProfile } from '../../mocks/server/profile.ts';
import type { TimingBasis } from '../../mocks/server/timing-basis.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { type JsonObject, mergePatch } from '../../platform/json.ts';
import { sum } from '../../platform/numbers.ts';
import type { Problem } from '../../platform/problems.ts';
import type { BackendRef, RouteRef } from '../../platform/routes.ts';
import type { EnvironmentName } from '../../reports/run/result.ts';
import type { Acceptance } from './accept.ts';
import type { Arrivals } from './arrivals.ts';
import type { WorldAssumptions } from './assumptions.ts';
import type { AutoscalerPlan } from './autoscaler.ts';
import type { PodLife } from './container.ts';
import type { RecordedMetrics } from './recorded-metrics.ts';
import type { Strategy } from './rolling-update.ts';
import type { ScrapePlan } from './scrapes.ts';

/** A scenario that has passed every check, with defaults filled in and names resolved. */
export interface Scenario {
  /** Those that an earlier version of the format has in place of today's. */
  readonly defaults: { readonly terminationGraceMs?: number; readonly attainmentPercent?: number };
  /** As the user named it. */
  readonly file: string;
  /** Every file that it was read from, its own first. */
  readonly inputFiles: readonly string[];
  readonly name: string;
  readonly description: string | undefined;
  readonly tags: readonly string[];
  readonly seed: number;
  readonly environments: readonly EnvironmentName[];
  readonly durationMs: number;
  readonly warmupMs: number;

  readonly backends: readonly BackendPlan[];
  readonly supplies: readonly Supply[];
  /**
   * The routes, analyzers, ConfigMaps and CNEInstances that the cluster starts with, each with its namespace.
   * Short forms are spelt out. Services, pods and EndpointSlices come from `backends` instead.
   */
  readonly objects: readonly KubeObject[];
  /** The shortest schedule of any analyzer, or 10 s with none. */
  readonly periodMs: number;
  /** Where it is pinned, what it would start with if its analyzers ran. */
  readonly unpinned?: Pick<Scenario, 'objects' | 'periodMs'> | undefined;
  readonly analyzerSettings: AnalyzerSettings;
  readonly ingress: IngressStyle;
  readonly world: WorldAssumptions;

  readonly load: readonly LoadPlan[];
  readonly recordedMetrics?: RecordedMetrics | undefined;
  /** In the file's order. */
  readonly events: readonly ScenarioEvent[];
  readonly expectations: readonly Expectation[];
  readonly objective: {
    readonly ttftMs?: number;
    readonly itlMs?: number;
    readonly rejectedPercent?: number;
    readonly windowMs?: number;
  };
  readonly notes: readonly Note[];
  readonly accept: readonly Acceptance[];
  /** The passwords, keys and tokens in all that it was read from, which no report may hold. */
  secrets(): readonly string[];
  /** Its own, and then each object of its manifests, as they were read. They may hold secrets. */
  documents(): readonly { readonly file: string; readonly value: unknown }[];
  /** What only `sim` can do of it, and where that is written. */
  readonly simOnly: readonly Problem[];
  readonly fileKeys: readonly FileKey[];
}

/** A key that names a file, and the file's path. */
export interface FileKey {
  readonly key: readonly PropertyKey[];
  readonly path: string;
  /** Whether it is one version of a published chart, which is the same wherever it is found. */
  readonly isPublished?: boolean;
}

/** Something that the reader passed over or decided, for the user to see. */
export interface Note {
  readonly code: string;
  readonly level: 'info' | 'warning';
  readonly message: string;
  /** The object, the field and, unless it is secret, the value that it is about. `accept` matches this. */
  readonly subject?: string | undefined;
  /** The data source that it is about. */
  readonly dataSource?: { readonly name: string; readonly analyzer: KubeObject };
}

/** One workload: pods that are alike, and whatever keeps them running. The short form gives one, with a Service. */
export interface BackendPlan {
  /** Its pods are `NAME-0`, `NAME-1` and so on. Workloads behind one Service share its name, and its numbers. */
  readonly name: string;
  /** No two workloads share this. It is `name`, unless that is shared. */
  readonly id: string;
  readonly namespace: string;
  /** The Services and InferencePools that select its pods. `name` is one of them. */
  readonly services: readonly string[];
  /** All that a `backend` key may call it: those, and its own name in the manifests. */
  readonly names: readonly string[];
  /** The keys of a backend that would give such pods with no manifests. */
  readonly keys: JsonObject;
  /** The same as its workload has them, whatever overrides them. A model or GPU need not be built in. */
  readonly manifestKeys?: JsonObject | undefined;
  readonly pods: number;
  readonly server: ServerFlavourName;
  readonly modelName: string;
  /** Other names that a request may give. */
  readonly modelAliases: readonly string[];
  /** Unless a profile stands for it. */
  readonly model?: ModelSpec;
  readonly gpu: GpuSpec;
  readonly gpusPerPod: number;
  /** With `mig`, the instances of that profile that one GPU holds. */
  readonly podsPerGpu: number;
  readonly mig: string | undefined;
  readonly profile: ServerProfile;
  readonly timing: TimingBasis;
  /** How long a new server takes to load its model. */
  readonly startupMs: number;
  /** Whether a new server exits instead, which a warning has said. */
  readonly exitsAtStart: boolean;
  readonly terminationGraceMs: number | undefined;
  /** Without a manifest, a pod is ready once its model is loaded. */
  readonly life?: PodLife | undefined;
  /** What each pod takes, by the `resource` of a supply. */
  readonly needs: Readonly<Record<string, number>>;
  /** That of its controller, where the manifests have one. */
  readonly strategy?: Strategy | undefined;
  readonly autoscaler?: AutoscalerPlan | undefined;
  /** Makes its pods Dynamo frontends. The model and the profile are then those of its workers. */
  readonly graph?: GraphPlan | undefined;
  /** The frontend whose graph it is part of, and as what. */
  readonly serves?: { readonly frontend: string; readonly type: 'worker' | 'prefill' | 'decode' } | undefined;
  /** Where the manifests have a say in how it is scraped. Empty if it is not. */
  readonly scrapes?: readonly ScrapePlan[] | undefined;
  readonly dcgm: boolean;
  readonly omitMetrics: readonly string[];
  readonly series: readonly SeriesPlan[];
  /** Canonical addresses for the first pods. The others are given free ones of the same family. */
  readonly addresses: readonly string[];
}

/** So much of something that pods need: the GPUs of one kind, or a line of a ResourceQuota. */
export interface Supply {
  readonly resource: string;
  readonly namespace: string | undefined;
  /** Less what the manifests' other workloads take. */
  readonly amount: number;
  /** For the warning that it has run out. */
  readonly description: string;
  readonly subject: string;
}

export interface GraphPlan extends GraphSpec {
  /** The names of backends. */
  readonly workers: Readonly<Record<WorkerRole, readonly string[]>>;
}

export interface SeriesPlan extends ExtraSeries {
  /** Without it, every pod of the backend has the series. */
  readonly pod?: string | undefined;
}

export type LoadTarget = (
  | { readonly route: RouteRef; readonly rule: number }
  | { readonly pod: string }
  | { readonly backend: string }
  // Why the requests reach no model, and the route or rule against which they count.
  | { readonly notFound: string; readonly of: Subject }
) & {
  /** The route that the load names, where another takes its requests. */
  readonly inPlaceOf?: RouteRef | undefined;
};

interface ClientPlan {
  /** For each attempt. Undefined waits for ever. */
  readonly timeoutMs: number | undefined;
  readonly retries: number;
  /** The wait before the first retry, which doubles with each further one. */
  readonly backoffMs: number;
  readonly requestsPerConnection: number;
}

export interface Window {
  readonly fromMs: number;
  readonly untilMs: number;
}

export interface LoadPlan extends Window {
  readonly target: LoadTarget;
  /** Where its requests go once an event has changed the routes. */
  readonly moves?: readonly { readonly atMs: number; readonly target: LoadTarget }[];
  /** The model that its requests ask for. */
  readonly model?: string | undefined;
  readonly arrivals: Arrivals;
  readonly client: ClientPlan;
}

export const sharesPrefixes = ({ arrivals }: LoadPlan) =>
  arrivals.kind === 'trace' ? arrivals.hasPrefixes : Boolean(arrivals.sharedPrefix ?? arrivals.session);

/** Each target of a load, and for how long it has it. */
export function targetsOf({ target, moves = [], fromMs, untilMs }: LoadPlan): (Window & { target: LoadTarget })[] {
  const all = [{ atMs: fromMs, target }, ...moves];
  return all.map((each, at) => ({ target: each.target, fromMs: each.atMs, untilMs: all[at + 1]?.atMs ?? untilMs }));
}

/** What an event acts on, or a check looks at. Each part narrows it. */
export interface Subject {
  readonly route?: RouteRef | undefined;
  readonly rule?: number | undefined;
  readonly pod?: string | undefined;
  readonly backend?: string | undefined;
}

/** What the rest of a run must know of an event beforehand. */
export interface EventEffects {
  /** Those that it puts in the cluster. */
  readonly objects?: readonly KubeObject[];
  readonly resize?: { readonly backend: string; readonly pods: number };
  /** What it rolls out, for each workload. */
  readonly templates?: readonly BackendPlan[];
  readonly makesUnready?: boolean;
  readonly stopsPrometheus?: boolean;
}

export interface ScenarioEvent {
  readonly line: number;
  readonly do: string;
  readonly atMs: number;
  readonly untilMs: number | undefined;
  readonly subject: Subject;
  readonly effects: EventEffects;
  /** For its own kind to read. */
  readonly fields: Readonly<Record<string, unknown>>;
}

/** What a run must do for a check. */
export interface CheckNeeds {
  /** PromQL to ask throughout the window. */
  readonly query?: string;
  /** The code of a notice that the scenario means to happen in the window. */
  readonly allowedNotice?: string;
  /** The pods and backends whose requests are to be tallied apart. */
  readonly members?: readonly Subject[];
  /** A policy to run on the same arrivals. */
  readonly rival?: Policy | undefined;
}

export interface Expectation extends Window {
  readonly line: number;
  readonly check: string;
  readonly subject: Subject;
  readonly needs: CheckNeeds;
  /** For its own kind to read. */
  readonly fields: Readonly<Record<string, unknown>>;
}

/** The objects that the cluster starts with, and those that events apply later. */
export function everyObject({ objects, events }: Scenario): KubeObject[] {
  return [...objects, ...events.flatMap(({ effects }) => effects.objects ?? [])];
}

/** The backends as the run begins, and the templates that events roll out. */
export function everyTemplate({ backends, events }: Scenario): BackendPlan[] {
  return [...backends, ...events.flatMap(({ effects }) => effects.templates ?? [])];
}

export const servedNamesOf = ({ modelName, modelAliases }: BackendPlan) => [modelName, ...modelAliases];

export const backendNamesOf = ({ backends }: Scenario) => [...new Set(backends.map(({ name }) => name))];

/** The workloads that a `backend` key means. */
export const backendsNamed = (backends: readonly BackendPlan[], name: string) =>
  backends.filter(({ names }) => names.includes(name));

/** The workloads that a rule gives traffic, each with its part of its Service's declared weight. */
export function workloadsOfRule(refs: readonly BackendRef[], named: (name: string) => readonly BackendPlan[]) {
  return refs.flatMap(({ name, weight }) => {
    const selected = weight > 0 ? named(name) : [];
    const total = sum(selected.map(({ pods }) => pods));
    return selected.map((backend) => ({ backend, weight: total > 0 ? (weight * backend.pods) / total : weight }));
  });
}

/** The sizes of workloads that are to have `total` pods together. The largest takes up the change first. */
export function resized(sizes: readonly number[], total: number): number[] {
  const result = [...sizes];
  let change = total - sum(sizes);
  for (const [at, size] of [...sizes.entries()].sort(([, a], [, b]) => b - a)) {
    result[at] = Math.max(0, size + change);
    change = Math.min(0, size + change);
  }
  return result;
}

/** The most names that its pods can take. Each rollout gives them new ones. */
export function maxPodsOf({ events }: Scenario, { id, names, pods, autoscaler }: BackendPlan): number {
  const sizes = events.flatMap(({ effects: { resize } }) =>
    resize && names.includes(resize.backend) ? resize.pods : [],
  );
  const rollouts = events.filter(({ effects }) => effects.templates?.some((template) => template.id === id)).length;
  return sizes.reduce((most, size) => Math.max(most, size), Math.max(pods, autoscaler?.max ?? 0)) * (1 + rollouts);
}

export function hasAnalyzer(scenario: Scenario): boolean {
  return everyObject(scenario).some(({ kind }) => kind === ANALYZER_KIND);
}

export function hasCustomScript(scenario: Scenario): boolean {
  return everyObject(scenario).some(isScriptedAnalyzer);
}

/** As with `analyzer.script.type: builtin`. */
export function withBuiltinScript(scenario: Scenario, builtin: JsonObject): Scenario {
  const patch = { spec: { script: { type: 'builtin', builtin } } };
  const objects = scenario.objects.map((object) =>
    object.kind === ANALYZER_KIND ? (mergePatch(object, patch) as KubeObject) : object,
  );
  return { ...scenario, objects };
}

export const isRecorded = ({ fields }: ScenarioEvent) => fields.recorded === true;

/** As with `pinned: false`. */
export function withAnalyzersRunning(scenario: Scenario): Scenario {
  const notes = scenario.notes.filter(({ code }) => code !== 'recorded-weights');
  return {
    ...scenario,
    ...scenario.unpinned,
    unpinned: undefined,
    notes,
    events: scenario.events.filter((event) => !isRecorded(event)),
  };
}
