import { Heap } from '../../../platform/heap.ts';
import { type InputError, type Problem, refusal, refuseAny } from '../../../platform/problems.ts';
import { plainCountOf } from '../../../platform/wording.ts';
import type { TraceReader, TraceRow } from '../../model/arrivals.ts';
import { BadRow, problemAt, quoteCell } from '../tables/cells.ts';
import { NO_UNIT, type TimeUnit, unitOfUnixTime } from '../tables/times.ts';
import { CACHED, type TraceOptions, type Unserved } from './formats.ts';
import { RowParser } from './row-parser.ts';

const MAX_PROBLEMS = 20;
/** The most rows that may wait in memory for earlier ones further down the file. */
const MAX_HELD_ROWS = 1_000_000;
/** Requests a second. The public traces have under 10, so one in seconds would seem to have thousands. */
const [USUAL_RATE, MAX_USUAL_RATE] = [10, 100];
const FEW_ROWS = 5;
/** Of a log's rows. With more skipped, the load is clearly lighter than it was. */
const MAX_SKIPPED = 0.2;

/** What a scan learns. Plain JSON. */
export interface TraceSummary {
  /** Those that are replayed. */
  readonly rows: number;
  readonly options: TraceOptions;
  readonly startMicroseconds: number;
  /** The furthest that any row's time lies behind one above it. 0 in a sorted file. */
  readonly disorderMicroseconds: number;
  readonly format: string;
  /** Undefined for dates. */
  readonly timeUnit: TimeUnit | undefined;
  /** Whether its times look more like seconds than the milliseconds that its columns' names imply. */
  readonly mayBeSeconds: boolean;
  readonly timeColumn: string;
  readonly hasPrefixes: boolean;
  /** From the earliest row to the latest. */
  readonly spanMs: number;
  /** What the user should know about how the file was read. */
  readonly notes: string[];
  /** Why it may not be the load that the user takes it for. */
  readonly doubts: { readonly code: 'trace-rows' | 'trace-time-unit'; readonly message: string }[];
}

type OnRow = (row: RowParser) => void;

/** Checks a whole trace before anything runs. `onRow` sees each that is played. Throws `InputError` with up to 20 bad rows. */
export function scanTrace(path: string, given: TraceOptions = {}, onRow?: OnRow): TraceSummary {
  // `openRecords` knows a scan by this object.
  const options = { ...given };
  const parser = new RowParser(path, options);
  let summary: TraceSummary;
  try {
    summary = summarise(path, parser, options, onRow);
  } finally {
    parser.records.close();
  }
  if (summary.disorderMicroseconds > 0 && summary.rows > MAX_HELD_ROWS) {
    // Only a rehearsal can tell whether the rows to be held fit, and it must not be the run that finds out.
    const reader = openTrace(path, summary);
    for (let row = 0; row < summary.rows; row++) reader.next();
  }
  return summary;
}

/** Streams a trace that `scanTrace` has passed. */
export function openTrace(path: string, summary: TraceSummary): TraceReader {
  return new OrderedReader(path, summary);
}

