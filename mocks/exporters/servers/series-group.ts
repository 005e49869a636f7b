import type { Labels } from '../../../platform/metrics-query.ts';
import type { Histogram } from '../../server/histogram.ts';
import type { ServerStats } from '../../server/stats.ts';
import type { EngineGauges, SeriesGroup } from './server-flavour.ts';

export function sumOver<Engine>(
  all: readonly Engine[],
  chosen: readonly number[],
  read: (engine: Engine) => number,
): number {
  let sum = 0;
  for (const index of chosen) sum += read(all[index] as Engine);
  return sum;
}

export function addHistogram(
  values: Float64Array,
  start: number,
  histogram: Histogram,
  lastBuckets: readonly number[],
): void {
  const { counts } = histogram;
  let position = start;
  let bucket = 0;
  let cumulative = 0;
  for (const lastBucket of lastBuckets) {
    while (bucket <= lastBucket) cumulative += counts[bucket++] as number;
    (values[position++] as number) += cumulative;
  }
  (values[position] as number) += histogram.count;
  (values[position + 1] as number) += histogram.sum;
}

export function singleSeries(
  name: string,
  labels: Labels,
  read: (stats: ServerStats, gauges: readonly EngineGauges[]) => number,
): SeriesGroup {
  return {
    series: [seriesOf(name, labels)],
    write(values, start, stats, gauges) {
      values[start] = read(stats, gauges);
    },
  };
}

export function seriesOf(name: string, labels: Labels) {
  return { name, labels: Object.fromEntries(Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1))) };
}
