export interface Pace {
  readonly perSecond: number;
  /** Requests came at even intervals, not at random. */
  readonly isEven: boolean;
  /** How many pods took turns at the random requests, which evens them out. Default 1. */
  readonly turns?: number;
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
interface FittedAndHeldOut<Value> {
  readonly fitted: Value;
  readonly heldOut: Value;
}

/** How near a profile comes to the benchmark that it was fitted to. */
export interface FitQuality {
  readonly rows: readonly (BenchmarkRow & FittedAndHeldOut<Prediction>)[];
  readonly error: FittedAndHeldOut<Accuracy>;
  readonly notes: readonly string[];
}

/** A time in which a recorded pod kept one pace and one rate. `fitted` is what the profile gives at that load. */
export interface RecordedRow extends Omit<BenchmarkRow, 'file' | 'line'> {
  readonly pod: string;
  /** From the start of the recording. */
  readonly fromMs: number;
  readonly untilMs: number;
  /** How many times as long as the profile's its steps took. */
  readonly slowdown: number;
  /** The part of the prompts that the prefix cache held. */
  readonly cachedShare: number;
  readonly fitted: Prediction;
}

/** How near a profile comes to the metrics that it was fitted to. */
export interface RecordedFitQuality {
  /** As `namespace/name`. */
  readonly backend: string;
  readonly kvCacheSource: 'given' | 'stated' | 'fitted' | 'assumed';
  readonly unsettled: readonly string[];
  /** On the rows with no slow-down. */
  readonly error: { readonly fitted: Accuracy };
  readonly rows: readonly RecordedRow[];
  readonly notes: readonly string[];
}
