import type { TraceFormat } from './formats.ts';

/** The time, the prompt tokens and the output tokens, as they are written. */
export type Cells = readonly [string, string, string];

/** The rows of a trace file as text, whether it is a table or JSON lines. */
export interface Records {
  readonly format: TraceFormat;
  readonly hasHashes: boolean;
  /** Where the last record began. */
  readonly lineNumber: number;
  /** Whether the kind of file makes a point the decimal mark, unless its numbers show otherwise. */
  readonly impliesDecimalPoint: boolean;
  /** May reuse the array. Throws `BadRow`, and can go on afterwards. */
  next(): Cells | undefined;
  /** Another column of the last record. Undefined where it has none. */
  extra(column: string): unknown;
  close(): void;
}

/** One way to take a line as the start of a trace. */
export interface PossibleStart {
  readonly names: string[];
  open(format: TraceFormat): Records;
}
