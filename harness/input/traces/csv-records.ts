import { InputError } from '../../../platform/problems.ts';
import { checkWidth, DELIMITERS, isBlankOrComment, readRow, splitRow } from './csv-row.ts';
import { plainName, type TraceFormat } from './formats.ts';
import type { LineReader } from './line-reader.ts';
import type { Cells, PossibleStart, Records } from './records.ts';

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
      const row = readRow(line, this.lines, this.delimiter);
      for (let column = 0; column < 3; column++) cells[column] = row[positions[column] as number] ?? '';
      const firstCharacter = cells[0].charAt(0);
      const looksLikeData = firstCharacter >= '0' && firstCharacter <= '9' && line[0] !== '#';
      if (!looksLikeData && this.isFiller(row)) continue;
      if (row.length !== this.header.length) checkWidth(row, this.header.length, this.fewestCells, this.delimiter);
      return cells;
    }
    return undefined;
  }

  close(): void {
    this.lines.close();
  }

  /** A blank row, a comment, or the header again where two files were joined. */
  private isFiller(row: readonly string[]): boolean {
    return isBlankOrComment(row) || this.positions.every((at) => plainName(row[at] ?? '') === this.header[at]);
  }
}
