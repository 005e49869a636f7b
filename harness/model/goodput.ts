import type { Window } from './scenario.ts';
import type { Outcome } from './tally.ts';

export interface LatencyLimits {
  readonly ttftMs: number;
  /** On a request's mean gap between tokens. */
  readonly itlMs: number;
}

export const SLICE_MS = 10_000;

/** The requests that arrived in one slice of a run. */
export interface Slice {
  requests: number;
  rejected: number;
  /** Completed within both limits. */
  good: number;
  /** Too slow, refused, or given up on: what overload does to a request, unlike an error. */
  crowdedOut: number;
}

/** Judges each request against both limits at once, which two histograms cannot. */
export class Goodput {
  readonly slices: readonly Slice[];

  constructor(
    private readonly limits: LatencyLimits,
    private readonly window: Window,
  ) {
    const length = Math.ceil((window.untilMs - window.fromMs) / SLICE_MS);
    this.slices = Array.from({ length }, () => ({ requests: 0, rejected: 0, good: 0, crowdedOut: 0 }));
  }

  count(outcome: Outcome, arrivedMs: number, firstTokenMs: number, endMs: number, tokens: number): void {
    const { limits, window } = this;
    if (arrivedMs < window.fromMs || arrivedMs >= window.untilMs) return;
    const slice = this.slices[Math.floor((arrivedMs - window.fromMs) / SLICE_MS)] as Slice;
    const isGood =
      outcome === 'completed' &&
      firstTokenMs - arrivedMs <= limits.ttftMs &&
      (tokens < 2 || (endMs - firstTokenMs) / (tokens - 1) <= limits.itlMs);
    slice.requests++;
    if (outcome === 'rejected') slice.rejected++;
    if (isGood) slice.good++;
    else if (outcome !== 'failed') slice.crowdedOut++;
  }
}
