import Papa from 'papaparse';
import { BadRow } from './bad-row.ts';
import { type LineReader, MAX_LINE_CHARACTERS } from './line-reader.ts';

export const DELIMITERS = [',', ';', '\t', '|'];
/** How far down a title may push the header. */
export const MAX_HEADER_LINE = 100;
const MAX_LINES_IN_A_ROW = 100;
export const OPEN_QUOTE = 'has a quote that is not closed where its cell ends';
/** The end of a Markdown block, in which a table is pasted from a chat or a ticket. */
export const FENCE = '```';

export interface CsvRow {
  readonly line: number;
  /** Not trimmed. Undefined after a fault in the quotes, which leaves no later row to trust. */
  readonly cells: string[] | undefined;
}

// Its fast mode takes twice as long.
const OPTIONS = { newline: '\n', fastMode: false } as const;
const COMMENT = '# ';

/** To the library, a quote after a space opens no cell. */
function unpadded(text: string, delimiter: string): string {
  if (!text.includes('"')) return text;
  return text.replace(new RegExp(`(?<=^|[${delimiter}])[^\\S\\n${delimiter}]+(?=")`, 'gm'), '');
}

/** The trimmed cells of one line, or none if its quotes are wrong. */
export function splitRow(line: string, delimiter: string): string[] {
  const { data, errors } = Papa.parse<string[]>(`${unpadded(line, delimiter)}\n`, { ...OPTIONS, delimiter });
  return errors.length > 0 ? [] : (data[0] ?? []).map((cell) => cell.trim());
}

/** The rest of the file, parsed a piece at a time. */
export function* readRows(lines: LineReader, delimiter: string): Generator<CsvRow, undefined> {
  const rows: CsvRow[] = [];
  let text = '';
  let start = 0;
  let isBroken = false;
  const step = ({ data, errors, meta: { cursor } }: Papa.ParseStepResult<string[][]>) => {
    for (; text.startsWith(COMMENT, start); lines.lineNumber++) start = text.indexOf('\n', start) + 1;
    if (start === cursor) return;
    const height = text.indexOf('\n', start) === cursor - 1 ? 1 : text.slice(start, cursor - 1).split('\n').length;
    const isTooLong = height > MAX_LINES_IN_A_ROW || (height > 1 && cursor - start > MAX_LINE_CHARACTERS);
    isBroken = isTooLong || errors[0]?.code === 'InvalidQuotes';
    if (isBroken) parser.abort();
    // A quote that is still open may close in the next piece.
    if (isBroken || errors.length > 0) return;
    rows.push({ line: lines.lineNumber + 1, cells: data[0] });
    lines.lineNumber += height;
    start = cursor;
  };
  // Papa.parse makes a parser for each call, which takes twice as long over a file.
  const parser = new Papa.Parser({ ...OPTIONS, delimiter, comments: COMMENT, step });
  while (!isBroken) {
    const more = lines.nextMany();
    if (more === '') break;
    text = unpadded(text.slice(start) + more, delimiter);
    start = 0;
    parser.parse(text, 0, false);
    yield* rows.splice(0);
  }
  if (start < text.length) yield { line: lines.lineNumber + 1, cells: undefined };
}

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
  if (row.slice(width).some((cell) => cell.trim() !== '')) {
    throw new BadRow(`${counts}; a cell that holds ${JSON.stringify(delimiter)} needs quotes`);
  }
}
