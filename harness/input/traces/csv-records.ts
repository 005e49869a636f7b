import { InputError } from '../../../platform/problems.ts';
import { BadRow } from './cells.ts';
import { type CsvRow, checkWidth, DELIMITERS, isFiller, OPEN_QUOTE, readRows, splitRow } from './csv-rows.ts';
import { HASH_COLUMN, plainName, type TraceFormat } from './formats.ts';
import type { LineReader } from './line-reader.ts';
import type { Cells, PossibleStart, Records } from './records.ts';

/** A table under a header, with any of the usual delimiters. */
export class CsvRecords implements Records {
  lineNumber = 0;
  readonly impliesDecimalPoint: boolean;
  readonly hasHashes: boolean;
  private row: readonly string[] = [];
  private readonly rows: Iterator<CsvRow, undefined>;
  private readonly positions: readonly number[];
  private readonly fewestCells: number;
  private readonly cells: [string, string, string] = ['', '', ''];

  static startsAt(line: string, lines: LineReader): PossibleStart[] {
    return DELIMITERS.map((delimiter) => {
      const names = splitRow(line, delimiter);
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
    this.rows = readRows(lines, delimiter);
    this.positions = format.columns.map(positionOf);
    this.fewestCells = 1 + Math.max(...this.positions, ...(format.otherColumns ?? []).map(positionOf));
    this.impliesDecimalPoint = delimiter === ',';
    this.hasHashes = positionOf(HASH_COLUMN) >= 0;
  }

  next(): Cells | undefined {
    const { cells, positions } = this;
    for (let found = this.rows.next().value; found; found = this.rows.next().value) {
      this.lineNumber = found.line;
      const row = found.cells;
      if (!row) throw new BadRow(OPEN_QUOTE);
      for (let column = 0; column < 3; column++) cells[column] = row[positions[column] as number]?.trim() ?? '';
      const firstCharacter = cells[0].charAt(0);
      const looksLikeData = firstCharacter >= '0' && firstCharacter <= '9' && row[0] !== '#';
      if (!looksLikeData && (isFiller(row.map((cell) => cell.trim())) || this.isHeader(row))) continue;
      if (row.length !== this.header.length) checkWidth(row, this.header.length, this.fewestCells, this.delimiter);
      this.row = row;
      return cells;
    }
    return undefined;
  }

  extra(column: string): unknown {
    return this.row[this.header.indexOf(plainName(column))]?.trim();
  }

  close(): void {
    this.lines.close();
  }

  /** As where two files were joined. */
  private isHeader(row: readonly string[]): boolean {
    return this.positions.every((at) => plainName(row[at] ?? '') === this.header[at]);
  }
}
