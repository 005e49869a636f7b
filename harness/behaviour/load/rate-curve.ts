import type { RatePlan, Window } from '../../model/scenario.ts';

/** A rate of arrivals that ramps, bursts or follows a table. It is a line in pieces, so its integral has an exact inverse. */
export class RateCurve {
  /** In arrivals a millisecond, for each millisecond. */
  private readonly rampSlope: number;
  /** With bursts, the even pieces are the bursts and the odd ones the time between. */
  private piece = 0;
  private atMs: number;

  constructor(
    private readonly plan: RatePlan,
    private readonly window: Window,
  ) {
    const { perSecond, finalPerSecond = perSecond } = plan;
    this.rampSlope = (finalPerSecond - perSecond) / 1000 / (window.untilMs - window.fromMs);
    this.atMs = window.fromMs;
  }

  /** Moves on by the time in which `arrivals` are expected. Infinity once that is past the window. */
  advanceBy(arrivals: number): number {
    const { untilMs } = this.window;
    let left = arrivals;
    while (this.atMs < untilMs) {
      const [perMs, slope] = this.lineHere();
      const endMs = Math.min(untilMs, this.pieceEndMs());
      const spanMs = endMs - this.atMs;
      const inPiece = (perMs + (slope * spanMs) / 2) * spanMs;
      if (left < inPiece) {
        // This form of the quadratic's root also holds where the slope is 0.
        if (left > 0) this.atMs += (2 * left) / (perMs + Math.sqrt(Math.max(0, perMs ** 2 + 2 * slope * left)));
        return this.atMs < untilMs ? this.atMs : Infinity;
      }
      left -= inPiece;
      this.atMs = endMs;
      this.piece++;
    }
    return Infinity;
  }

  /** The rate now, in arrivals a millisecond, and its slope. */
  private lineHere(): [perMs: number, slope: number] {
    const { perSecond, burst, points } = this.plan;
    const sinceMs = this.atMs - this.window.fromMs;
    if (burst && this.piece % 2 === 0) return [burst.perSecond / 1000, 0];
    if (!points) return [perSecond / 1000 + this.rampSlope * sinceMs, this.rampSlope];
    const [from, to] = [points[this.piece - 1], points[this.piece]];
    if (!from || !to) return [0, 0];
    const slope = (to.perSecond - from.perSecond) / 1000 / (to.atMs - from.atMs);
    return [from.perSecond / 1000 + slope * (sinceMs - from.atMs), slope];
  }

  private pieceEndMs(): number {
    const { burst, points } = this.plan;
    if (points) return this.window.fromMs + (points[this.piece]?.atMs ?? Infinity);
    if (!burst) return Infinity;
    const periodStartMs = this.window.fromMs + Math.floor(this.piece / 2) * burst.everyMs;
    return periodStartMs + (this.piece % 2 === 0 ? burst.forMs : burst.everyMs);
  }
}
