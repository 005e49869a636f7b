import { chainedId, type Segment } from '../../../mocks/server/prefix.ts';
import type { TraceReader, TraceRow } from '../../model/arrivals.ts';
import { openSlice, type Slice, type SliceEnds } from './slice.ts';
import type { TraceSummary } from './trace.ts';

/** How a trace is played. Plain JSON. */
export interface Playback extends SliceEnds {
  readonly speed: number;
  /** How many times the slice is played, or with `true` for as long as rows are asked for. */
  readonly repeat: number | true;
}

/** From the start of one pass to the next. A gap follows the last row, or it would arrive with the next pass's first. */
export function periodMsOf({ rows, spanMs }: TraceSummary, { fromMs, untilMs }: Playback): number {
  const meanGapMs = spanMs / Math.max(1, rows - 1);
  return (untilMs ?? spanMs + meanGapMs) - fromMs;
}

/** Streams a trace sliced, repeated and sped up. Its offsets count from the start of the first pass. */
export class Player implements TraceReader {
  private readonly row: TraceRow = { offsetMs: 0, promptTokens: 0, outputTokens: 0 };
  private readonly periodMs: number;
  private passes: number;
  private pass = 0;
  private reader: TraceReader | undefined;

  constructor(
    private readonly path: string,
    private readonly slice: Slice,
    private readonly playback: Playback,
  ) {
    this.periodMs = periodMsOf(slice.summary, playback);
    this.passes = playback.repeat === true ? Infinity : playback.repeat;
    this.reader = openSlice(path, slice, playback);
  }

  next(): TraceRow | undefined {
    const recorded = this.reader?.next() ?? this.startNextPass();
    if (!recorded) return undefined;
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
    this.reader?.close();
    this.reader = undefined;
    this.passes = 0;
  }

  private startNextPass(): TraceRow | undefined {
    if (++this.pass >= this.passes) return undefined;
    this.reader = openSlice(this.path, this.slice, this.playback);
    return this.reader.next();
  }
}
