import { CsvError, parse } from 'csv-parse/sync';
import { BadRow } from './bad-row.ts';
import { type LineReader, MAX_LINE_CHARACTERS } from './line-reader.ts';

export const DELIMITERS = [',', ';', '\t', '|'];
/** How far down a title may push the header. */
export const MAX_HEADER_LINE = 100;
const MAX_LINES_IN_A_ROW = 100;

/** The row that starts with `firstLine`. It takes more lines while a quote is open. */
export function readRow(firstLine: string, lines: LineReader, delimiter: string): string[] {
  let text = firstLine;
  for (let count = 0; count < MAX_LINES_IN_A_ROW; count++) {
    const row = splitRow(text, delimiter);
    if (row) return row;
    const more = lines.next();
    if (more === undefined || text.length + more.length > MAX_LINE_CHARACTERS) break;
    text += `\n${more}`;
  }
  throw new BadRow('has a quote that is not closed where its cell ends');
}

/** The end of a Markdown block, in which a table is pasted from a chat or a ticket. */
export const FENCE = '```';

export function isBlankOrComment(row: readonly string[]): boolean {
  const [first = ''] = row;
  // A spreadsheet's #N/A or #REF! is a bad cell, not a comment.
  const isComment = /^#(\s|$)/.test(first) || (row.length === 1 && (first.startsWith('#') || first === FENCE));
  return isComment || row.every((cell) => cell === '' || cell === '\x1a');
}

/** Throws `BadRow` when the row has lost a cell that it needs, or has gained one. */
export function checkWidth(row: readonly string[], width: number, fewestCells: number, delimiter: string): void {
  const counts = `has ${row.length} ${row.length === 1 ? 'cell' : 'cells'} where the header has ${width}`;
  if (row.length < fewestCells) throw new BadRow(counts);
  if (row.slice(width).some((cell) => cell !== '')) {
    throw new BadRow(`${counts}; a cell that holds ${JSON.stringify(delimiter)} needs quotes`);
  }
}

/** Trimmed cells, or undefined while a quote is open. Only rows that need it pay for the full parser. */
export function splitRow(text: string, delimiter: string): string[] | undefined {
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
