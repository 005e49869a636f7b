import type { Scenario, Window } from './scenario.ts';
import type { Outcome } from './tally.ts';

export interface LatencyLimits {
  readonly ttftMs: number;
  /** On a request's mean inter-token latency. */
  readonly itlMs: number;
}

export const DEFAULT_LIMITS: LatencyLimits = { ttftMs: 2000, itlMs: 100 };

export function limitsOf({ objective }: Pick<Scenario, 'objective'>): LatencyLimits {
  return { ttftMs: objective.ttftMs ?? DEFAULT_LIMITS.ttftMs, itlMs: objective.itlMs ?? DEFAULT_LIMITS.itlMs };
}

/** Each request is judged against both limits at once, which two histograms cannot do. */
export function isWithin(
  limits: LatencyLimits,
  fromMs: number,
  firstTokenMs: number,
  endMs: number,
  tokens: number,
): boolean {
  return (
    firstTokenMs - fromMs <= limits.ttftMs && (tokens < 2 || (endMs - firstTokenMs) / (tokens - 1) <= limits.itlMs)
  );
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

/** How the good requests are spread over a run. */
export class Goodput {
  readonly slices: readonly Slice[];

  constructor(private readonly window: Window) {
    const length = Math.ceil((window.untilMs - window.fromMs) / SLICE_MS);
    this.slices = Array.from({ length }, () => ({ requests: 0, rejected: 0, good: 0, crowdedOut: 0 }));
  }

  count(outcome: Outcome, arrivedMs: number, isGood: boolean): void {
    const { window } = this;
    if (arrivedMs < window.fromMs || arrivedMs >= window.untilMs) return;
    const slice = this.slices[Math.floor((arrivedMs - window.fromMs) / SLICE_MS)] as Slice;

    slice.requests++;
    if (outcome === 'rejected') slice.rejected++;
    if (isGood) slice.good++;
    else if (outcome !== 'failed') slice.crowdedOut++;
  }
}
