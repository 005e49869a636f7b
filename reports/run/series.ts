import type { Column, Moment, SeriesEvent } from '../html/timeline.ts';
import type { FidelityCurves } from './fidelity.ts';
import type { ScenarioResult } from './result.ts';

/** One run as a report draws it, with the baselines of `--compare`. */
export interface RunDetail {
  readonly result: ScenarioResult;
  /** Undefined where the scenario was skipped, or its environment failed. */
  readonly series: RunSeries | undefined;
  /** Their series all have the same buckets, and their results have an empty timeline. */
  readonly baselines: readonly Baseline[];
  /** The scenario's other runs, on other seeds or readings, that were the first to fail some check. */
  readonly otherFailures?: readonly RunDetail[];
}

export type Baseline = Pick<RunDetail, 'result' | 'series'>;

/** Of a value that holds at every moment: its extremes in each bucket, and its mean over the time that it had one. */
export interface Band {
  /** At the end of each bucket. Absent from the shards of the first release. */
  readonly last?: Column;
  readonly min: Column;
  readonly mean: Column;
  readonly max: Column;
}

/** All that charts need of one run. More pods get fewer buckets and moments, so that it stays within a few MB. */
export interface RunSeries {
  readonly durationSeconds: number;
  /** Bucket `i` starts at `i * bucketSeconds`, and ends with the next or with the run. */
  readonly bucketSeconds: number;
  readonly buckets: number;
  readonly routes: readonly RouteSeries[];
  readonly pods: readonly PodSeries[];
  readonly backends: readonly BackendSeries[];
  /** All of the load, also what bypassed the ingress. Unlike the summary, it takes in the warm-up. */
  readonly requests: RequestSeries;
  readonly events: readonly SeriesEvent[];
  /** What the query of each `promql` check gave: its lowest and highest number in each bucket. */
  readonly queries?: readonly { readonly description: string; readonly values: Band }[];
  readonly fidelity?: FidelityCurves | undefined;
}

export interface RouteSeries {
  readonly namespace: string;
  readonly name: string;
  readonly kind: string;
  /** By the rule's number. */
  readonly rules: readonly RuleSeries[];
  /** In percent. */
  readonly capacityReduction: Band;
  /** In order of time. Where there were too many to keep, those at which a check failed are always among them. */
  readonly moments: readonly Moment[];
}

export interface RuleSeries {
  readonly members: readonly MemberSeries[];
  readonly requests: RequestSeries;
}

/** A pod's part in one rule. A pod and its replacement go by one name. */
export interface MemberSeries {
  readonly pod: string;
  readonly backend: string;
  /** The `weight` check's percent. Null while the pod is no member. */
  readonly weight: Band;
  /** The `share` check's percent: of the rule's `admitted`, those that went to the pod. */
  readonly share: Column;
}

interface BackendSeries {
  readonly backend: string;
  readonly readyPods: Band;
}

/** The highest value that Prometheus scraped in each bucket. Null where it had none. */
export interface PodSeries {
  readonly pod: string;
  readonly backend: string;
  /** Requests that wait. */
  readonly queue: Column;
  readonly kvPercent: Column;
}

/** A request belongs to the bucket in which it arrived. */
export interface RequestSeries {
  /** Counts. Divide the next three by `arrived` for their share. */
  readonly arrived: readonly number[];
  readonly rejected: readonly number[];
  readonly failed: readonly number[];
  readonly unfinished: readonly number[];
  /** Attempts that were sent to a pod, retries too. */
  readonly admitted: readonly number[];
  readonly ttftMs: Percentiles;
  readonly itlMs: Percentiles;
  readonly latencyMs: Percentiles;
}

export interface Percentiles {
  readonly p50: Column;
  readonly p95: Column;
  readonly p99: Column;
  readonly max: Column;
}
