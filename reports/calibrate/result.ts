export interface Pace {
  readonly perSecond: number;
  /** Requests came at even intervals, not at random. */
  readonly isEven: boolean;
  readonly maxConcurrency: number | undefined;
}

export interface BenchmarkRow {
  readonly file?: string;
  readonly line: number;
  /** With a `pace`, about how many requests were in flight. */
  readonly concurrency: number;
  /** Of a run at a fixed rate. */
  readonly pace?: Pace;
  readonly requests?: number;
  /** Lengths lie evenly within this fraction of their mean. */
  readonly spread?: number;
  readonly outputSpread?: number;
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
export interface FittedAndHeldOut<Value> {
  readonly fitted: Value;
  readonly heldOut: Value;
}

/** How near a profile comes to the benchmark that it was fitted to. */
export interface FitQuality {
  readonly rows: readonly (BenchmarkRow & FittedAndHeldOut<Prediction>)[];
  readonly error: FittedAndHeldOut<Accuracy>;
  readonly notes: readonly string[];
}