function summarise(path: string, parser: RowParser, options: TraceOptions, onRow?: OnRow): TraceSummary {
  const problems: Problem[] = [];
  const counts = { rows: 0, late: 0, withPrefix: 0, onTheMinute: 0, onTheSecond: 0, sums: 0 };
  const failed = { uncounted: 0, noOutput: 0, noPrompt: 0 };
  const unserved = new Map<Unserved, number>();
  const { records } = parser;
  const { count, columns } = records.format;
  let earliest = Infinity;
  let latest = -Infinity;
  let disorderMicroseconds = 0;
  while (problems.length < MAX_PROBLEMS) {
    try {
      if (!parser.advance()) break;
    } catch (error) {
      const problem = problemAt(path, records.lineNumber, error);
      problems.push(problem);
      if (problem.message.endsWith(NO_UNIT) && counts.rows === 0) break;
      continue;
    }
    const time = parser.timeMicroseconds;
    if (parser.unserved) unserved.set(parser.unserved, 1 + (unserved.get(parser.unserved) ?? 0));
    else if (parser.isUncounted) failed.uncounted++;
    else if (parser.outputTokens === 0) failed.noOutput++;
    else if (parser.promptTokens === 0) failed.noPrompt++;
    else {
      counts.rows++;
      onRow?.(parser);
      if (parser.prefix) counts.withPrefix++;
      if (time % 60e6 === 0) counts.onTheMinute++;
      if (count && time % 1e6 === 0) counts.onTheSecond++;
      if (count && Number(records.extra(count)) > 1) counts.sums++;
      if (time < latest) counts.late++;
      earliest = Math.min(earliest, time);
      latest = Math.max(latest, time);
      disorderMicroseconds = Math.max(disorderMicroseconds, latest - time);
    }
  }
  refuseAny(problems);

  const notes = [
    ...(records.notes ?? []),
    ...[...unserved].flatMap(([{ reason }, rows]) => noteOn('skipped', rows, reason)),
    ...noteOn('skipped', failed.uncounted, 'with no token counts, as of a request that failed'),
    ...noteOn('skipped', failed.noOutput, 'with 0 output tokens, which marks a failure'),
    ...noteOn('skipped', failed.noPrompt, 'with 0 prompt tokens'),
    ...noteOn('moved', counts.late, 'into time order'),
  ];
  if (counts.rows === 0 && failed.uncounted > 0 && notes.length === 1)
    throw refusal(path, `has no requests that can be played: no row has a value for ${quoteCell(columns[2])}`);
  if (counts.rows === 0) throw refusal(path, ['has no requests', ...notes].join('; '));
  if (counts.sums > 0 && counts.onTheSecond === counts.rows) {
    throw refusal(
      path,
      `sums up several requests in a row, as ${quoteCell(count ?? '')} shows; export a row for each request, or play that column with rate: {file, column, per}`,
    );
  }
  const isImplied = records.format.name === 'mooncake' && !options.timeUnit && !unitOfUnixTime(earliest);
  const rate = counts.rows >= FEW_ROWS && latest > earliest ? (counts.rows * 1e6) / (latest - earliest) : 0;
  const mayBeSeconds = isImplied && (parser.hasFractions || rate > MAX_USUAL_RATE);
  const doubts: TraceSummary['doubts'] = [];
  if (isImplied && !mayBeSeconds && !records.hasHashes && rate > USUAL_RATE) {
    const message =
      "has Mooncake's columns but not its hash_ids, and is read in milliseconds; add timeUnit: s or timeUnit: ms";
    doubts.push({ code: 'trace-time-unit', message });
  }
  const skipped = failed.uncounted + failed.noOutput + failed.noPrompt;
  if (skipped >= FEW_ROWS && skipped > MAX_SKIPPED * (counts.rows + skipped)) {
    const message = `has token counts for only ${counts.rows} of ${counts.rows + skipped} requests, so the load is lighter than it was; the others failed or were streamed, and a streamed answer has them only with stream_options.include_usage`;
    doubts.push({ code: 'trace-rows', message });
  }
  const cached = unserved.get(CACHED) ?? 0;
  if (records.format.name === 'plain' && cached > MAX_SKIPPED * (counts.rows + cached)) {
    const message = `marks ${cached} of ${counts.rows + cached} requests as cache hits, which are not played; if it means a server's prefix cache, rename that column`;
    doubts.push({ code: 'trace-rows', message });
  }
  if (counts.rows >= FEW_ROWS && counts.onTheMinute === counts.rows) {
    const message =
      "has only whole minutes as times: each row is played as one request, and a minute's rows arrive at once";
    doubts.push({ code: 'trace-rows', message });
  }
  return {
    format: records.format.name,
    options,
    timeUnit: parser.timeUnit,
    hasPrefixes: counts.withPrefix > 0,
    mayBeSeconds,
    doubts,
    timeColumn: columns[0],
    rows: counts.rows,
    spanMs: (latest - earliest) / 1000,
    notes,
    startMicroseconds: earliest,
    disorderMicroseconds,
  };
}

function noteOn(verb: string, rows: number, detail: string): string[] {
  return rows === 0 ? [] : [`${verb} ${plainCountOf(rows, 'row')} ${detail}`];
}

/** Holds each row back only until no earlier one can follow, so a sorted file holds none. */
class OrderedReader implements TraceReader {
  private readonly parser: RowParser;
  private readonly row: TraceRow = { offsetMs: 0, promptTokens: 0, outputTokens: 0 };
  private held = new Heap<TraceRow>();
  /** No unread row is earlier than this. */
  private settledMicroseconds: number;
  private unreadRows: number;

  constructor(
    private readonly path: string,
    private readonly summary: TraceSummary,
  ) {
    this.parser = new RowParser(path, summary.options);
    this.settledMicroseconds = summary.startMicroseconds;
    this.unreadRows = summary.rows;
  }

  next(): TraceRow | undefined {
    try {
      while (this.unreadRows > 0 && this.held.lowestKey > this.settledMicroseconds) {
        this.readRow();
        if (this.summary.disorderMicroseconds === 0) return this.row;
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
    const { parser, row, summary } = this;
    do {
      if (!parser.advance()) throw this.changed();
    } while (parser.promptTokens === 0 || parser.outputTokens === 0);
    if (parser.timeMicroseconds < this.settledMicroseconds) throw this.changed();
    this.settledMicroseconds = Math.max(
      this.settledMicroseconds,
      parser.timeMicroseconds - summary.disorderMicroseconds,
    );
    row.offsetMs = (parser.timeMicroseconds - summary.startMicroseconds) / 1000;
    row.promptTokens = parser.promptTokens;
    row.outputTokens = parser.outputTokens;
    if (parser.prefix || row.prefix) row.prefix = parser.prefix;
    if (--this.unreadRows === 0) parser.records.close();
  }

  private holdRow(): void {
    if (this.held.size === MAX_HELD_ROWS) {
      const seconds = this.summary.disorderMicroseconds / 1_000_000;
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
