import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import { type Expression, operandsOf } from '../../../mocks/prometheus/promql/expression.ts';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { METRIC_NAME } from '../../../mocks/prometheus/storage/label-set.ts';

/** What a column's header says of its values: the seconds that each is counted over, or else what they are. */
export type Measure = number | 'counter' | 'count' | 'unsaid' | 'unclear';

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 };
const UNIT = '(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\\b';
/** Each is matched against a header's words, and the first that matches counts. */
const WORDINGS: readonly (readonly [RegExp, Measure?])[] = [
  // Requests/min, req_per_5m, calls every 30 seconds
  [new RegExp(`(?:/|\\b(?:per|every)) ?(?<times>[1-9]\\d*)? ?(?<unit>${UNIT})`)],
  [/\b(?:an?|each) (?<unit>second|minute|hour|day)\b/],
  [/\b[rqt]p(?<unit>[smhd])\b/],
  [/\b(?<unit>minutely|hourly|daily)\b/],
  [/\b(i?rate(\d+[smhd])?|throughput)\b/, 1],
  // A recording rule, job:requests:increase5m, or a title, Request count (5 min)
  [new RegExp(`\\b(?:increase|count) ?(?:in |over )?(?<times>[1-9]\\d*) ?(?<unit>${UNIT})`)],
  [/\b(cumulative|counter|running total)\b/, 'counter'],
  [/\b(counts?|increase|delta|number of|num requests|total requests|requests total)\b/, 'count'],
  // Requests (5m), which may be a count in that time or a rate over it
  [new RegExp(`\\brequests (?:in |over )?\\d+ ?${UNIT}`), 'unclear'],
];
/** As Prometheus names one. Every histogram of requests has a `_count` of them, whatever else it measures. */
const COUNTER_NAME = /\w_(total|count)\b/i;
const NO_ARRIVALS =
  /\b(tokens?|tpm|bytes|running(?! total)|waiting|in ?flight|concurren(t|cy)|latency|ttft|seconds sum)\b/;
/** A call, a product, or a metric divided by a number. */
const MAY_BE_QUERY = /[(*]|_[^\s/]* ?\/ ?\d/;

const PER_SECOND = /^(i?rate|deriv)$/;
const OVER_ITS_RANGE = /^(increase|delta)$/;
const KEEPS_UNIT =
  /^(sum|avg|m(in|ax)|topk|round|ceil|floor|abs|clamp.*|label_.*|sort.*|(avg|min|max|last)_over_time|or|and|unless|[<>!]=?)$/;
/** A smaller factor on a rate scales the load, and a larger one changes the unit. */
const LEAST_CHANGE_OF_UNIT = 10;

const withoutLabels = (legend: string) => legend.replace(/\{(?:[^{}]*?__name__="([^"]*)")?[^{}]*\}/g, ' $1');
const wordsOf = (legend: string) =>
  withoutLabels(legend)
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z\d/]+/g, ' ')
    .trim();

function measureOfName(name: string): Measure {
  const words = wordsOf(name);
  if (/^[\w:.]+_total$/i.test(withoutLabels(name).trim())) return 'counter';
  const isCounter = COUNTER_NAME.test(withoutLabels(name));
  for (const [wording, measure] of WORDINGS) {
    const match = wording.exec(words);
    if (!match) continue;
    if (measure === 'count' && isCounter) break;
    const { times, unit = '' } = match.groups ?? {};
    return measure ?? Number(times || 1) * SECONDS[unit.charAt(0) as keyof typeof SECONDS];
  }
  return isCounter ? 'counter' : 'unsaid';
}

function constantOf(query: Expression): number {
  if (query.kind === 'number') return query.value;
  if (query.kind !== 'binary' || query.symbol !== '*') return Number.NaN;
  return constantOf(query.left) * constantOf(query.right);
}

function measureOfQuery(query: Expression): Measure {
  const [first, second] = query.kind === 'aggregation' ? [query.operand] : operandsOf(query);
  if ('matchers' in query) return measureOfName(query.matchers.find(({ name }) => name === METRIC_NAME)?.value ?? '');
  if (!first) return 'unclear';
  const operation = query.kind === 'binary' ? query.symbol : 'name' in query ? query.name : query.kind;
  if (PER_SECOND.test(operation)) return 1;
  if (OVER_ITS_RANGE.test(operation) && 'rangeMs' in first) return first.rangeMs / 1000;
  const measure = measureOfQuery(first);
  if (KEEPS_UNIT.test(operation) || operation === 'subquery') return measure;
  if (!second) return 'unclear';
  if (operation === '*' && first.type === 'scalar') return scaled(measureOfQuery(second), constantOf(first));
  if (operation === '*') return scaled(measure, constantOf(second));
  if (operation === '/') return scaled(measure, 1 / constantOf(second));
  const isSum = operation === '+' || (operation === '-' && measure !== 'counter');
  return isSum && measure === measureOfQuery(second) ? measure : 'unclear';
}

/** `rate(a[5m]) * 60` and `increase(a[5m]) / 5` are both a minute's requests. */
function scaled(measure: Measure, factor: number): Measure {
  if (typeof measure !== 'number') return 'unclear';
  const unit = Object.values(SECONDS).find((seconds) => Math.abs((measure * factor) / seconds - 1) < 0.01);
  return unit ?? (measure === 1 && factor < LEAST_CHANGE_OF_UNIT ? 1 : 'unclear');
}

/**
 * Where a panel has no legend, Grafana heads the column with the query, and that is evidence above any unit in the cells.
 * `stepMs` is the time between rows.
 */
export function readLegend(legend: string, stepMs: number) {
  const other = /_count\b/i.test(legend) ? undefined : NO_ARRIVALS.exec(wordsOf(legend))?.[0];
  if (!MAY_BE_QUERY.test(withoutLabels(legend))) return { other, isQuery: false, measure: measureOfName(legend) };
  const step = legend.toLowerCase().replace(/\$\{?__interval\b\}?/g, `${Math.ceil(stepMs)}ms`);
  try {
    // Any range gives a rate a second.
    const query = parsePromql(/\b(increase|delta)\b/.test(step) ? step : step.replace(/\[\$[^\]]*\]/g, '[1m]'));
    return { other, isQuery: true, measure: measureOfQuery(query) };
  } catch (error) {
    if (!(error instanceof PromqlError)) throw error;
    // A title, LogQL, or a query that was cut short.
    const measure = /\*|increase|_over_time/i.test(withoutLabels(legend)) ? 'unclear' : measureOfName(legend);
    return { other, isQuery: false, measure };
  }
}
