import type { Labels } from '../../platform/metrics-query.ts';
import { type ApiParameters, BadData, invalid } from './api-parameters.ts';
import type { Prometheus, RangeSeries } from './prometheus.ts';
import { PromqlError } from './promql/error.ts';
import { TYPE_NAMES } from './promql/expression.ts';
import { formatLabelNumber } from './promql/literals.ts';
import { byName, labelValue, signature } from './storage/label-set.ts';
import type { Point } from './storage/stored-series.ts';

const MAX_STEPS = 11_000;
const MAX_ANSWERED_POINTS = 2_000_000;

/** A success, without its `status`. */
export interface Answer {
  readonly data: unknown;
  readonly warnings?: readonly string[];
}

export function instantQuery(prometheus: Prometheus, parameters: ApiParameters, nowMs: number): Answer {
  const atMs = parameters.timeMs('time', nowMs);
  const limit = parameters.limit();
  parameters.expression();
  const result = prometheus.query(parameters.text('query'), atMs);
  if (result.type === 'matrix') return matrix(result.series, limit);
  if (result.type === 'vector') {
    const samples = result.samples.map(({ labels, value }) => ({ metric: labels, value: pair({ atMs, value }) }));
    return limited(samples, limit, (result) => ({ resultType: 'vector', result }));
  }
  const text = result.type === 'scalar' ? formatLabelNumber(result.value) : result.value;
  return { data: { resultType: result.type, result: [atMs / 1000, text] } };
}

export function rangeQuery(prometheus: Prometheus, parameters: ApiParameters): Answer {
  const [startMs, endMs] = [parameters.timeMs('start'), parameters.timeMs('end')];
  if (endMs < startMs) throw invalid('end', 'it is before the start');
  const stepMs = parameters.durationMs('step');
  if (stepMs <= 0) throw invalid('step', 'it must be at least 1ms');
  if (Math.floor((endMs - startMs) / stepMs) > MAX_STEPS) {
    throw new BadData('exceeded maximum resolution of 11,000 points a series; use a longer step');
  }
  const limit = parameters.limit();
  const expression = parameters.expression({ startMs, endMs, stepMs });
  if (expression.type !== 'scalar' && expression.type !== 'vector') {
    throw invalid('query', `a range query needs a scalar or an instant vector, not ${TYPE_NAMES[expression.type]}`);
  }

  const promql = parameters.text('query');
  const found = new Map<string, { labels: Labels; points: Point[] }>();
  let pointCount = 0;
  for (let atMs = startMs; atMs <= endMs; atMs += stepMs) {
    for (const { labels, value } of prometheus.instant(promql, atMs, { startMs, endMs, stepMs })) {
      requireAnswerable(++pointCount);
      const series = found.get(signature(labels));
      if (series) series.points.push({ atMs, value });
      else found.set(signature(labels), { labels, points: [{ atMs, value }] });
    }
  }
  return matrix(inLabelOrder(found), limit);
}

export function listSeries(prometheus: Prometheus, parameters: ApiParameters): Answer {
  if (parameters.selectors().length === 0) throw new BadData('at least one match[] parameter is required');
  return limited(matchingSeries(prometheus, parameters), parameters.limit());
}

export function labelNames(prometheus: Prometheus, parameters: ApiParameters): Answer {
  const names = new Set(matchingSeries(prometheus, parameters).flatMap(Object.keys));
  return limited([...names].sort(), parameters.limit());
}

export function labelValues(prometheus: Prometheus, parameters: ApiParameters, name: string): Answer {
  const values = new Set(matchingSeries(prometheus, parameters).map((labels) => labelValue(labels, name)));
  values.delete('');
  return limited([...values].sort(), parameters.limit());
}

function matchingSeries(prometheus: Prometheus, parameters: ApiParameters): Labels[] {
  const [startMs, endMs] = [parameters.timeMs('start', -Infinity), parameters.timeMs('end', Infinity)];
  const selectors = parameters.selectors();
  const found = (selectors.length > 0 ? selectors : [[]]).flatMap((filters) =>
    prometheus.series(filters, startMs - 1, endMs),
  );
  return inLabelOrder(new Map(found.map((labels) => [signature(labels), labels])));
}

function inLabelOrder<Item>(bySignature: ReadonlyMap<string, Item>): Item[] {
  return [...bySignature].sort(byName).map(([, item]) => item);
}

function matrix(series: readonly RangeSeries[], limit: number): Answer {
  requireAnswerable(series.reduce((count, { points }) => count + points.length, 0));
  return limited(series, limit, (kept) => ({
    resultType: 'matrix',
    result: kept.map(({ labels, points }) => ({ metric: labels, values: points.map(pair) })),
  }));
}

function limited<Item>(items: readonly Item[], limit: number, wrap = (kept: readonly Item[]): unknown => kept): Answer {
  if (items.length <= limit) return { data: wrap(items) };
  return { data: wrap(items.slice(0, limit)), warnings: ['results truncated due to limit'] };
}

function requireAnswerable(pointCount: number): void {
  if (pointCount > MAX_ANSWERED_POINTS) throw new PromqlError(`the answer has over ${MAX_ANSWERED_POINTS} samples`);
}

/** A sample has an exponent just where JavaScript writes one, but of at least two digits. A scalar never has one. */
function pair({ atMs, value }: Point): [number, string] {
  const text = String(value);
  return [atMs / 1000, text.includes('e') ? text.replace(/e-(\d)$/, 'e-0$1') : formatLabelNumber(value)];
}
