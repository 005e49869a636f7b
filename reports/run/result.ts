import type { PodFidelity } from './fidelity.ts';
import type { MetricsReplay } from './metrics-replay.ts';

/** The result of `run --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface RunResult {
  readonly version: 1;
  readonly passed: boolean;
  /** With `--seeds` or `--all-readings`: one for each scenario. */
  readonly repeats?: readonly RepeatSummary[];
  /** One for each run. */
  readonly scenarios: readonly ScenarioResult[];
}

/** The settings that make a reading of the annotation, as `--set` names them. */
export const READING_KEYS = ['annotation.scope', 'annotation.keys', 'annotation.numbers', 'ingress.scope'] as const;
export type ReadingKey = (typeof READING_KEYS)[number];

/** It lacks the writer's settings where Weighbridge's analyzer does not write. */
export type Reading = Readonly<Partial<Record<ReadingKey, string>>>;

/** How all the runs of one scenario went. */
export interface RepeatSummary {
  readonly name: string;
  readonly file: string;
  readonly passed: boolean;
  /** The worst of any run. */
  readonly status: BaselineResult['status'];
  readonly runs: number;
  /** Those that failed or could not run. */
  readonly failedRuns: number;
  readonly seeds: { readonly first: number; readonly count: number; readonly failed: readonly number[] };
  readonly readings?: ReadingsSummary;
}

export interface ReadingsSummary {
  readonly count: number;
  /** The settings that were varied. The others cannot make a difference. */
  readonly varied: readonly ReadingKey[];
  /** The settings that changed the verdict when nothing else changed. */
  readonly dependsOn: readonly ReadingKey[];
  /** Those that failed on any seed. */
  readonly failed: readonly Reading[];
}

/** The `check` of the failure that a blocking warning gives. */
export const BLOCKING_CHECK = 'blocking-warning';

export const ENVIRONMENTS = ['sim', 'kind'] as const;
export type EnvironmentName = (typeof ENVIRONMENTS)[number];

export interface ScenarioResult extends BaselineResult {
  readonly name: string;
  readonly file: string;
  readonly description?: string;
  readonly environment: EnvironmentName;
  readonly seed: number;
  /** What `--all-readings` imposed. */
  readonly reading?: Reading;
  readonly durationSeconds: number;
  /** False when it failed or could not run. A skipped scenario fails nothing. */
  readonly passed: boolean;
  readonly analyzer: TestedAnalyzer;
  /** For each backend. Absent from the results of the first release. */
  readonly timing?: readonly BackendTiming[];
  readonly readyPods?: readonly ReadyPods[];
  readonly notices: readonly Notice[];
  /** What a custom script asked the scenario's Prometheus, and how often the answer held a series. */
  readonly scriptQueries?: readonly { readonly query: string; readonly asked: number; readonly answered: number }[];
  /** Only where the scenario has `recordedMetrics`. */
  readonly metricsReplay?: MetricsReplay;
  /** Of a reproduction: how near it came to the recorded metrics, as `reproduce` wrote it. */
  readonly fidelity?: readonly PodFidelity[];
  /** With `--compare`: the same load under each baseline policy. Their checks are no part of any verdict. */
  readonly baselines?: readonly BaselineResult[];
  readonly timeline: readonly TimelineEntry[];
}

/** How the load fared under one policy. */
export interface BaselineResult {
  readonly policy: string;
  /** Of a baseline whose policy does not tell it from the run. */
  readonly label?: string;
  readonly status: 'passed' | 'failed' | 'skipped' | 'error';
  /** Why it was skipped or could not run. */
  readonly reason?: string;
  /** The command that runs it again, exactly so. */
  readonly replay: string;
  readonly expectations: readonly ExpectationResult[];
  readonly summary: Summary;
}

export interface TestedAnalyzer {
  /** `weighbridge` for ours, and `none` where no analyzer ran. */
  readonly name: string;
  readonly version: string;
  readonly assumptions: Readonly<Record<string, unknown>>;
}

export interface ExpectationResult {
  /** Such as `weight of llama-0 on chat from 4m until 6m`. */
  readonly description: string;
  readonly check: string;
  readonly line: number;
  /** Absent where it is about the whole run. */
  readonly subject?: CheckSubject;
  readonly fromSeconds: number;
  readonly untilSeconds: number;
  readonly passed: boolean;
  /** Such as `at most 20%`. */
  readonly expected: string;
  /** The value that decided it: the worst one, or for `eventually` the best. Durations are in ms. Null with no data. */
  readonly observed: number | readonly number[] | null;
  /** Such as `31% at 4m10s`, or why there was no data. */
  readonly saw: string;
  readonly atSeconds?: number;
  /** On a failure, what the analyzer said at that moment. */
  readonly explanation?: string;
}

/** How many of a backend's pods were ready, from the start and from each change. */
interface ReadyPods {
  readonly backend: string;
  readonly changes: readonly { readonly atSeconds: number; readonly pods: number }[];
}

/** What a backend's timing rests on, and how far off that kind of timing has been. */
interface BackendTiming {
  readonly backend: string;
  readonly basis: 'measured' | 'extrapolated' | 'profile';
  readonly reason: string;
  /** The mean error of the inter-token latency. Null for a profile that does not state its error. */
  readonly gapErrorPercent: number | null;
  /** The median error of the mean time to first token. Null where nothing was measured. */
  readonly ttftErrorPercent: number | null;
}

export interface CheckSubject {
  readonly route?: { readonly kind: string; readonly namespace: string; readonly name: string };
  /** Absent where it is about all the route's rules, or whichever has the pod or backend. */
  readonly rule?: number;
  readonly pod?: string;
  readonly backend?: string;
}

/** All are null when there was nothing to measure. */
export interface Distribution {
  readonly mean: number | null;
  readonly p50: number | null;
  readonly p95: number | null;
  readonly p99: number | null;
}

export interface Summary {
  /** The sum of the next four. A request counts once, by how its last attempt ended. */
  readonly requests: number;
  readonly completed: number;
  readonly rejected: number;
  readonly failed: number;
  readonly unfinished: number;
  /** Those of `failed` whose client gave up waiting. */
  readonly timedOut: number;
  /** Attempts beyond each request's first. */
  readonly retries: number;
  readonly outputTokensPerSecond: number;
  readonly ttftMs: Distribution;
  readonly itlMs: Distribution;
  readonly latencyMs: Distribution;
  // These are absent from the results of the first release.
  /** Of all requests, those served within the objective. */
  readonly goodputPercent?: number | null;
  /** Of the prompt tokens of completed requests. */
  readonly cacheHitPercent?: number | null;
  /** From each pod's creation until its deletion. */
  readonly gpuHours?: number;
}

/** Something that the user should know. Only a blocking warning fails a run. Repeats are counted, not listed. */
export interface Notice {
  readonly level: 'info' | 'warning';
  readonly source: 'scenario' | 'analyzer' | 'ingress' | 'load';
  readonly code: string;
  readonly message: string;
  /** What it is about in the manifests: the object, the field and, unless secret, its value. */
  readonly subject?: string | undefined;
  /** For a warning that the scenario accepts, the reason that it gives. */
  readonly accepted?: string;
  /** When it first happened. Absent for what is known before the run. */
  readonly atSeconds?: number;
  readonly count: number;
}

export interface TimelineEntry {
  readonly atSeconds: number;
  readonly namespace: string;
  readonly route: string;
  readonly rule: number;
  readonly annotation: string | null;
  /** Percent of the rule's traffic, by pod name. */
  readonly weights: Readonly<Record<string, number>>;
  readonly capacityReduction: number;
}
