import { firstOf, isCounter, lastTotalOf, type PodSeries } from './pod-series.ts';

const HELD_MS = 60_000;
const STEP_MS = 10_000;

/**
 * What a pod's one page would become if nothing changed. By Little's law, the sum of token gaps grows each second by
 * the number of requests running. The other counters keep their proportion to it, and so their means.
 */
export function heldSteady(series: readonly PodSeries[]): PodSeries[] {
  const total = (...names: string[]) => lastTotalOf(firstOf(series, ...names));
  const decodeSeconds = total('inter_token_latency_seconds_sum', 'time_per_output_token_seconds_sum');
  const growth = decodeSeconds > 0 ? total('num_requests_running') / decodeSeconds : 0;
  // By the same law, the sum of first-token times grows by no less than the number waiting.
  const waitSeconds = total('time_to_first_token_seconds_sum');
  const waitGrowth = Math.max(growth, waitSeconds > 0 ? total('num_requests_waiting') / waitSeconds : 0);
  const growthOf = (metric: string) => {
    if (metric.endsWith('time_to_first_token_seconds_sum')) return waitGrowth;
    return isCounter(metric) ? growth : 0;
  };
  return series.map((one) => ({
    ...one,
    points: Array.from({ length: HELD_MS / STEP_MS + 1 }, (_, step) => [
      step * STEP_MS,
      lastTotalOf([one]) * (1 + (growthOf(one.metric) * step * STEP_MS) / 1000),
    ]),
  }));
}
