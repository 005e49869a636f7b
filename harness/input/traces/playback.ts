import { chainedId, type Segment } from '../../../mocks/server/prefix.ts';
import type { TraceReader, TraceRow } from '../../model/arrivals.ts';
import { readOnce, stampOf } from '../file-cache.ts';
import type { TraceOptions } from './formats.ts';
import type { RowParser } from './row-parser.ts';
import { openTrace, scanTrace, type TraceSummary } from './trace.ts';

/** A kept row is its time, its two counts and how many segments its prefix has, and then two numbers for each. */
const ROW_NUMBERS = 4;
/** About 16 MB. Fewer fit if they have prefixes. */
export const MAX_KEPT_ROWS = 500_000;

/** Times are the trace's own, from its earliest row. */
export interface SliceEnds {
  readonly fromMs: number;
  /** Without it, the slice takes in the last row. */
  readonly untilMs?: number;
}

/** A checked trace, with as much of one slice in memory as fits. */
export interface Slice {
  readonly summary: TraceSummary;
  /** In time order, in memory that threads share. */
  readonly kept: Float64Array;
  /** The rows from this time on must be read from the file. */
  readonly keptUntilMs: number;
}

/** Picks a slice out of a scan, taking the earliest row so far for the trace's start. */
class SliceKeeper {
  private readonly numbers = new Float64Array(ROW_NUMBERS * MAX_KEPT_ROWS);
  private readonly places: number[] = [];
  private length = 0;
  private lastBeforeMicroseconds = -Infinity;
  private firstUnkeptMicroseconds = Infinity;

  constructor(
    private readonly ends: Required<SliceEnds>,
    private startMicroseconds = Infinity,
  ) {}

  readonly add = ({ timeMicroseconds: time, promptTokens, outputTokens, prefix }: RowParser): void => {
    const { numbers, ends } = this;
    const segments = prefix?.length ?? 0;
    this.startMicroseconds = Math.min(this.startMicroseconds, time);
    const offsetMs = this.offsetMsOf(time);
    if (offsetMs >= ends.untilMs) return;
    if (offsetMs < ends.fromMs) this.lastBeforeMicroseconds = Math.max(this.lastBeforeMicroseconds, time);
    else if (this.length + ROW_NUMBERS + 2 * segments > numbers.length)
      this.firstUnkeptMicroseconds = Math.min(this.firstUnkeptMicroseconds, time);
    else {
      this.places.push(this.length);
      this.push(time, promptTokens);
      this.push(outputTokens, prefix ? segments : -1);
      for (const { id, endTokens } of prefix ?? []) this.push(id, endTokens);
    }
  };

  /** Whether an earlier start, found late in the file, has moved the slice over rows that were passed. */
  get hasMissed(): boolean {
    return this.offsetMsOf(this.lastBeforeMicroseconds) >= this.ends.fromMs;
  }

  sliceOf(summary: TraceSummary): Slice {
    const { numbers } = this;
    const keptUntilMs = Math.min(this.ends.untilMs, this.offsetMsOf(this.firstUnkeptMicroseconds));
    const timeAt = (place: number) => numbers[place] as number;
    const kept = new Float64Array(new SharedArrayBuffer(this.length * numbers.BYTES_PER_ELEMENT));
    let length = 0;
    for (const place of this.places.sort((a, b) => timeAt(a) - timeAt(b))) {
      const offsetMs = this.offsetMsOf(timeAt(place));
      if (offsetMs >= keptUntilMs) break;
      const end = place + ROW_NUMBERS + 2 * Math.max(0, numbers[place + ROW_NUMBERS - 1] as number);
      kept[length++] = offsetMs;
      for (let at = place + 1; at < end; at++) kept[length++] = numbers[at] as number;
    }
    return { summary, kept: kept.subarray(0, length), keptUntilMs };
  }

  private offsetMsOf(timeMicroseconds: number): number {
    return (timeMicroseconds - this.startMicroseconds) / 1000;
  }

  private push(first: number, second: number): void {
    this.numbers[this.length++] = first;
    this.numbers[this.length++] = second;
  }
}

/** Checks a whole trace and keeps its slice, in one reading that serves every later run. Throws `InputError`. */
export function scanSlice(path: string, options: TraceOptions, { fromMs, untilMs = Infinity }: SliceEnds): Slice {
  const scan = (startMicroseconds?: number): Slice => {
    const keeper = new SliceKeeper({ fromMs, untilMs }, startMicroseconds);
    const summary = scanTrace(path, options, keeper.add);
    return keeper.hasMissed ? scan(summary.startMicroseconds) : keeper.sliceOf(summary);
  };
  return readOnce(path, [options, fromMs, untilMs], scan, ({ kept }) => kept.buffer.byteLength);
}

/** Finds the slice again for each run, since many scenarios may be loaded at once. A changed file is only streamed. */
export function sliceFinder(path: string, summary: TraceSummary, ends: SliceEnds): () => Slice {
  const stamp = stampOf(path);
  const unkept = { summary, kept: new Float64Array(), keptUntilMs: 0 };
  return () => (stampOf(path) === stamp ? scanSlice(path, summary.options, ends) : unkept);
}

/** Streams the rows of a slice, with the trace's own times. */
export function openSlice(path: string, slice: Slice, { fromMs, untilMs = Infinity }: SliceEnds): TraceReader {
  const { summary, kept, keptUntilMs } = slice;
  const row: TraceRow = { offsetMs: 0, promptTokens: 0, outputTokens: 0 };
  let at = 0;
  let file: TraceReader | undefined;
  const take = () => kept[at++] as number;
  const nextKept = () => {
    row.offsetMs = take();
    row.promptTokens = take();
    row.outputTokens = take();
    const length = take();
    row.prefix = length < 0 ? undefined : Array.from({ length }, () => ({ id: take(), endTokens: take() }));
    return row;
  };
  const nextInFile = () => {
    if (keptUntilMs >= untilMs) return undefined;
    file ??= openTrace(path, summary);
    let read = file.next();
    while (read && read.offsetMs < Math.max(fromMs, keptUntilMs)) read = file.next();
    return read;
  };
  return {
    next() {
      const next = at < kept.length ? nextKept() : nextInFile();
      if (next && next.offsetMs < untilMs) return next;
      file?.close();
      return undefined;
    },
    close: () => file?.close(),
  };
}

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
