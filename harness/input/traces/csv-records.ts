import { refusal } from '../../../platform/problems.ts';
import { BadRow } from './cells.ts';
import { type CsvRow, checkWidth, DELIMITERS, isFiller, OPEN_QUOTE, readRows, splitRow } from './csv-rows.ts';
import {
  type Cells,
  HASH_COLUMN,
  plainName,
  type Records,
  type TraceFormat,
  UNSERVED,
  type Unserved,
} from './formats.ts';
import type { LineReader } from './line-reader.ts';

/** A table under a header, with any of the usual delimiters. */
export class CsvRecords implements Records {
  lineNumber = 0;
  readonly impliesDecimalPoint: boolean;
  readonly hasHashes: boolean;
  private row: readonly string[] = [];
  private readonly rows: Iterator<CsvRow, undefined>;
  private readonly header: readonly string[];
  private readonly positions: readonly number[];
  private readonly signs: readonly (readonly [position: number, Unserved])[];
  private readonly fewestCells: number;
  private readonly cells: [string, string, string] = ['', '', ''];

  /** Each way to take a line as the header. */
  static startsAt(line: string, lines: LineReader) {
    return DELIMITERS.map((delimiter) => {
      const names = splitRow(line, delimiter);
      return { names, open: (format: TraceFormat) => new CsvRecords(format, lines, delimiter, names) };
    });
  }

  private constructor(
    readonly format: TraceFormat,
    private readonly lines: LineReader,
    private readonly delimiter: string,
    names: readonly string[],
  ) {
    const header = names.map(plainName);
    this.header = header;
    const positionOf = (column: string) => header.indexOf(plainName(column));
    const repeated = format.columns.find((column) => header.lastIndexOf(plainName(column)) !== positionOf(column));
    if (repeated !== undefined) {
      const message = 'is in the header twice; remove or rename one';
      throw refusal({ file: lines.path, line: lines.lineNumber, field: repeated }, message);
    }
    this.rows = readRows(lines, delimiter);
    this.positions = format.columns.map(positionOf);
    this.fewestCells = 1 + Math.max(...this.positions, ...(format.otherColumns ?? []).map(positionOf));
    this.signs = UNSERVED.flatMap((sign) =>
      names.flatMap((name, at) => (sign.column.test(name) ? [[at, sign] as const] : [])),
    );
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

  unserved(): Unserved | undefined {
    for (const [at, sign] of this.signs) if (sign.value.test(this.row[at]?.trim() ?? '')) return sign;
    return undefined;
  }

  close(): void {
    this.lines.close();
  }

  /** As where two files were joined. */
  private isHeader(row: readonly string[]): boolean {
    return this.positions.every((at) => plainName(row[at] ?? '') === this.header[at]);
  }
}
