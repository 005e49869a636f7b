import { round } from '../../../platform/numbers.ts';
import type { Band } from '../../../reports/run/series.ts';
import type { TimeAxis } from '../../model/charting.ts';
import type { Window } from '../../model/scenario.ts';

interface Cell {
  last: number;
  min: number;
  max: number;
  area: number;
  heldMs: number;
}

/** Sorts a value that changes in steps into buckets. However short a step is, it shows in the extremes. */
export class BandBuilder {
  private readonly cells: (Cell | undefined)[];

  constructor(
    private readonly axis: TimeAxis,
    private readonly decimals = 2,
  ) {
    this.cells = axis.buckets.map(() => undefined);
  }

  hold(value: number, { fromMs, untilMs }: Window): void {
    const { buckets, bucketMs } = this.axis;
    for (let index = Math.floor(fromMs / bucketMs); index < buckets.length; index++) {
      const bucket = buckets[index] as Window;
      const heldMs = Math.min(untilMs, bucket.untilMs) - Math.max(fromMs, bucket.fromMs);
      if (heldMs <= 0) return;
      const cell = this.cells[index] ?? { last: value, min: value, max: value, area: 0, heldMs: 0 };
      this.cells[index] = cell;
      cell.min = Math.min(cell.min, value);
      cell.max = Math.max(cell.max, value);
      cell.last = value;
      cell.area += value * heldMs;
      cell.heldMs += heldMs;
    }
  }

  band(): Band {
    const column = (read: (cell: Cell) => number) =>
      this.cells.map((cell) => (cell ? round(read(cell), this.decimals) : null));
    return {
      min: column(({ min }) => min),
      mean: column(({ area, heldMs }) => area / heldMs),
      max: column(({ max }) => max),
      last: column(({ last }) => last),
    };
  }
}
