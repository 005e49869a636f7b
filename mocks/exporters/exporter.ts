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
