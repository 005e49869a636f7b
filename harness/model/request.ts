import type { InferenceRequest } from '../../mocks/server/job.ts';
import type { Prefix } from '../../mocks/server/prefix.ts';
import type { PodTally, Tally } from './tally.ts';

/** One request, from its arrival through every attempt to serve it. */
export class Request implements InferenceRequest {
  readonly promptTokens: number;
  readonly outputTokens: number;
  readonly prefix: Prefix | undefined;
  /** What its source is to be given back when it ends. */
  readonly sequel: unknown;
  /** Of the attempt that completed. */
  cachedTokens = 0;
  retries = 0;
  /** Of the attempt under way. NaN when there is none, or the client waits for ever. */
  deadlineMs = Number.NaN;
  sentMs = Number.NaN;
  pod: PodTally | undefined = undefined;
  /** The channel's own note of the attempt under way. */
  attempt: unknown = undefined;

  constructor(
    content: InferenceRequest & { readonly sequel?: unknown },
    readonly arrivedMs: number,
    readonly tally: Tally,
  ) {
    this.promptTokens = content.promptTokens;
    this.outputTokens = content.outputTokens;
    this.prefix = content.prefix;
    this.sequel = content.sequel;
  }
}

/** The next request of one load. */
export interface ArrivalProcess extends InferenceRequest {
  /** Infinity while there is none. */
  readonly atMs: number;
  /** What `release` is to be given back. */
  readonly sequel?: unknown;
  /** Moves on, once that request has been sent. */
  advance(): void;
  /** A request has ended, and its client is free again at `freeMs`. */
  release?(freeMs: number, sequel?: unknown): void;
  close?(): void;
}
