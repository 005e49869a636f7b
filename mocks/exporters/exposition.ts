import { memoize } from '../../platform/grouping.ts';
import type { Labels } from '../../platform/metrics-query.ts';

/** One line of a `/metrics` page, without its value. `name` is whole, with any `_bucket` or `_sum`. */
export interface Series {
  readonly name: string;
  readonly labels: Labels;
}

export interface MetricFamily {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram' | 'summary';
  readonly help: string;
  readonly series: readonly Series[];
}

/** A `/metrics` page as numbers, so that a scrape in virtual time builds no text. */
export interface Exposition {
  /** The very same array for as long as the set of series stays the same, so readers can cache by identity. */
  readonly families: readonly MetricFamily[];
  /** One value for each series, in order. The exporter may reuse the array, so a reader copies it. */
  readonly values: Float64Array;
}

/** The names of the series that something can read, so that others need not be made. Undefined stands for all. */
export type SeriesNames = readonly string[] | undefined;

export const isAmong = (names: SeriesNames, name: string) => names?.includes(name) ?? true;

export const hasBuckets = (names: SeriesNames) => names?.some((name) => name.endsWith('_bucket')) ?? true;

/** A `/metrics` page in Prometheus's text format, version 0.0.4. */
export function renderExposition({ families, values }: Exposition): string {
  const template = templateOf(families);
  let page = '';
  values.forEach((value, index) => {
    page += `${template[index]}${renderValue(value)}\n`;
  });
  return page + template[values.length];
}

/** The text that goes before each value, and then the text after the last. */
const templateOf = memoize((families: readonly MetricFamily[]) => {
  const template: string[] = [];
  let comments = '';
  for (const { name, type, help, series } of families) {
    comments += `# HELP ${name} ${escapeText(help)}\n# TYPE ${name} ${type}\n`;
    for (const one of series) {
      template.push(`${comments}${renderSeries(one)} `);
      comments = '';
    }
  }
  return [...template, comments];
});

function renderSeries({ name, labels }: Series): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escapeText(text).replaceAll('"', '\\"')}"`);
  return pairs.length === 0 ? name : `${name}{${pairs.join(',')}}`;
}

function escapeText(text: string): string {
  return text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
}

function renderValue(value: number): string {
  if (value === Infinity) return '+Inf';
  return value === -Infinity ? '-Inf' : String(value);
}

export function renderBound(bound: number): string {
  if (bound === Infinity) return '+Inf';
  return Number.isInteger(bound) ? bound.toFixed(1) : String(bound);
}
