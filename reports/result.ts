/** The result of `run --json`. Fields may be added, but none is renamed, removed or given another meaning. */
export interface RunResult {
  readonly version: 1;
  readonly passed: boolean;
  readonly scenarios: readonly ScenarioResult[];
}

export const ENVIRONMENTS = ['sim', 'kind'] as const;
export type Environment = (typeof ENVIRONMENTS)[number];

export interface ScenarioResult {
  readonly name: string;
  readonly file: string;
  readonly description?: string;
  readonly environment: Environment;
  readonly policy: string;
  readonly seed: number;
  readonly durationSeconds: number;
  /** False when it failed or could not run. A skipped scenario fails nothing. */
  readonly passed: boolean;
  readonly status: 'passed' | 'failed' | 'skipped' | 'error';
  /** Why it was skipped or could not run. */
  readonly reason?: string;
  /** The command that runs it again, exactly so. */
  readonly replay: string;
  readonly analyzer: TestedAnalyzer;
  readonly expectations: readonly ExpectationResult[];
  readonly summary: Summary;
  readonly notices: readonly Notice[];
  readonly timeline: readonly TimelineEntry[];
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
}

/** Something that the user should know and that fails nothing. Repeats are counted, not listed. */
export interface Notice {
  readonly level: 'info' | 'warning';
  readonly source: 'scenario' | 'analyzer' | 'ingress' | 'load';
  readonly code: string;
  readonly message: string;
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
