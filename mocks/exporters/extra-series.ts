import type { Labels } from '../../platform/metrics-query.ts';
import type { Exposition, MetricFamily } from './exporter.ts';

/** A new value for the series of this name that have these labels, and maybe others. */
export interface SeriesChange {
  readonly name: string;
  readonly labels: Labels;
  /** A gauge's value, or how much a counter rises in a second. */
  readonly value: number;
}

/** A series that a scenario adds to a pod's page. */
export interface ExtraSeries extends SeriesChange {
  readonly type: 'gauge' | 'counter';
  /** The family of the server's own that it repeats. `type` and `value` then count for nothing. */
  readonly mirrors?: string | undefined;
}

export function isChangedBy(series: ExtraSeries, { name, labels }: SeriesChange): boolean {
  return series.name === name && Object.entries(labels).every(([label, text]) => series.labels[label] === text);
}

interface Column {
  readonly series: ExtraSeries;
  value: number;
  /** Of a counter, at `sinceMs`. */
  total: number;
}

/** Appends a scenario's own series to a server's page. */
export class ExtraExporter {
  private readonly columns: readonly Column[];
  private readonly families: readonly MetricFamily[];
  private readonly joined = new WeakMap<readonly MetricFamily[], readonly MetricFamily[]>();

  constructor(
    series: readonly ExtraSeries[],
    private sinceMs: number,
  ) {
    const families = [...new Map(series.map(({ name, type }) => [name, type]))].map(([name, type]) => ({
      name,
      type,
      help: 'Defined by the scenario.',
      series: series.filter((one) => one.name === name),
    }));
    this.families = families;
    this.columns = families
      .flatMap(({ series }) => series)
      .map((series) => ({ series, value: series.value, total: 0 }));
  }

  /** `changes` are all that are in force, oldest first. While frozen, gauges keep the value that they have. */
  change(changes: readonly SeriesChange[], isFrozen: boolean, nowMs: number): void {
    for (const column of this.columns) {
      const { series } = column;
      if (series.type === 'counter') column.total = this.read(column, nowMs);
      else if (isFrozen) continue;
      column.value = (changes.findLast((change) => isChangedBy(series, change)) ?? series).value;
    }
    this.sinceMs = nowMs;
  }

  resetCounters(nowMs: number): void {
    for (const column of this.columns) column.total = 0;
    this.sinceMs = nowMs;
  }

  appendTo(page: Exposition, nowMs: number): Exposition {
    if (this.columns.length === 0) return page;
    const families = this.joined.get(page.families) ?? [...page.families, ...this.families];
    this.joined.set(page.families, families);
    const values = new Float64Array(page.values.length + this.columns.length);
    values.set(page.values);
    values.set(
      this.columns.map((column) => this.read(column, nowMs)),
      page.values.length,
    );
    return { families, values };
  }

  private read({ series, value, total }: Column, nowMs: number): number {
    return series.type === 'gauge' ? value : total + (value * (nowMs - this.sinceMs)) / 1000;
  }
}
