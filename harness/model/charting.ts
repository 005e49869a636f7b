import { PromqlError } from '../../mocks/prometheus/promql/error.ts';
import type { Clock } from '../../platform/clock.ts';
import { objectId } from '../../platform/cluster.ts';
import type { InstantQuery } from '../../platform/metrics-query.ts';
import { clamp, round, sum } from '../../platform/numbers.ts';
import { backendRefsByRule, isRouteKind } from '../../platform/routes.ts';
import type { Column } from '../../reports/html/timeline.ts';
import { everyObject, maxPodsOf, type Scenario, type Window } from './scenario.ts';

/** At about five bytes of JSON each. */
const MAX_VALUES = 400_000;
const MAX_BUCKETS = 360;
const MIN_BUCKETS = 12;
/** A shorter bucket holds too few requests for a share or a percentile. Only a short run gets one. */
const USUAL_MIN_MS = 5000;
const BUCKETS_OF_A_SHORT_RUN = 30;
const ROUND_SECONDS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800];
const HOUR_MS = 3_600_000;
const COLUMNS = { ofPod: 2, ofMember: 4, ofRule: 20 };

export interface TimeAxis {
  readonly bucketMs: number;
  readonly buckets: readonly Window[];
}

/** It depends on the scenario alone, so the baselines of a run have the same one. */
export function timeAxisOf(scenario: Scenario): TimeAxis {
  const { durationMs } = scenario;
  const most = clamp(Math.floor(MAX_VALUES / columnsOf(scenario)), MIN_BUCKETS, MAX_BUCKETS);
  const leastMs = Math.max(durationMs / most, Math.min(USUAL_MIN_MS, durationMs / BUCKETS_OF_A_SHORT_RUN));
  const roundMs = ROUND_SECONDS.map((seconds) => seconds * 1000).find((lengthMs) => lengthMs >= leastMs);
  const bucketMs = roundMs ?? Math.ceil(leastMs / HOUR_MS) * HOUR_MS;
  const buckets = Array.from({ length: Math.ceil(durationMs / bucketMs) }, (_, index) => ({
    fromMs: index * bucketMs,
    untilMs: Math.min(durationMs, (index + 1) * bucketMs),
  }));
  return { bucketMs, buckets };
}

/** With every backend and route at its largest. */
function columnsOf(scenario: Scenario): number {
  const podsByBackend = new Map(scenario.backends.map((backend) => [backend.name, maxPodsOf(scenario, backend)]));
  const podsOf = (backend: string) => podsByBackend.get(backend) ?? 0;
  const columnsByRoute = new Map<string, number>();
  for (const route of everyObject(scenario).filter(({ kind }) => isRouteKind(kind))) {
    const members = backendRefsByRule(route).map((refs) => sum(refs.map(({ name }) => podsOf(name))));
    const columns = members.length * COLUMNS.ofRule + sum(members) * COLUMNS.ofMember;
    columnsByRoute.set(objectId(route), Math.max(columns, columnsByRoute.get(objectId(route)) ?? 0));
  }
  return sum([...podsByBackend.values()]) * COLUMNS.ofPod + sum([...columnsByRoute.values()]);
}

/** Some releases serve two names at once: the first that is there counts. */
const byPod = (aggregate: string, names: readonly string[]) =>
  names.map((name) => `${aggregate} by (pod) (${name})`).join(' or ');

/** A pod with several engines has all their queues, and the KV use of the fullest. */
const QUERIES = {
  queue: byPod('sum', [
    'vllm:num_requests_waiting',
    'num_requests_waiting',
    'sglang:num_queue_reqs',
    'dynamo_frontend_queued_requests',
  ]),
  kvPercent: `100 * (${byPod('max', ['vllm:kv_cache_usage_perc', 'vllm:gpu_cache_usage_perc', 'gpu_cache_usage_perc', 'sglang:token_usage'])})`,
};
export const GAUGE_QUERIES = Object.values(QUERIES);
type Gauge = keyof typeof QUERIES;

/** The peaks of each pod's queue and KV use, as Prometheus has them. */
export class PodGauges {
  private readonly peaks = { queue: new Map<string, number[]>(), kvPercent: new Map<string, number[]>() };

  constructor(
    private readonly axis: TimeAxis,
    private readonly scrapeIntervalMs: number,
  ) {}

  get pods(): string[] {
    return [...this.peaks.queue.keys(), ...this.peaks.kvPercent.keys()];
  }

  /** Asks as each bucket ends, and often enough before that to see every sample. */
  follow(clock: Clock, query: InstantQuery, nameOf: (pod: string) => string): void {
    const schedule = (index: number, step: number) => {
      const bucket = this.axis.buckets[index];
      if (!bucket) return;
      const atMs = Math.min(bucket.untilMs, bucket.fromMs + step * this.scrapeIntervalMs);
      clock.at(atMs, async () => {
        for (const gauge of ['queue', 'kvPercent'] as const) {
          for (const { labels, value } of await query(QUERIES[gauge], atMs).catch(noSamples)) {
            if (labels.pod !== undefined && Number.isFinite(value)) this.add(gauge, nameOf(labels.pod), index, value);
          }
        }
        if (atMs < bucket.untilMs) schedule(index, step + 1);
        else schedule(index + 1, 1);
      });
    };
    schedule(0, 1);
  }

  column(gauge: Gauge, pod: string): Column {
    const peaks = this.peaks[gauge].get(pod);
    return this.axis.buckets.map((_, index) => (peaks?.[index] === undefined ? null : round(peaks[index], 2)));
  }

  private add(gauge: Gauge, pod: string, index: number, value: number): void {
    const peaks = this.peaks[gauge].get(pod) ?? [];
    this.peaks[gauge].set(pod, peaks);
    peaks[index] = Math.max(value, peaks[index] ?? value);
  }
}

/** Unless the query is at fault, Prometheus is down, which leaves a gap. */
function noSamples(error: unknown): never[] {
  if (error instanceof PromqlError) throw error;
  return [];
}
