import { sum } from '../../../platform/numbers.ts';
import type { Percentiles, RequestSeries } from '../../../reports/series.ts';
import type { LatencyHistogram } from '../latency-histogram.ts';
import type { Tally } from '../tally.ts';

/** From the tally of each bucket. */
export function requestSeriesOf(tallies: readonly Tally[]): RequestSeries {
  return {
    arrived: tallies.map(({ requests }) => requests),
    rejected: tallies.map(({ rejected }) => rejected),
    failed: tallies.map(({ failed }) => failed),
    unfinished: tallies.map(({ unfinished }) => unfinished),
    admitted: tallies.map(({ pods }) => sum([...pods.values()].map(({ admitted }) => admitted))),
    ttftMs: percentilesOf(tallies.map(({ ttft }) => ttft)),
    itlMs: percentilesOf(tallies.map(({ itl }) => itl)),
    latencyMs: percentilesOf(tallies.map(({ latency }) => latency)),
  };
}

function percentilesOf(histograms: readonly LatencyHistogram[]): Percentiles {
  const column = (percentile: number) =>
    histograms.map((histogram) => {
      const valueMs = histogram.percentileMs(percentile);
      return valueMs === null ? null : Number(valueMs.toPrecision(4));
    });
  return { p50: column(50), p95: column(95), p99: column(99), max: column(100) };
}
