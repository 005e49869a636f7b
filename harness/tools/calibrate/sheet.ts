import { InputError } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import {
  DELIMITERS,
  isBlankOrComment,
  MAX_HEADER_LINE,
  OPEN_QUOTE,
  readRows,
  splitRow,
} from '../../input/traces/csv-rows.ts';
import { LineReader } from '../../input/traces/line-reader.ts';
import { type Columns, EXPECTED_COLUMN, findColumns, QUANTITIES } from './columns.ts';

const MAX_BYTES = 16 * 2 ** 20;
const MAX_LINES = 5000;
const MAX_COLUMNS = 5000;

/** A benchmark's table, as text. */
export interface Sheet {
  readonly file: string;
  readonly delimiter: string;
  readonly headerLine: number;
  readonly headers: readonly string[];
  readonly columns: Columns;
  readonly rows: readonly { readonly line: number; readonly cells: readonly string[] }[];
}

const refusal = (lines: LineReader, line: number | undefined, message: string) =>
  new InputError([{ file: lines.path, line, message }]);

export function readSheet(file: string): Sheet {
  const lines = new LineReader(file, MAX_BYTES);
  try {
    const header = findHeader(lines);
    return { file, ...header, rows: rowsUnder(lines, header.delimiter, header.headers) };
  } finally {
    lines.close();
  }
}

function findHeader(lines: LineReader) {
  let closest: { line: number; missing: string[] } | undefined;
  const titles = new Map<number, string>();
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    if (line.trim() === '') continue;
    if (/^\s*(\{\s*("|$)|\[\s*(\{|$))/.test(line)) {
      throw refusal(lines, lines.lineNumber, 'is JSON; a sweep is a CSV file with one row for each run');
    }
    for (const delimiter of DELIMITERS) {
      const headers = splitRow(line, delimiter);
      if (headers.length > MAX_COLUMNS) throw refusal(lines, lines.lineNumber, `has over ${MAX_COLUMNS} columns`);
      const columns = findColumns(headers);
      const missing = QUANTITIES.filter((quantity) => columns.candidates[quantity].length === 0);
      if (missing.length === 0) {
        checkNoRunAbove(lines, titles, delimiter, columns);
        return { delimiter, headerLine: lines.lineNumber, headers, columns };
      }
      if (missing.length < (closest?.missing.length ?? Infinity)) {
        closest = { line: lines.lineNumber, missing: missing.map((quantity) => EXPECTED_COLUMN[quantity]) };
      }
    }
    titles.set(lines.lineNumber, line);
  }
  throw refusal(lines, closest?.line, closest ? `has no column for ${listOf(closest.missing)}` : 'is empty');
}

/** Sorting a sheet can move its header down. Passing over the rows above as a title would lose them without a word. */
function checkNoRunAbove(lines: LineReader, titles: Map<number, string>, delimiter: string, columns: Columns): void {
  const positions = QUANTITIES.flatMap((quantity) => columns.candidates[quantity].map(({ position }) => position));
  for (const [line, text] of titles) {
    const cells = splitRow(text, delimiter);
    if (isBlankOrComment(cells) || !positions.every((position) => /^\d/.test(cells[position] ?? ''))) continue;
    throw refusal(lines, line, `looks like a run, but the header is only at line ${lines.lineNumber}`);
  }
}

function rowsUnder(lines: LineReader, delimiter: string, headers: readonly string[]): Sheet['rows'] {
  const rows = [];
  for (const { line, cells: written } of readRows(lines, delimiter)) {
    if (!written) throw refusal(lines, line, OPEN_QUOTE);
    const cells = written.map((cell) => cell.trim());
    const isHeaderAgain = headers.every((header, at) => cells[at] === header);
    if (!isBlankOrComment(cells) && !isHeaderAgain) rows.push({ line, cells });
    if (rows.length > MAX_LINES) {
      throw refusal(lines, line, `has over ${MAX_LINES} rows; a sweep has one for each run, not for each request`);
    }
  }
  return rows;
}
