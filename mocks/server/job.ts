import type { Prefix } from './prefix.ts';
import type { StepRun, StepWork } from './step-cost.ts';

/** Words, or token ids. */
export type Tokens = readonly (number | string)[];

/** What a client asks of a model server. */
export interface InferenceRequest {
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** Only of a request that came over HTTP, for a frontend to pass on. */
  readonly prompt?: Tokens | undefined;
  /** What it has in common with other requests. Without it, nothing. */
  readonly prefix?: Prefix | undefined;
  /** On a prefill worker: how long its cache stays, while it is moved to a decode worker. */
  readonly transferMs?: number | undefined;
  /** On a decode worker: its prompt's cache has come from a prefill worker. */
  readonly isPrefilled?: boolean | undefined;
  /** Where a client asks for several answers to one prompt, the first has their number and the others 0. */
  readonly choices?: number | undefined;
}

export type Refusal = 'too-long' | 'full' | 'failed';

/** A request inside a model server. */
export interface Job<Owner> {
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** The part of the prompt that the prefix cache held. */
  readonly cachedTokens: number;
  readonly owner: Owner;
  /** NaN until the first token. */
  readonly firstTokenMs: number;
}

/** Listeners never call back into the server. */
export interface ServerListener<Owner> {
  /** The first `steps` of a run are over. `step` is the first of them, and is exact only during the call. */
  stepped?(batch: { readonly step: StepWork; readonly decoders: number }, steps: number, run: StepRun): void;
  /** The server may then leave its histograms and GPU work uncounted. */
  readonly readsNoStats?: boolean;
  /** The job has its first token. */
  started?(job: Job<Owner>): void;
  completed(job: Job<Owner>, atMs: number): void;
  /** The server restarted with the job still in it. */
  dropped(job: Job<Owner>, atMs: number): void;
}

/** The server's side of a job. It carries its own list links and slot, so a job is a single object. */
export class JobState<Owner> implements Job<Owner> {
  phase: 'waiting' | 'prefilling' | 'decoding' | 'ended' = 'waiting';
  firstScheduledMs = Number.NaN;
  firstTokenMs = Number.NaN;
  /** Not kept up while decoding, where it follows from `finishToken`. */
  generatedTokens = 0;
  /** While prefilling: the tokens not yet given to a step. */
  prefillTokensLeft = 0;
  /** While decoding: the scheduler's count of tokens at the job's last. */
  finishToken = 0;
  /** The time of its last token, where a preemption or other prompts have held up the next. */
  stalledAtMs: number | undefined = undefined;

  /** While decoding: whether it has outgrown the sliding window. */
  isSliding = false;
  cachedTokens = 0;
  /** While running: the blocks of its prefix that it holds, and those of them that were there before it. */
  heldBlocks = 0;
  foundBlocks = 0;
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
    public prefix: Prefix | undefined,
    readonly transferMs: number | undefined,
    public isPrefilled: boolean,
    readonly choices: number,
  ) {}
}

/** Jobs in order, with every operation in constant time. A job is in one list at most. */
export class JobList<Job extends { previous: Job | undefined; next: Job | undefined }> {
  first: Job | undefined = undefined;
  last: Job | undefined = undefined;
  size = 0;

  append(job: Job): void {
    job.previous = this.last;
    if (this.last === undefined) this.first = job;
    else this.last.next = job;
    this.last = job;
    this.size++;
  }

  prepend(job: Job): void {
    job.next = this.first;
    if (this.first === undefined) this.last = job;
    else this.first.previous = job;
    this.first = job;
    this.size++;
  }

  remove(job: Job): void {
    const { previous, next } = job;
    if (previous === undefined) this.first = next;
    else previous.next = next;
    if (next === undefined) this.last = previous;
    else next.previous = previous;
    job.previous = undefined;
    job.next = undefined;
    this.size--;
  }
}
