import { InputError, refusal } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import { DELIMITERS, isFiller, MAX_HEADER_LINE, rowsUnder, splitRow } from '../../input/traces/csv-rows.ts';
import { LineReader } from '../../input/traces/line-reader.ts';
import { type BenchmarkField, type Columns, EXPECTED_COLUMN, findColumns, QUANTITIES } from './columns.ts';

const MAX_BYTES = 16 * 2 ** 20;
export const MAX_RUNS = 5000;
const MAX_COLUMNS = 5000;
const LENGTHS_IN_A_HEADING = [
  /(?<![\d,])(\d[\d,]{0,8}) ?input(?: tokens)?\W{1,9}(\d[\d,]{0,8}) ?output/i,
  /(?:isl|input(?: tokens| length)?)\W{0,3}(\d[\d,]{0,8})\W{1,9}(?:osl|output(?: tokens| length)?)\W{0,3}(\d[\d,]{0,8})/i,
];
const UNIT_IN_CELL = /(?<=\d) ?([mun]?s)$/;

/** A benchmark's runs as a table of text, whichever kind of file they came from. */
export interface Sheet {
  readonly file: string;
  /** It has the shape of a known tool's run, and so is never passed over. */
  readonly isOfTool?: true;
  readonly delimiter: string;
  readonly headerLine: number;
  readonly headers: readonly string[];
  readonly columns: Columns;
  readonly rows: readonly { readonly line: number; readonly cells: readonly string[] }[];
  /** Lengths from the headings above its tables, in the file's order. */
  readonly headings?: readonly {
    readonly line: number;
    readonly promptTokens: number;
    readonly outputTokens: number;
  }[];
}

/** A file that says nothing of first tokens. In a folder it is ignored. */
export class NoBenchmark extends InputError {}

const refused = (lines: LineReader, line: number | undefined, message: string) =>
  refusal({ file: lines.path, line }, message);

function withLines<Result>(file: string, read: (lines: LineReader) => Result): Result {
  const lines = new LineReader(file, MAX_BYTES);
  try {
    return read(lines);
  } finally {
    lines.close();
  }
}

/** Without comments and Markdown fences, but with every line in its place. */
export const withoutRemarks = (text: string) => text.replace(/^(```|#|\/\/).*/gm, '');

/** The first characters of a file that are not blank. */
export const openingOf = (file: string) => {
  const lines = new LineReader(file);
  const opening = withoutRemarks(lines.opening()).trimStart();
  lines.close();
  return opening;
};

/** A CSV file, or tables pasted from Markdown. */
export function readSheet(file: string): Sheet {
  return withLines(file, (lines) => {
    const header = findHeader(lines);
    const headings = withLines(file, headingsIn);
    const rows = runsUnder(lines, header.delimiter, header.headers).filter(
      ({ line, cells }) => cells.filter(Boolean).length > 2 || !headings.some((heading) => heading.line === line),
    );
    return withUnitsInHeaders({ file, ...header, rows, headings });
  });
}

/** A table from documentation may have `12 ms` in each cell. Cells of mixed units stay, and are refused. */
function withUnitsInHeaders(sheet: Sheet): Sheet {
  const { ttft, gap } = sheet.columns.candidates;
  const units = new Map(
    [...ttft, ...gap].flatMap(({ position, unit }) => {
      const [only, ...others] = new Set(sheet.rows.map(({ cells }) => UNIT_IN_CELL.exec(cells[position] ?? '')?.[1]));
      return only && others.length === 0 && (unit ?? only) === only ? [[position, only] as const] : [];
    }),
  );
  if (units.size === 0) return sheet;
  const headers = sheet.headers.map((header, at) => (units.has(at) ? `${header} (${units.get(at)})` : header));
  const rows = sheet.rows.map(({ line, cells }) => ({
    line,
    cells: cells.map((cell, at) => (units.has(at) ? cell.replace(UNIT_IN_CELL, '') : cell)),
  }));
  return { ...sheet, headers, columns: findColumns(headers), rows };
}

/** Every row, for a table that has its quantities down the side. */
export const readCells = (file: string, delimiter: string) =>
  withLines(file, (lines) => runsUnder(lines, delimiter, ['']));

function headingsIn(lines: LineReader) {
  const headings = [];
  for (let text = lines.next(); text !== undefined && headings.length < MAX_RUNS; text = lines.next()) {
    const [, ...lengths] = LENGTHS_IN_A_HEADING.map((pattern) => pattern.exec(text)).find(Boolean) ?? [];
    const [promptTokens, outputTokens] = lengths.map((length) => Number(length.replaceAll(',', '')));
    if (promptTokens && outputTokens) headings.push({ line: lines.lineNumber, promptTokens, outputTokens });
  }
  return headings;
}

function findHeader(lines: LineReader) {
  let closest: { line: number; missing: BenchmarkField[] } | undefined;
  const titles = new Map<number, string>();
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    if (line.trim() === '') continue;
    for (const delimiter of DELIMITERS) {
      const headers = splitRow(line, delimiter);
      if (headers.length > MAX_COLUMNS) throw refused(lines, lines.lineNumber, `has over ${MAX_COLUMNS} columns`);
      const columns = findColumns(headers);
      const missing = QUANTITIES.filter((quantity) => columns.candidates[quantity].length === 0);
      if (!missing.includes('ttft') && !missing.includes('gap')) {
        checkNoRunAbove(lines, titles, delimiter, columns);
        return { delimiter, headerLine: lines.lineNumber, headers, columns };
      }
      if (missing.length < (closest?.missing.length ?? Infinity)) closest = { line: lines.lineNumber, missing };
    }
    titles.set(lines.lineNumber, line);
  }
  const Refusal = closest && closest.missing.length < QUANTITIES.length - 1 ? InputError : NoBenchmark;
  throw new Refusal([
    { file: lines.path, line: closest?.line, message: closest ? lacking(closest.missing) : 'is empty' },
  ]);
}

export const lacking = (missing: readonly BenchmarkField[]) =>
  `has no column for ${listOf(missing.map((quantity) => EXPECTED_COLUMN[quantity]))}`;

/** Sorting a sheet can move its header down. Skipping the rows above as a title would lose them without a word. */
function checkNoRunAbove(lines: LineReader, titles: Map<number, string>, delimiter: string, columns: Columns): void {
  const positions = QUANTITIES.flatMap((quantity) => columns.candidates[quantity].map(({ position }) => position));
  for (const [line, text] of titles) {
    const cells = splitRow(text, delimiter);
    if (isFiller(cells) || !positions.every((position) => /^\d/.test(cells[position] ?? ''))) continue;
    throw refused(lines, line, `looks like a run, but the header is only at line ${lines.lineNumber}`);
  }
}

function runsUnder(lines: LineReader, delimiter: string, headers: readonly string[]): Sheet['rows'] {
  const rows = [];
  for (const row of rowsUnder(headers, lines, delimiter)) {
    if (rows.push(row) > MAX_RUNS) {
      throw refused(lines, row.line, `has over ${MAX_RUNS} rows; a sweep has one for each run, not for each request`);
    }
  }
  return rows;
}
