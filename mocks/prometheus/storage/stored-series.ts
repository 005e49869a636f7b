import type { Labels } from '../../../platform/metrics-query.ts';
import type { Stretch } from './stretch.ts';

export interface Point {
  readonly atMs: number;
  readonly value: number;
}

/** One series as a query sees it: a column in each stretch that holds it. */
export class StoredSeries {
  private readonly parts: { readonly stretch: Stretch; readonly column: number }[] = [];

  constructor(readonly labels: Labels) {}

  addColumn(stretch: Stretch, column: number): void {
    this.parts.push({ stretch, column });
  }

  /** The newest point in (afterMs, throughMs], unless the series has gone stale since. */
  latest(afterMs: number, throughMs: number): Point | undefined {
    let newestMs = afterMs;
    let newest: Point | undefined;
    for (const { stretch, column } of this.parts) {
      if (stretch.staleAtMs <= throughMs) {
        if (stretch.staleAtMs <= newestMs) continue;
        newestMs = stretch.staleAtMs;
        newest = undefined;
        continue;
      }
      const row = stretch.countThrough(throughMs) - 1;
      if (row < 0) continue;
      const atMs = stretch.timesMs[row] as number;
      if (atMs <= afterMs || atMs < newestMs || (atMs === newestMs && newest)) continue;
      newestMs = atMs;
      newest = { atMs, value: stretch.valueAt(row, column) };
    }
    return newest;
  }

  hasPointBetween(afterMs: number, throughMs: number): boolean {
    return this.parts.some(({ stretch }) => stretch.countThrough(throughMs) > stretch.countThrough(afterMs));
  }

  /** The points in (afterMs, throughMs], oldest first. */
  between(afterMs: number, throughMs: number): Point[] {
    const points: Point[] = [];
    for (const { stretch, column } of this.parts) {
      const end = stretch.countThrough(throughMs);
      for (let row = stretch.countThrough(afterMs); row < end; row++) {
        points.push({ atMs: stretch.timesMs[row] as number, value: stretch.valueAt(row, column) });
      }
    }
    if (this.parts.length === 1) return points;
    // Two targets can write one series at once. Of two samples with one time, the first stays.
    return points
      .sort((left, right) => left.atMs - right.atMs)
      .filter((point, index) => index === 0 || point.atMs !== points[index - 1]?.atMs);
  }
}
