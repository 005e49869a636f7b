import { CsvError, parse } from 'csv-parse/sync';
import { InputError } from '../../../platform/problems.ts';
import { BadRow } from './bad-row.ts';
import { plainName, type TraceFormat } from './formats.ts';
import type { LineReader } from './line-reader.ts';
import type { Cells, PossibleStart, Records } from './records.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_LINES_IN_A_ROW = 100;

/** A table under a header, with any of the usual delimiters. */
export class CsvRecords implements Records {
  lineNumber = 0;
  readonly impliesDecimalPoint: boolean;
  private readonly positions: readonly number[];
  private readonly fewestCells: number;
  private readonly cells: [string, string, string] = ['', '', ''];

  static startsAt(line: string, lines: LineReader): PossibleStart[] {
    return DELIMITERS.map((delimiter) => {
      const names = splitRow(line, delimiter) ?? [];
      return { names, open: (format) => new CsvRecords(format, lines, delimiter, names.map(plainName)) };
    });
  }

  private constructor(
    readonly format: TraceFormat,
    private readonly lines: LineReader,
    private readonly delimiter: string,
    private readonly header: readonly string[],
  ) {
    const positionOf = (column: string) => header.indexOf(plainName(column));
    const repeated = format.columns.find((column) => header.lastIndexOf(plainName(column)) !== positionOf(column));
    if (repeated !== undefined) {
      const message = 'is in the header twice; remove or rename one';
      throw new InputError([{ file: lines.path, line: lines.lineNumber, field: repeated, message }]);
    }
    this.positions = format.columns.map(positionOf);
    this.fewestCells = 1 + Math.max(...this.positions, ...(format.otherColumns ?? []).map(positionOf));
    this.impliesDecimalPoint = delimiter === ',';
  }

  next(): Cells | undefined {
    const { cells, positions } = this;
    for (let line = this.lines.next(); line !== undefined; line = this.lines.next()) {
      this.lineNumber = this.lines.lineNumber;
      const row = this.readRow(line);
      for (let column = 0; column < 3; column++) cells[column] = row[positions[column] as number] ?? '';
      const firstCharacter = cells[0].charAt(0);
      const looksLikeData = firstCharacter >= '0' && firstCharacter <= '9' && line[0] !== '#';
      if (!looksLikeData && this.isFiller(row)) continue;
      if (row.length !== this.header.length) this.checkWidth(row);
      return cells;
    }
    return undefined;
  }

  close(): void {
    this.lines.close();
  }

  private readRow(firstLine: string): string[] {
    let text = firstLine;
    for (let count = 0; count < MAX_LINES_IN_A_ROW; count++) {
      const row = splitRow(text, this.delimiter);
      if (row) return row;
      const more = this.lines.next();
      if (more === undefined) break;
      text += `\n${more}`;
    }
    throw new BadRow('has a quote that is not closed where its cell ends');
  }

  /** A blank row, a comment, or the header again where two files were joined. */
  private isFiller(row: readonly string[]): boolean {
    const isBlank = row.every((cell) => cell === '' || cell === '\x1a');
    // A spreadsheet's #N/A or #REF! is a bad cell, not a comment.
    const isComment = /^#(\s|$)/.test(row[0] ?? '') || (row.length === 1 && row[0]?.startsWith('#'));
    return isBlank || isComment || this.positions.every((at) => plainName(row[at] ?? '') === this.header[at]);
  }

  private checkWidth(row: readonly string[]): void {
    const counts = `has ${row.length} ${row.length === 1 ? 'cell' : 'cells'} where the header has ${this.header.length}`;
    if (row.length < this.fewestCells) throw new BadRow(counts);
    if (row.slice(this.header.length).some((cell) => cell !== '')) {
      throw new BadRow(`${counts}; a cell that holds ${JSON.stringify(this.delimiter)} needs quotes`);
    }
  }
}

/** Trimmed cells, or undefined while a quote is open. Only rows that need it pay for the full parser. */
function splitRow(text: string, delimiter: string): string[] | undefined {
  const row: string[] = [];
  const hasQuotes = text.includes('"');
  for (let start = 0; start <= text.length; ) {
    const found = text.indexOf(delimiter, start);
    const end = found < 0 ? text.length : found;
    let cell = text.slice(start, end).trim();
    if (hasQuotes && cell.startsWith('"')) {
      if (cell.length < 2 || cell.indexOf('"', 1) !== cell.length - 1) return parseQuotedRow(text, delimiter);
      cell = cell.slice(1, -1).trim();
    }
    row.push(cell);
    start = end + 1;
  }
  return row;
}

function parseQuotedRow(text: string, delimiter: string): string[] | undefined {
  try {
    const options = { delimiter, record_delimiter: '\r', relax_quotes: true, trim: delimiter !== '\t' };
    return parse(text, options)[0]?.map((cell) => cell.trim());
  } catch (error) {
    if (error instanceof CsvError) return undefined;
    throw error;
  }
}
