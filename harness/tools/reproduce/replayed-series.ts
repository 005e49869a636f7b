import { GPU_QUERY } from '../../../analyzer/metrics/gpu-metrics.ts';
import { serverQuery } from '../../../analyzer/metrics/server-metrics.ts';
import { sum } from '../../../platform/numbers.ts';
import {
  indexAt,
  intervalMsOf,
  isCounter,
  type PodMetric,
  type RecordedPoint,
  spanOf,
} from '../../input/metrics/pod-metrics.ts';
import { RECORDED_SPAN_MS, type RecordedMetrics } from '../../model/recorded-metrics.ts';

const READ_BY_ANALYZER = new Set(`${serverQuery('NIM')} ${GPU_QUERY}`.match(/[\w:]+_[\w:]+/g));
/** The analyzer asks only whether two of these are the same, so a number can stand in for the text. */
const NUMBERED_LABELS = ['engine', 'UUID', 'GPU_I_ID', 'modelName'];
/** The analyzer takes samples that are much further apart for an outage. */
export const SPARSE_MS = 60_000;
const MAX_POINTS = 2_000_000;

export const isReplayed = (metric: string) => READ_BY_ANALYZER.has(metric);

const isServerError = ({ labels }: PodMetric) => labels.status === '5xx' && labels.handler?.startsWith('/v1/');

/** The points from `fromMs` on, with straight lines across the gaps of a sparse series. */
function pointsSince({ metric, points }: PodMetric, fromMs: number): RecordedPoint[] {
  const intervalMs = intervalMsOf(points);
  const first = indexAt(points, fromMs);
  return points.slice(first).flatMap(([atMs, value], index): RecordedPoint[] => {
    const [earlierMs, earlier] = points[first + index - 1] ?? [atMs, value];
    const filled: RecordedPoint[] = [];
    const gapMs = atMs - earlierMs;
    if (intervalMs > SPARSE_MS && gapMs <= 2 * intervalMs) {
      const start = isCounter(metric) && value < earlier ? 0 : earlier;
      const stepMs = gapMs / Math.ceil(gapMs / SPARSE_MS);
      for (let backMs = stepMs; backMs < gapMs - 1 && atMs - backMs >= fromMs; backMs += stepMs) {
        // An error code has no values in between.
        const between = metric.includes('XID') ? earlier : value - ((value - start) * backMs) / gapMs;
        filled.unshift([Math.round(atMs - backMs), between]);
      }
    }
    return [...filled, [atMs, value]];
  });
}

/** The last stretch of what the analyzer reads, timed from 0. No label's text is kept but for `scriptWords`, so no secret is. */
export function replayedSeries(
  seriesByPod: ReadonlyMap<string, readonly PodMetric[]>,
  scriptWords: ReadonlySet<string>,
): RecordedMetrics['series'] {
  const isKept = (one: PodMetric) =>
    scriptWords.has(one.metric) ||
    (isReplayed(one.metric) && (one.metric !== 'http_requests_total' || isServerError(one)));
  const all = [...seriesByPod].flatMap(([pod, series]) => series.filter(isKept).map((one) => ({ ...one, pod })));
  const span = spanOf(all);
  const pointsPerMs = sum(all.map(({ points }) => 1 / Math.min(intervalMsOf(points) || SPARSE_MS, SPARSE_MS)));
  const fromMs = Math.max(span.fromMs, span.untilMs - Math.min(RECORDED_SPAN_MS, MAX_POINTS / pointsPerMs));
  const numbers = new Map<string, string>();
  const numberOf = (text: string) => numbers.get(text) ?? (numbers.set(text, String(numbers.size)).get(text) as string);

  return all.flatMap((one) => {
    const { pod, metric } = one;
    const points = pointsSince(one, fromMs).map(([atMs, value]): [number, number] => [
      Math.floor(atMs - fromMs),
      value,
    ]);
    const labels = {
      series: numberOf(JSON.stringify(one.labels)),
      ...Object.fromEntries(
        NUMBERED_LABELS.flatMap((name) => (one.labels[name] ? [[name, numberOf(one.labels[name])]] : [])),
      ),
      ...(isServerError(one) && { status: '5xx', handler: '/v1/' }),
      ...Object.fromEntries(
        Object.entries(scriptWords.has(metric) ? one.labels : {}).flatMap(([name, value]) => {
          const isPlain = scriptWords.has(value) || (name === 'le' && /^[\d.e+]+$|Inf$/.test(value));
          return isPlain || scriptWords.has(name) ? [[name, isPlain ? value : numberOf(value)]] : [];
        }),
      ),
    };
    const distinct = points.filter(([atMs], index) => atMs !== points[index + 1]?.[0]);
    return distinct.length > 0 ? [{ pod, metric, labels, points: distinct }] : [];
  });
}
