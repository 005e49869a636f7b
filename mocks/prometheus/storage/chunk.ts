import type { Labels } from '../../../platform/metrics-query.ts';
import type { Series } from '../../exporters/exposition.ts';
import type { TargetLabels } from './label-set.ts';

export interface Point {
  readonly atMs: number;
  readonly value: number;
}

/** One series as a query sees it: a column in each chunk that holds it. */
export class StoredSeries {
  private readonly parts: { readonly chunk: Chunk; readonly column: number }[] = [];

  constructor(readonly labels: Labels) {}

  addColumn(chunk: Chunk, column: number): void {
    this.parts.push({ chunk, column });
  }

  /** The newest point in (afterMs, throughMs], unless the series has gone stale since. */
  latest(afterMs: number, throughMs: number): Point | undefined {
    let newestMs = afterMs;
    let newest: Point | undefined;
    for (const { chunk, column } of this.parts) {
      if (chunk.staleAtMs <= throughMs) {
        if (chunk.staleAtMs <= newestMs) continue;
        newestMs = chunk.staleAtMs;
        newest = undefined;
        continue;
      }
      const row = chunk.countThrough(throughMs) - 1;
      if (row < 0) continue;
      const atMs = chunk.timesMs[row] as number;
      if (atMs <= afterMs || atMs < newestMs || (atMs === newestMs && newest)) continue;
      newestMs = atMs;
      newest = { atMs, value: chunk.valueAt(row, column) };
    }
    return newest;
  }

  hasPointBetween(afterMs: number, throughMs: number): boolean {
    return this.parts.some(({ chunk }) => chunk.countThrough(throughMs) > chunk.countThrough(afterMs));
  }

  /** The points in (afterMs, throughMs], oldest first. */
  between(afterMs: number, throughMs: number): Point[] {
    const points: Point[] = [];
    for (const { chunk, column } of this.parts) {
      const end = chunk.countThrough(throughMs);
      for (let row = chunk.countThrough(afterMs); row < end; row++) {
        points.push({ atMs: chunk.timesMs[row] as number, value: chunk.valueAt(row, column) });
      }
    }
    if (this.parts.length === 1) return points;
    // Two targets can write one series at once. Of two samples with one time, the first stays.
    return points
      .sort((left, right) => left.atMs - right.atMs)
      .filter((point, index) => index === 0 || point.atMs !== points[index - 1]?.atMs);
  }
}

/** Consecutive scrapes of one target that all held the same series: a row for each scrape, a column for each series. */
export class Chunk {
  readonly timesMs: number[] = [];
  /** A scrape that changed nothing shares the row before it. */
  private readonly rows: Row[] = [];
  /** When its series went stale. One that goes on in another chunk has a sample at that time, which wins. */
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

/**
 * The values of one scrape. Most are bucket counts, so a row is usually 32-bit cells: a cell that is not negative is
 * the value, and a negative one points to the two halves of a double at the end of the row.
 */
export type Row = Int32Array | Float64Array;

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

/** Copies the values without loss, into `spare` if that has the right shape. */
function packRow(values: Float64Array, spare: Row | undefined): Row {
  const width = values.length;
  let length = width;
  for (let column = 0; column < width; column++) {
    if (!fitsCell(values[column] as number)) length += 2;
  }
  if (length >= 2 * width) {
    const row = spare instanceof Float64Array && spare.length === width ? spare : new Float64Array(width);
    row.set(values);
    return row;
  }

  const row = spare instanceof Int32Array && spare.length >= length ? spare : new Int32Array(length);
  let free = width;
  for (let column = 0; column < width; column++) {
    const value = values[column] as number;
    if (fitsCell(value)) {
      row[column] = value;
      continue;
    }
    double[0] = value;
    row[column] = -free;
    row[free++] = halves[0] as number;
    row[free++] = halves[1] as number;
  }
  return row;
}

function readRow(row: Row, column: number): number {
  const cell = row[column] as number;
  if (cell >= 0 || row instanceof Float64Array) return cell;
  halves[0] = row[-cell] as number;
  halves[1] = row[1 - cell] as number;
  return double[0] as number;
}

function rowHolds(row: Row, values: Float64Array): boolean {
  for (let column = 0; column < values.length; column++) {
    if (!Object.is(readRow(row, column), values[column])) return false;
  }
  return true;
}

function fitsCell(value: number): boolean {
  return value > 0 ? (value | 0) === value : Object.is(value, 0);
}
