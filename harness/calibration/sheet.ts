import { InputError } from '../../platform/problems.ts';
import { BadRow } from '../load/traces/bad-row.ts';
import { DELIMITERS, readRow, splitRow } from '../load/traces/csv-row.ts';
import { LineReader } from '../load/traces/line-reader.ts';
import { listOf } from '../scenario/input/wording.ts';
import { type Columns, EXPECTED_COLUMN, findColumns, QUANTITIES } from './columns.ts';

const MAX_HEADER_LINE = 100;
const MAX_LINES = 5000;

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
  const lines = new LineReader(file);
  try {
    const header = findHeader(lines);
    return { file, ...header, rows: readRows(lines, header.delimiter, header.headers) };
  } finally {
    lines.close();
  }
}

function findHeader(lines: LineReader) {
  let closest: { line: number; missing: string[] } | undefined;
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    if (line.trim() === '') continue;
    if (/^\s*(\{\s*("|$)|\[\s*(\{|$))/.test(line)) {
      throw refusal(lines, lines.lineNumber, 'is JSON; a sweep is a CSV file with one row for each run');
    }
    for (const delimiter of DELIMITERS) {
      const headers = splitRow(line, delimiter) ?? [];
      const columns = findColumns(headers);
      const missing = QUANTITIES.filter((quantity) => columns.candidates[quantity].length === 0);
      if (missing.length === 0) return { delimiter, headerLine: lines.lineNumber, headers, columns };
      if (missing.length < (closest?.missing.length ?? Infinity)) {
        closest = { line: lines.lineNumber, missing: missing.map((quantity) => EXPECTED_COLUMN[quantity]) };
      }
    }
  }
  throw refusal(lines, closest?.line, closest ? `has no column for ${listOf(closest.missing)}` : 'is empty');
}

function readRows(lines: LineReader, delimiter: string, headers: readonly string[]): Sheet['rows'] {
  const rows = [];
  for (let text = lines.next(); text !== undefined; text = lines.next()) {
    const line = lines.lineNumber;
    if (/^\s*#(\s|$)/.test(text)) continue;
    try {
      const cells = readRow(text, lines, delimiter);
      const isBlank = cells.every((cell) => cell === '' || cell === '\x1a');
      const isHeaderAgain = headers.every((header, at) => cells[at]?.replace('\ufeff', '') === header);
      if (!isBlank && !isHeaderAgain) rows.push({ line, cells });
    } catch (error) {
      throw error instanceof BadRow ? refusal(lines, line, error.message) : error;
    }
    if (rows.length > MAX_LINES) {
      throw refusal(lines, line, `has over ${MAX_LINES} rows; a sweep has one for each run, not for each request`);
    }
  }
  return rows;
}
