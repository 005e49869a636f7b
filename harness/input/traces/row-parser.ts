import { BadRow, quoteCell } from './bad-row.ts';
import { DateParser, dateOrderOf } from './date-parser.ts';
import { decimalMarkOf, decimalMarkOfCount, parseNumber } from './number-parser.ts';
import { openRecords } from './open-records.ts';
import type { Cells, Records } from './records.ts';

const MAX_TOKENS = 1_000_000_000;

/** The rows of a trace as numbers, in the file's order. `advance` puts the next row in the fields. */
export class RowParser {
  /** A whole number, so that an offset does not depend on the order of the rows. */
  timeMicroseconds = 0;
  promptTokens = 0;
  outputTokens = 0;
  readonly records: Records;
  private readonly dates: DateParser;
  private readonly findDecimalMark;

  constructor(path: string) {
    this.records = openRecords(path);
    const { impliesDecimalPoint, format } = this.records;
    this.dates = new DateParser(firstEvidence(path, ([time]) => dateOrderOf(time)));
    const findShownMark = firstEvidence(
      path,
      ([time, prompt, output]) =>
        (format.timeUnitMicroseconds === undefined ? undefined : decimalMarkOf(time)) ??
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
      this.promptTokens = this.parseTokens(cells[1]);
      column++;
      this.outputTokens = this.parseTokens(cells[2]);
    } catch (error) {
      if (error instanceof BadRow) error.column = this.records.format.columns[column];
      throw error;
    }
    return true;
  }

  private parseTime(cell: string): number {
    const { timeUnitMicroseconds } = this.records.format;
    if (timeUnitMicroseconds === undefined) return this.dates.parse(cell);
    const time = Math.round(parseNumber(cell, this.findDecimalMark) * timeUnitMicroseconds);
    if (Number.isSafeInteger(time)) return time;
    throw new BadRow(
      `${quoteCell(cell)} is too large for a time in ${timeUnitMicroseconds === 1000 ? 'milliseconds' : 'seconds'}`,
    );
  }

  private parseTokens(cell: string): number {
    const tokens = parseNumber(cell, this.findDecimalMark);
    if (tokens > MAX_TOKENS) throw new BadRow(`${quoteCell(cell)} is over a billion tokens`);
    if (!Number.isInteger(tokens)) throw new BadRow(`${quoteCell(cell)} is not a whole number of tokens`);
    return tokens;
  }
}

/** The first verdict that any row gives on how the file is spelt. The file is searched once, and only if asked. */
function firstEvidence<Verdict>(path: string, judge: (cells: Cells) => Verdict | undefined): () => Verdict | undefined {
  let found: { verdict: Verdict | undefined } | undefined;
  return () => {
    found ??= { verdict: search(path, judge) };
    return found.verdict;
  };
}

function search<Verdict>(path: string, judge: (cells: Cells) => Verdict | undefined): Verdict | undefined {
  const records = openRecords(path);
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
