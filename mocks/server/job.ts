/** What a client asks of a model server. */
export interface InferenceRequest {
  readonly promptTokens: number;
  readonly outputTokens: number;
}

/** A request inside a model server. */
export interface Job<Owner> extends InferenceRequest {
  readonly owner: Owner;
  /** NaN until the first token. */
  readonly firstTokenMs: number;
}

/** Listeners never call back into the server. */
export interface ServerListener<Owner> {
  completed(job: Job<Owner>, atMs: number): void;
  /** The server restarted with the job still in it. */
  dropped(job: Job<Owner>, atMs: number): void;
}

/** The server's side of a job. It carries its own list links and slot, so a job is a single object. */
export class JobState<Owner> implements Job<Owner> {
  phase: 'waiting' | 'prefilling' | 'decoding' | 'ended' = 'waiting';
  firstScheduledMs = Number.NaN;
  firstTokenMs = Number.NaN;
  /** Not kept up while decoding, where it follows from `finishStep`. */
  generatedTokens = 0;
  /** While prefilling: the tokens not yet given to a step. */
  prefillTokensLeft = 0;
  /** While decoding: the engine's count of steps at the job's last token. */
  finishStep = 0;
  /** The time of its last token, where a preemption or other prompts have held up the next. */
  stalledAtMs: number | undefined = undefined;

  /** While decoding: whether it has outgrown the sliding window. */
  isSliding = false;
  slot = 0;
  previous: JobState<Owner> | undefined = undefined;
  next: JobState<Owner> | undefined = undefined;

  constructor(
    readonly owner: Owner,
    readonly promptTokens: number,
    readonly outputTokens: number,
    readonly arrivedMs: number,
    /** When the scheduler can first see it. */
    readonly readyMs: number,
    readonly engineIndex: number,
  ) {}
}
