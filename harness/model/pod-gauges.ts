import { PromqlError } from '../../mocks/prometheus/promql/error.ts';
import type { Clock } from '../../platform/clock.ts';
import type { InstantQuery } from '../../platform/metrics-query.ts';
import { round } from '../../platform/numbers.ts';
import type { Column } from '../../reports/html/timeline.ts';
import type { TimeAxis } from './time-axis.ts';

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
  follow(clock: Clock, query: InstantQuery, nameOf = (pod: string) => pod): void {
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
