import type { Labels } from '../../../platform/metrics-query.ts';
import type { Series } from '../../exporters/exporter.ts';
import { packRow, type Row, readRow, rowHolds } from './row.ts';
import type { TargetLabels } from './target-labels.ts';

/** Consecutive scrapes of one target that all held the same series: a row for each scrape, a column for each series. */
export class Stretch {
  readonly timesMs: number[] = [];
  /** A scrape that changed nothing shares the row before it. */
  private readonly rows: Row[] = [];
  /** When its series went stale. One that goes on in another stretch has a sample at that time, which wins. */
  staleAtMs = Number.POSITIVE_INFINITY;
  /** The stored labels of the columns that queries have selected so far. */
  readonly selectedLabels = new Map<number, Labels>();
  private spareRow: Row | undefined;

  constructor(
    readonly target: TargetLabels,
    readonly columns: readonly Series[],
  ) {}

  append(atMs: number, values: Float64Array): void {
    const previous = this.rows.at(-1);
    this.timesMs.push(atMs);
    if (previous && rowHolds(previous, values)) {
      this.rows.push(previous);
      return;
    }
    this.rows.push(packRow(values, this.spareRow));
    this.spareRow = undefined;
  }

  valueAt(row: number, column: number): number {
    return readRow(this.rows[row] as Row, column);
  }

  /** Returns the time of the newest row dropped, or -Infinity. */
  dropThrough(limitMs: number): number {
    let droppedMs = Number.NEGATIVE_INFINITY;
    while (this.timesMs.length > 0 && (this.timesMs[0] as number) <= limitMs) {
      droppedMs = this.timesMs.shift() as number;
      const row = this.rows.shift();
      if (row !== this.rows[0]) this.spareRow = row;
    }
    return droppedMs;
  }

  /** How many rows there are at or before a time. */
  countThrough(atMs: number): number {
    let low = 0;
    let high = this.timesMs.length;
    if (high === 0 || (this.timesMs[high - 1] as number) <= atMs) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.timesMs[middle] as number) <= atMs) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
