import type { AnalyzerSettings } from '../../analyzer/settings.ts';
import { isScriptedAnalyzer } from '../../analyzer/spec.ts';
import type { ExtraSeries } from '../../mocks/exporters/extra-series.ts';
import type { ServerFlavourName } from '../../mocks/exporters/flavours.ts';
import type { IngressStyle } from '../../mocks/ingress/settings.ts';
import type { GpuSpec } from '../../mocks/server/hardware.ts';
import type { ServerProfile } from '../../mocks/server/profile.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import type { RouteRef } from '../../platform/routes.ts';
import type { Environment } from '../../reports/result.ts';
import type { Playback } from '../load/traces/playback.ts';
import type { TraceSummary } from '../load/traces/trace.ts';
import type { WorldAssumptions } from './assumptions.ts';
import type { RecordedMetrics } from './recorded-metrics.ts';

/** A scenario that has passed every check, with defaults filled in and names resolved. It is plain data. */
export interface Scenario {
  /** As the user named it. */
  readonly file: string;
  /** Every file that it was read from, its own first. */
  readonly inputFiles: readonly string[];
  readonly name: string;
  readonly description: string | undefined;
  readonly tags: readonly string[];
  readonly seed: number;
  readonly environments: readonly Environment[];
  readonly durationMs: number;
  readonly warmupMs: number;

  readonly backends: readonly BackendPlan[];
  /**
   * The routes, analyzers, ConfigMaps and CNEInstances that the cluster starts with, each with its namespace.
   * Short forms are spelt out. Services, pods and EndpointSlices come from `backends` instead.
   */
  readonly objects: readonly KubeObject[];
  /** The shortest schedule of any analyzer, or 10 s with none. */
  readonly periodMs: number;
  readonly analyzerSettings: AnalyzerSettings;
  readonly ingress: IngressStyle;
  readonly world: WorldAssumptions;

  readonly load: readonly LoadPlan[];
  readonly recordedMetrics?: RecordedMetrics | undefined;
  /** In the file's order. */
  readonly events: readonly ScenarioEvent[];
  readonly expectations: readonly Expectation[];
  readonly objective: { readonly ttftMs?: number; readonly itlMs?: number; readonly rejectedPercent?: number };
  /** What the reader passed over or decided, for the user to see. */
  readonly notes: readonly { readonly code: string; readonly level: 'info' | 'warning'; readonly message: string }[];
}

export interface BackendPlan {
  /** No two backends of a scenario share a name. */
  readonly name: string;
  readonly namespace: string;
  readonly pods: number;
  readonly server: ServerFlavourName;
  readonly modelName: string;
  readonly gpu: GpuSpec;
  readonly gpusPerPod: number;
  /** With `mig`, the instances of that profile that one GPU holds. */
  readonly podsPerGpu: number;
  readonly mig: string | undefined;
  readonly profile: ServerProfile;
  readonly dcgm: boolean;
  readonly omitMetrics: readonly string[];
  readonly series: readonly SeriesPlan[];
  /** Canonical addresses for the first pods. The others are given free ones of the same family. */
  readonly addresses: readonly string[];
}

export interface SeriesPlan extends ExtraSeries {
  /** Without it, every pod of the backend has the series. */
  readonly pod?: string | undefined;
}

export type TokenCount =
  number | { readonly min: number; readonly max: number } | { readonly mean: number; readonly stddev: number };

export interface RequestSizes {
  readonly promptTokens: TokenCount;
  readonly outputTokens: TokenCount;
}

export interface RatePlan {
  readonly perSecond: number;
  /** Where a ramp has got to when its window ends. */
  readonly finalPerSecond?: number;
  /** For the first `forMs` of each period, this rate holds in place of the other. */
  readonly burst?: { readonly everyMs: number; readonly forMs: number; readonly perSecond: number };
}

export type Arrivals =
  | ({ readonly kind: 'rate' } & RatePlan & RequestSizes)
  | ({ readonly kind: 'concurrency'; readonly clients: number; readonly requests: number | undefined } & RequestSizes)
  | { readonly kind: 'trace'; readonly path: string; readonly summary: TraceSummary; readonly playback: Playback };

export type LoadTarget =
  { readonly route: RouteRef; readonly rule: number } | { readonly pod: string } | { readonly backend: string };

export interface ClientPlan {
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
  readonly arrivals: Arrivals;
  readonly client: ClientPlan;
}

/** The fields of an event or check as parsed, with `route` resolved and `file` read. */
export type Resolved<Fields> = {
  readonly [Key in keyof Fields]: Key extends 'route'
    ? RouteRef | Extract<Fields[Key], undefined>
    : Key extends 'file'
      ? readonly KubeObject[]
      : Fields[Key];
};

export interface ScenarioEvent {
  readonly line: number;
  readonly do: string;
  readonly atMs: number;
  readonly untilMs: number | undefined;
  readonly fields: Readonly<Record<string, unknown>>;
}

export interface Expectation extends Window {
  readonly line: number;
  readonly check: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Something wrong with one field of an event or check. */
export interface FieldProblem {
  readonly field?: string;
  readonly message: string;
}

/** The objects that the cluster starts with, and those that events apply later. */
export function everyObject({ objects, events }: Scenario): KubeObject[] {
  return [...objects, ...events.flatMap(({ fields }) => (fields.file as KubeObject[] | undefined) ?? [])];
}

export function hasCustomScript(scenario: Scenario): boolean {
  return everyObject(scenario).some(isScriptedAnalyzer);
}
