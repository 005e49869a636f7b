import { InputError, refusal } from '../../../platform/problems.ts';
import { listOf } from '../../../platform/wording.ts';
import {
  findHeader,
  type Header,
  isFiller,
  type LineReader,
  linesOfFile,
  rowsUnder,
  splitsOf,
} from '../../input/tables/table.ts';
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
export interface Sheet extends Header {
  readonly file: string;
  /** It has the shape of a known tool's run, and so is never passed over. */
  readonly isOfTool?: true;
  readonly columns: Columns;
  readonly rows: readonly { readonly line: number; readonly cells: readonly string[] }[];
  /** Lengths from the headings above its tables, in the file's order. */
  readonly headings?: ReturnType<typeof headingsIn>;
}

/** A file that says nothing of first tokens. In a folder it is ignored. */
export class NoBenchmark extends InputError {}

function withLines<Result>(file: string, read: (lines: LineReader) => Result, maxBytes = MAX_BYTES): Result {
  const lines = linesOfFile(file, maxBytes);
  try {
    return read(lines);
  } finally {
    lines.close();
  }
}

/** Without comments and Markdown fences, but with every line in its place. */
export const withoutRemarks = (text: string) => text.replace(/^(```|#|\/\/).*/gm, '');

/** The first characters of a file that are not blank. */
export const openingOf = (file: string) =>
  withLines(file, (lines) => withoutRemarks(lines.opening()).trimStart(), Infinity);

/** A CSV file, or tables pasted from Markdown. */
export function readSheet(file: string): Sheet {
  return withLines(file, (lines) => {
    const header = headerOf(lines);
    const headings = withLines(file, headingsIn);
    const rows = runsUnder(header, lines).filter(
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
  const names = sheet.names.map((header, at) => (units.has(at) ? `${header} (${units.get(at)})` : header));
  const rows = sheet.rows.map(({ line, cells }) => ({
    line,
    cells: cells.map((cell, at) => (units.has(at) ? cell.replace(UNIT_IN_CELL, '') : cell)),
  }));
  return { ...sheet, names, columns: findColumns(names), rows };
}

/** Every row, for a table that has its quantities down the side. */
export const readCells = (file: string, delimiter: string) =>
  withLines(file, (lines) => runsUnder({ delimiter, names: [''] }, lines));

function headingsIn(lines: LineReader) {
  const headings = [];
  for (let text = lines.next(); text !== undefined && headings.length < MAX_RUNS; text = lines.next()) {
    const [, ...lengths] = LENGTHS_IN_A_HEADING.map((pattern) => pattern.exec(text)).find(Boolean) ?? [];
    const [promptTokens, outputTokens] = lengths.map((length) => Number(length.replaceAll(',', '')));
    if (promptTokens && outputTokens) headings.push({ line: lines.lineNumber, promptTokens, outputTokens });
  }
  return headings;
}

function headerOf(lines: LineReader) {
  const file = lines.path;
  const header = findHeader(lines, ({ line, names }) => {
    if (names.length > MAX_COLUMNS) throw refusal({ file, line }, `has over ${MAX_COLUMNS} columns`);
    const columns = findColumns(names);
    const missing = QUANTITIES.filter((quantity) => columns.candidates[quantity].length === 0);
    return { isHeader: !missing.includes('ttft') && !missing.includes('gap'), missing, columns };
  });
  if (!header) throw new NoBenchmark([{ file, message: 'is empty' }]);
  const { line, delimiter, names, columns, missing } = header;
  const Refusal = missing.length < QUANTITIES.length - 1 ? InputError : NoBenchmark;
  if (!header.isHeader) throw new Refusal([{ file, line, message: lacking(missing) }]);

  // Sorting a sheet can move its header down. Skipping the rows above as a title would lose them without a word.
  const needed = Object.values(columns.candidates).flat();
  const isRun = (cells: readonly string[]) =>
    !isFiller(cells) && needed.every(({ position }) => /^\d/.test(cells[position] ?? ''));
  const early = header.titles.find(({ text }) =>
    [...splitsOf(text)].some((row) => row.delimiter === delimiter && isRun(row.names)),
  );
  if (early) throw refusal({ file, line: early.line }, `looks like a run, but the header is only at line ${line}`);
  return { line, delimiter, names, columns };
}

export const lacking = (missing: readonly BenchmarkField[]) =>
  `has no column for ${listOf(missing.map((quantity) => EXPECTED_COLUMN[quantity]))}`;

function runsUnder(header: Omit<Header, 'line'>, lines: LineReader): Sheet['rows'] {
  const rows = [];
  const tooMany = `has over ${MAX_RUNS} rows; a sweep has one for each run, not for each request`;
  for (const row of rowsUnder(header, lines))
    if (rows.push(row) > MAX_RUNS) throw refusal({ file: lines.path, line: row.line }, tooMany);
  return rows;
}
