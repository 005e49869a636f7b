import type { InferenceRequest } from '../../mocks/server/job.ts';
import type { Prefix } from '../../mocks/server/prefix.ts';

export type TokenCount =
  number | { readonly min: number; readonly max: number } | { readonly mean: number; readonly stddev: number };

export interface RequestSizes {
  readonly promptTokens: TokenCount;
  readonly outputTokens: TokenCount;
  /** A prompt begins with one of `groups` prefixes. */
  readonly sharedPrefix?: { readonly tokens: number; readonly groups: number } | undefined;
  /** Each arrival begins a conversation. */
  readonly session?: { readonly turns: TokenCount; readonly thinkMs: TokenCount } | undefined;
}

export interface RatePoint {
  /** From the start of the load. */
  readonly atMs: number;
  readonly perSecond: number;
}

export interface RatePlan {
  readonly perSecond: number;
  /** The rate goes in straight lines between these, and is 0 outside them. `perSecond` is then its mean. */
  readonly points?: readonly RatePoint[];
  /** Where a ramp has got to when its window ends. */
  readonly finalPerSecond?: number;
  /** For the first `forMs` of each period, this rate holds in place of the other. */
  readonly burst?: { readonly everyMs: number; readonly forMs: number; readonly perSecond: number };
}

export interface TraceRow {
  /** From the earliest row. */
  offsetMs: number;
  /** At least 1. */
  promptTokens: number;
  /** At least 1. */
  outputTokens: number;
  prefix?: Prefix | undefined;
}

export interface TraceReader {
  /** In time order, and in the file's order at one time. It may reuse the row. */
  next(): TraceRow | undefined;
  close(): void;
}

/** When the requests of one load arrive, and how large they are. */
export type Arrivals =
  | ({ readonly kind: 'rate' } & RatePlan & RequestSizes)
  | ({ readonly kind: 'concurrency'; readonly clients: number; readonly requests: number | undefined } & RequestSizes)
  | {
      readonly kind: 'trace';
      readonly speed: number;
      readonly hasPrefixes: boolean;
      open(): TraceReader;
      repeatedRequests(windowMs: number): number;
    };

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
