import { Heap } from '../../../platform/heap.ts';
import type { InputError } from '../../../platform/problems.ts';
import { refusal } from '../../../platform/problems.ts';
import type { TraceReader, TraceRow } from '../../model/arrivals.ts';
import { BadRow } from './cells.ts';
import type { TraceOptions } from './formats.ts';
import { RowParser } from './row-parser.ts';

/** The most rows that may wait in memory for earlier ones further down the file. */
export const MAX_HELD_ROWS = 1_000_000;

/** What a scan learns that a reader needs. */
export interface TraceExtent {
  /** Those that are replayed. */
  readonly rows: number;
  readonly options: TraceOptions;
  readonly startMicroseconds: number;
  /** The furthest that any row's time lies behind one above it. 0 in a sorted file. */
  readonly disorderMicroseconds: number;
}

/** Holds each row back only until no earlier one can follow, so a sorted file holds none. */
export class OrderedReader implements TraceReader {
  private readonly parser: RowParser;
  private readonly row: TraceRow = { offsetMs: 0, promptTokens: 0, outputTokens: 0 };
  private held = new Heap<TraceRow>();
  /** No unread row is earlier than this. */
  private settledMicroseconds: number;
  private unreadRows: number;

  constructor(
    private readonly path: string,
    private readonly extent: TraceExtent,
  ) {
    this.parser = new RowParser(path, extent.options);
    this.settledMicroseconds = extent.startMicroseconds;
    this.unreadRows = extent.rows;
  }

  next(): TraceRow | undefined {
    try {
      while (this.unreadRows > 0 && this.held.lowestKey > this.settledMicroseconds) {
        this.readRow();
        if (this.extent.disorderMicroseconds === 0) return this.row;
        this.holdRow();
      }
      return this.held.pop();
    } catch (error) {
      this.close();
      throw error instanceof BadRow ? this.changed() : error;
    }
  }

  close(): void {
    this.parser.records.close();
    this.unreadRows = 0;
    this.held = new Heap();
  }

  private readRow(): void {
    const { parser, row, extent } = this;
    do {
      if (!parser.advance()) throw this.changed();
    } while (parser.promptTokens === 0 || parser.outputTokens === 0);
    if (parser.timeMicroseconds < this.settledMicroseconds) throw this.changed();
    this.settledMicroseconds = Math.max(
      this.settledMicroseconds,
      parser.timeMicroseconds - extent.disorderMicroseconds,
    );
    row.offsetMs = (parser.timeMicroseconds - extent.startMicroseconds) / 1000;
    row.promptTokens = parser.promptTokens;
    row.outputTokens = parser.outputTokens;
    if (parser.prefix || row.prefix) row.prefix = parser.prefix;
    if (--this.unreadRows === 0) parser.records.close();
  }

  private holdRow(): void {
    if (this.held.size === MAX_HELD_ROWS) {
      const seconds = this.extent.disorderMicroseconds / 1_000_000;
      const message = `has rows up to ${seconds}s out of order, and putting them right would hold over a million in memory; sort the file by time`;
      throw refusal(this.path, message);
    }
    this.held.push(this.parser.timeMicroseconds, { ...this.row });
  }

  private changed(): InputError {
    const message = 'has changed since it was checked; run again';
    return refusal({ file: this.path, line: this.parser.records.lineNumber }, message);
  }
}
