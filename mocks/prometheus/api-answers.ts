import type { Labels } from '../../platform/metrics-query.ts';
import type { Prometheus, RangeSeries } from './prometheus.ts';
import { PromqlError } from './promql/error.ts';
import { seriesOverSteps } from './promql/evaluation.ts';
import { type QuerySpan, TYPE_NAMES } from './promql/expression.ts';
import { formatLabelNumber, numberLiteral, parseLabelNumber } from './promql/literals.ts';
import { type Expression, parsePromql } from './promql/parse.ts';
import type { Point } from './storage/chunk.ts';
import { inLabelOrder, type LabelFilter, labelValue, signature } from './storage/label-set.ts';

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
  const steps = Math.floor((endMs - startMs) / stepMs);
  if (steps > MAX_STEPS) {
    throw new BadData('exceeded maximum resolution of 11,000 points a series; use a longer step');
  }
  const limit = parameters.limit();
  const expression = parameters.expression({ startMs, endMs, stepMs });
  if (expression.type !== 'scalar' && expression.type !== 'vector') {
    throw invalid('query', `a range query needs a scalar or an instant vector, not ${TYPE_NAMES[expression.type]}`);
  }

  const promql = parameters.text('query');
  let pointCount = 0;
  const series = seriesOverSteps(startMs, stepMs, steps + 1, (atMs) => {
    const samples = prometheus.instant(promql, atMs, { startMs, endMs, stepMs });
    pointCount += samples.length;
    requireAnswerable(pointCount);
    return samples;
  });
  return matrix(series, limit);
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

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;
const DURATION = /^(?:\d+y)?(?:\d+w)?(?:\d+d)?(?:\d+h)?(?:\d+m)?(?:\d+s)?(?:\d+ms)?$/;
const MAX_VALUE_LENGTH = 64;

/** The API's `bad_data`: the request is wrong whatever the data. */
export class BadData extends Error {}

const invalid = (name: string, reason: string) => new BadData(`invalid parameter "${name}": ${reason}`);

/** The parameters of one request to the HTTP API. An empty one counts as left out. */
export class ApiParameters {
  constructor(private readonly form: URLSearchParams) {}

  text(name: string): string {
    return this.form.get(name) ?? '';
  }

  timeMs(name: string, defaultMs?: number): number {
    const text = this.text(name);
    if (text === '' && defaultMs !== undefined) return defaultMs;
    return this.read(name, 'timestamp', () => Math.round((parseLabelNumber(text) ?? dateMs(text) / 1000) * 1000));
  }

  durationMs(name: string): number {
    const text = this.text(name);
    const withUnits = () => (text !== '' && DURATION.test(text) ? numberLiteral(text, { line: 1, column: 1 }) : NaN);
    return this.read(name, 'duration', () => Math.round((parseLabelNumber(text) ?? withUnits()) * 1000));
  }

  /** 0 means no limit. */
  limit(): number {
    const text = this.text('limit');
    if (!/^\d*$/.test(text)) throw invalid('limit', 'expected a whole number, 0 or more');
    return Number(text) || Infinity;
  }

  expression(span?: QuerySpan): Expression {
    if (this.text('timeout') !== '') this.durationMs('timeout');
    if (this.text('lookback_delta') !== '') throw invalid('lookback_delta', 'not supported by the embedded Prometheus');
    return parseAs('query', this.text('query'), span);
  }

  selectors(): (readonly LabelFilter[])[] {
    return this.form.getAll('match[]').map((text) => {
      const selector = parseAs('match[]', text);
      const isPlain = selector.kind === 'selector' && !selector.offsetMs && selector.pinnedMs === undefined;
      if (!isPlain) throw invalid('match[]', 'expected a series selector');
      return selector.matchers;
    });
  }

  private read(name: string, noun: string, parseMs: () => number): number {
    const text = this.text(name);
    const ms = text.length <= MAX_VALUE_LENGTH ? parseMs() : NaN;
    if (Number.isSafeInteger(ms)) return ms;
    throw invalid(name, `cannot parse ${JSON.stringify(text.slice(0, MAX_VALUE_LENGTH))} to a valid ${noun}`);
  }
}

function dateMs(text: string): number {
  const [, day] = RFC_3339.exec(text) ?? [];
  // JavaScript would read 30 February as a day in March.
  return day !== undefined && new Date(day).toJSON()?.startsWith(day) ? Date.parse(text) : NaN;
}

function parseAs(name: string, text: string, span?: QuerySpan): Expression {
  try {
    return parsePromql(text, span);
  } catch (error) {
    throw error instanceof PromqlError ? invalid(name, error.message) : error;
  }
}
