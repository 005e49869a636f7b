import Papa from 'papaparse';
import { refusal } from '../../../platform/problems.ts';
import { BadRow } from './cells.ts';
import { type LineReader, MAX_LINE_CHARACTERS } from './line-reader.ts';

export const DELIMITERS = [',', ';', '\t', '|'];
/** How far down a title may push the header. */
export const MAX_HEADER_LINE = 100;
const MAX_LINES_IN_A_ROW = 100;
export const OPEN_QUOTE = 'has a quote that is not closed where its cell ends';
/** The end of a Markdown block, in which a table is pasted from a chat or a ticket. */
export const FENCE = '```';

/** The rule under a header in Markdown or psql, and psql's last line. */
const FRAME = /^([-+:]{6,}|\(\d+ rows?\))$/;
const MARKDOWN_RULE = /^:?-+:?$|^$/;

type Lines = Pick<LineReader, 'path' | 'lineNumber' | 'nextMany'>;

export interface CsvRow {
  readonly line: number;
  /** Not trimmed. Undefined after a fault in the quotes, which leaves no later row to trust. */
  readonly cells: string[] | undefined;
}

/** With an odd number of quotes, it is more likely the last line of a quoted cell. */
const COMMENT = /^# [^"\n]*(?:"[^"\n]*"[^"\n]*)*$/gm;

/** To the library, a quote after a space opens no cell. */
function unpadded(text: string, delimiter: string): string {
  if (!text.includes('"')) return text;
  return text.replace(new RegExp(`(?<=^|[${delimiter}])[^\\S\\n${delimiter}]+(?=")`, 'gm'), '');
}

/** The trimmed cells of one line, or none if its quotes are wrong. */
export function splitRow(line: string, delimiter: string): string[] {
  const { data, errors } = Papa.parse<string[]>(`${unpadded(line, delimiter)}\n`, { delimiter, newline: '\n' });
  return errors.length > 0 ? [] : (data[0] ?? []).map((cell) => cell.trim());
}

const heightOf = (text: string) => text.split('\n').length;
const isTooLong = (text: string) => text.length > MAX_LINE_CHARACTERS || heightOf(text) > MAX_LINES_IN_A_ROW;

/** The rest of the file, parsed a piece at a time. */
export function* readRows(lines: Lines, delimiter: string): Generator<CsvRow, undefined, undefined> {
  // Papa.parse makes a parser for each call, which takes twice as long over a file.
  const parser = new Papa.Parser({ delimiter, newline: '\n' });
  let openRow = '';
  for (let more = lines.nextMany(); more !== ''; more = lines.nextMany()) {
    const text = unpadded(openRow + (more.includes('# ') ? more.replace(COMMENT, '') : more), delimiter);
    const hasQuotes = text.includes('"');
    const { data, errors, meta }: Papa.ParseResult<string[]> = parser.parse(text, 0, true);
    const faultAt = errors[0]?.row;
    for (const cells of data.slice(0, faultAt)) {
      const line = ++lines.lineNumber;
      const content = hasQuotes ? cells.join('') : '';
      if (content.includes('\n')) {
        if (isTooLong(content)) return yield { line, cells: undefined };
        lines.lineNumber += heightOf(content) - 1;
      }
      yield { line, cells };
    }
    // Its quote may close in the next piece.
    openRow = text.slice(meta.cursor);
    if (faultAt !== undefined || isTooLong(openRow)) return yield { line: lines.lineNumber + 1, cells: undefined };
  }
  if (openRow !== '') yield { line: lines.lineNumber + 1, cells: undefined };
}

/** The trimmed rows that hold data. Throws `InputError` at a fault in the quotes. */
export function* rowsUnder(header: readonly string[], lines: Lines, delimiter: string) {
  for (const { line, cells: written } of readRows(lines, delimiter)) {
    if (!written) throw refusal({ file: lines.path, line }, OPEN_QUOTE);
    const cells = written.map((cell) => cell.trim());
    if (!isFiller(cells) && !header.every((name, at) => cells[at] === name)) yield { line, cells };
  }
}

/** A blank row, a comment, or a printed table's frame. */
export function isFiller(row: readonly string[]): boolean {
  const [first = ''] = row;
  // A spreadsheet's #N/A or #REF! is a bad cell, not a comment.
  const isComment = /^#(\s|$)/.test(first) || (row.length === 1 && (first.startsWith('#') || first === FENCE));
  const isRule = FRAME.test(row.join('')) || (row.length > 1 && row.every((cell) => MARKDOWN_RULE.test(cell)));
  return isComment || isRule || row.every((cell) => cell === '' || cell === '\x1a');
}

/** Throws `BadRow` when the row has lost a cell that it needs, or has gained one. */
export function checkWidth(row: readonly string[], width: number, fewestCells: number, delimiter: string): void {
  const counts = `has ${row.length} ${row.length === 1 ? 'cell' : 'cells'} where the header has ${width}`;
  if (row.length < fewestCells) throw new BadRow(counts);
  if (row.slice(width).some((cell) => cell.trim() !== '')) {
    throw new BadRow(`${counts}; a cell that holds ${JSON.stringify(delimiter)} needs quotes`);
  }
}
