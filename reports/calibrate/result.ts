export interface BenchmarkRow {
  readonly line: number;
  readonly concurrency: number;
  readonly promptTokens: number;
  readonly outputTokens: number;
  readonly ttftMs: number;
  readonly gapMs: number;
}

export interface Prediction {
  readonly ttftMs: number;
  readonly gapMs: number;
  readonly ttftErrorPercent: number;
  readonly gapErrorPercent: number;
}

export interface Accuracy {
  readonly meanGapErrorPercent: number;
  readonly medianTtftErrorPercent: number;
}

/** `fitted` is what the profile gives. `heldOut` is what a fit gives that never saw the row. */
export interface BothWays<Value> {
  readonly fitted: Value;
  readonly heldOut: Value;
}

/** How near a profile comes to the benchmark that it was fitted to. */
export interface FitQuality {
  readonly rows: readonly (BenchmarkRow & BothWays<Prediction>)[];
  readonly error: BothWays<Accuracy>;
  readonly notes: readonly string[];
}
