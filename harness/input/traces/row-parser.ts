import type { Prefix } from '../../../mocks/server/prefix.ts';
import { BadRow, decimalMarkOf, decimalMarkOfCount, isBlank, parseNumber, quoteCell } from './cells.ts';
import { DateParser, dateOrderOf } from './date-parser.ts';
import { TIME_UNITS, type TimeUnit, type TraceOptions, UNIT_NAMES, unitOfUnixTime } from './formats.ts';
import { openRecords } from './open-records.ts';
import type { Cells, Records } from './records.ts';
import { RowPrefixes } from './row-prefixes.ts';

const MAX_TOKENS = 1_000_000_000;

/** The rows of a trace as numbers, in the file's order. `advance` puts the next row in the fields. */
export class RowParser {
  /** A whole number, so that an offset does not depend on the order of the rows. */
  timeMicroseconds = 0;
  promptTokens = 0;
  outputTokens = 0;
  prefix: Prefix | undefined = undefined;
  /** Whether the row has no counts, as when its request failed. Both are then 0. */
  isUncounted = false;
  hasFractions = false;
  readonly records: Records;
  /** Undefined for dates. */
  readonly timeUnit: TimeUnit | undefined;
  private readonly prefixes: RowPrefixes | undefined;
  private readonly dates: DateParser;
  private readonly findDecimalMark;

  constructor(path: string, options: TraceOptions) {
    this.records = openRecords(path, options);
    const { impliesDecimalPoint, format, hasHashes } = this.records;
    this.prefixes = hasHashes || format.session ? new RowPrefixes(this.records) : undefined;
    const firstTime = search(path, options, ([time]) => time || undefined);
    this.timeUnit = options.timeUnit ?? unitOfUnixTime(Number(firstTime)) ?? format.timeUnit;
    this.dates = new DateParser(firstEvidence(path, options, ([time]) => dateOrderOf(time)));
    const findShownMark = firstEvidence(
      path,
      options,
      ([time, prompt, output]) =>
        (this.timeUnit === undefined ? undefined : decimalMarkOf(time)) ??
        decimalMarkOfCount(prompt, impliesDecimalPoint) ??
        decimalMarkOfCount(output, impliesDecimalPoint),
    );
    this.findDecimalMark = (cell: string) =>
      findShownMark() ?? (impliesDecimalPoint && cell.includes('.') ? '.' : undefined);
  }

  /** False at the end. Throws `BadRow`, and can go on afterwards. */
  advance(): boolean {
    const cells = this.records.next();
    if (cells === undefined) return false;
    let column = 0;
    try {
      this.timeMicroseconds = this.parseTime(cells[0]);
      column++;
      this.isUncounted = !(cells[2].charCodeAt(0) > 47 && cells[2].charCodeAt(0) < 58) && isBlank(cells[2]);
      this.promptTokens = this.isUncounted || (cells[2] === '0' && isBlank(cells[1])) ? 0 : this.parseTokens(cells[1]);
      column++;
      this.outputTokens = this.isUncounted ? 0 : this.parseTokens(cells[2]);
    } catch (error) {
      if (error instanceof BadRow) error.column = this.records.format.columns[column];
      throw error;
    }
    this.prefix = this.prefixes?.of(this.promptTokens, this.outputTokens);
    return true;
  }

  private parseTime(cell: string): number {
    const { timeUnit } = this;
    if (timeUnit === undefined) return this.dates.parse(cell);
    const written = parseNumber(cell, this.findDecimalMark);
    this.hasFractions ||= !Number.isInteger(written);
    const time = Math.round(written * TIME_UNITS[timeUnit]);
    if (Number.isSafeInteger(time)) return time;
    throw new BadRow(`${quoteCell(cell)} is too large for a time in ${UNIT_NAMES[timeUnit]}`);
  }

  private parseTokens(cell: string): number {
    const tokens = parseNumber(cell, this.findDecimalMark);
    if (tokens > MAX_TOKENS) throw new BadRow(`${quoteCell(cell)} is over a billion tokens`);
    if (!Number.isInteger(tokens)) throw new BadRow(`${quoteCell(cell)} is not a whole number of tokens`);
    return tokens;
  }
}

/** The first verdict that any row gives on how the file is spelt. The file is searched once, and only if asked. */
function firstEvidence<Verdict>(
  path: string,
  options: TraceOptions,
  judge: (cells: Cells) => Verdict | undefined,
): () => Verdict | undefined {
  let found: { verdict: Verdict | undefined } | undefined;
  return () => {
    found ??= { verdict: search(path, options, judge) };
    return found.verdict;
  };
}

function search<Verdict>(
  path: string,
  options: TraceOptions,
  judge: (cells: Cells) => Verdict | undefined,
): Verdict | undefined {
  const records = openRecords(path, options);
  try {
    for (let isAtEnd = false; !isAtEnd; ) {
      try {
        const cells = records.next();
        isAtEnd = cells === undefined;
        const verdict = cells && judge(cells);
        if (verdict !== undefined) return verdict;
      } catch (error) {
        // The pass that asked reports bad rows when it reaches them.
        if (!(error instanceof BadRow)) throw error;
      }
    }
    return undefined;
  } finally {
    records.close();
  }
}
