import { chainedId, type Segment } from '../../../mocks/server/prefix.ts';
import type { TraceReader, TraceRow } from '../../model/scenario.ts';
import { openTrace, type TraceSummary } from './trace.ts';

/** A repeated slice up to this size is kept, so that each pass need not read all of the file that precedes it. */
export const MAX_KEPT_ROWS = 100_000;

/** How a trace is played. Times are the trace's own, from its earliest row. Plain JSON. */
export interface Playback {
  readonly fromMs: number;
  /** Without it, the slice takes in the last row. */
  readonly untilMs?: number;
  readonly speed: number;
  /** How many times the slice is played, or with `true` for as long as rows are asked for. */
  readonly repeat: number | true;
}

/** From the start of one pass to the next. A gap follows the last row, or it would arrive with the next pass's first. */
export function periodMsOf({ rows, spanMs }: TraceSummary, { fromMs, untilMs }: Playback): number {
  const meanGapMs = spanMs / Math.max(1, rows - 1);
  return (untilMs ?? spanMs + meanGapMs) - fromMs;
}

/** Streams the rows of a slice, with the trace's own times. */
export function openSlice(path: string, summary: TraceSummary, { fromMs, untilMs = Infinity }: Playback): TraceReader {
  const reader = openTrace(path, summary);
  return {
    next() {
      let row = reader.next();
      while (row && row.offsetMs < fromMs) row = reader.next();
      if (row && row.offsetMs < untilMs) return row;
      reader.close();
      return undefined;
    },
    close: () => reader.close(),
  };
}

function readerOf(rows: readonly TraceRow[]): TraceReader {
  let index = 0;
  return { next: () => rows[index++], close() {} };
}

/** Streams a trace sliced, repeated and sped up. Its offsets count from the start of the first pass. */
export class Player implements TraceReader {
  private readonly row: TraceRow = { offsetMs: 0, promptTokens: 0, outputTokens: 0 };
  private readonly periodMs: number;
  private passes: number;
  private pass = 0;
  private reader: TraceReader;
  private kept: TraceRow[] | undefined;

  constructor(
    private readonly path: string,
    private readonly summary: TraceSummary,
    private readonly playback: Playback,
  ) {
    this.periodMs = periodMsOf(summary, playback);
    this.passes = playback.repeat === true ? Infinity : playback.repeat;
    this.reader = openSlice(path, summary, playback);
    this.kept = this.passes > 1 ? [] : undefined;
  }

  next(): TraceRow | undefined {
    const recorded = this.reader.next() ?? this.startNextPass();
    if (!recorded) return undefined;
    if (this.pass === 0 && this.kept && this.kept.push({ ...recorded }) > MAX_KEPT_ROWS) this.kept = undefined;
    const { row, playback } = this;
    row.offsetMs = (this.pass * this.periodMs + (recorded.offsetMs - playback.fromMs)) / playback.speed;
    row.promptTokens = recorded.promptTokens;
    row.outputTokens = recorded.outputTokens;
    // Each pass is new text, or it would find all of the last one in the cache.
    const salted = (segment: Segment) => ({ ...segment, id: chainedId(segment.id, this.pass) });
    if (recorded.prefix || row.prefix) row.prefix = this.pass === 0 ? recorded.prefix : recorded.prefix?.map(salted);
    return row;
  }

  close(): void {
    this.reader.close();
    this.reader = readerOf([]);
    this.passes = 0;
  }

  private startNextPass(): TraceRow | undefined {
    if (++this.pass >= this.passes) return undefined;
    this.reader = this.kept ? readerOf(this.kept) : openSlice(this.path, this.summary, this.playback);
    return this.reader.next();
  }
}
