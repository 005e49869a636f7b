import type { Point } from '../storage/chunk.ts';

/** Fewer points are folded one by one, exactly as Prometheus does. */
export const MANY_POINTS = 128;

/** A number made from points, in which the order of joining does not matter. */
export interface Fold {
  readonly empty: number;
  /** Whether it is made from the steps between points, so that the first point adds nothing. */
  readonly isOfSteps?: boolean;
  of(value: number, before: number): number;
  join(left: number, right: number): number;
}

/** Two stacks: `heads[i]` folds from `start + i` up to `middle`, and `tail` from there up to `end`. */
interface Folded {
  readonly heads: number[];
  readonly start: number;
  readonly middle: number;
  tail: number;
  end: number;
}

/** The points of one series in a window, oldest first. As the window slides, each point is folded about twice. */
export class Points {
  private from = 0;
  /** The points before this one are final: no later scrape can come among them. */
  private settled = 0;
  private folded: Map<Fold, Folded> | undefined = undefined;

  constructor(private readonly points: Point[]) {}

  get length(): number {
    return this.points.length - this.from;
  }

  /** A negative index counts from the end. */
  at(index: number): Point {
    return this.points[index < 0 ? this.points.length + index : this.from + index] as Point;
  }

  all(): Point[] {
    return this.points.slice(this.from);
  }

  fold(fold: Fold): number {
    const from = this.from + (fold.isOfSteps ? 1 : 0);
    if (this.settled - from < MANY_POINTS) return this.foldOnto(fold.empty, fold, from, this.points.length);
    this.folded ??= new Map();
    let known = this.folded.get(fold);
    if (!known || from >= known.middle) {
      const heads = Array<number>(this.settled - from);
      for (let at = heads.length - 1; at >= 0; at--)
        heads[at] = fold.join(this.partAt(from + at, fold), heads[at + 1] ?? fold.empty);
      known = { heads, start: from, middle: this.settled, tail: fold.empty, end: this.settled };
      this.folded.set(fold, known);
    }
    known.tail = this.foldOnto(known.tail, fold, known.end, this.settled);
    known.end = this.settled;
    const ofSettled = fold.join(known.heads[from - known.start] as number, known.tail);
    return this.foldOnto(ofSettled, fold, this.settled, this.points.length);
  }

  /** `added` takes the place of every point that was not settled. */
  slide(added: readonly Point[], afterMs: number, settledMs: number): void {
    const { points } = this;
    points.length = this.settled;
    for (const point of added) points.push(point);
    while ((points[this.settled]?.atMs ?? Infinity) <= settledMs) this.settled++;
    while ((points[this.from]?.atMs ?? Infinity) <= afterMs) this.from++;
    if (2 * this.from <= points.length) return;
    points.splice(0, this.from);
    this.settled -= this.from;
    this.from = 0;
    this.folded = undefined;
  }

  private partAt(index: number, fold: Fold): number {
    const before = index > 0 ? (this.points[index - 1] as Point).value : Number.NaN;
    return fold.of((this.points[index] as Point).value, before);
  }

  private foldOnto(start: number, fold: Fold, from: number, until: number): number {
    let result = start;
    for (let index = from; index < until; index++) result = fold.join(result, this.partAt(index, fold));
    return result;
  }
}
