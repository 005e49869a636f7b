import Papa from 'papaparse';
import { refusal } from '../../../platform/problems.ts';
import { TextFile } from '../../../platform/text-file.ts';
import { BadRow } from './cells.ts';

const MAX_LINE_CHARACTERS = 1_000_000;
const LONG_LINE_CHARACTERS = 10_000;
const DELIMITERS = [',', ';', '\t', '|'];
/** How far down a title may push the header. */
export const MAX_HEADER_LINE = 100;
const MAX_LINES_IN_A_ROW = 100;
export const OPEN_QUOTE = 'has a quote that is not closed where its cell ends';
/** The end of a Markdown block, in which a table is pasted from a chat or a ticket. */
export const FENCE = '```';

/** The rule under a header in Markdown or psql, and psql's last line. */
const FRAME = /^([-+:]{6,}|\(\d+ rows?\))$/;
const MARKDOWN_RULE = /^:?-+:?$|^$/;

/** The lines of a text file, whichever of LF, CRLF and CR ends them. A simulation cannot await Node's readline. */
export class LineReader {
  /** Of the line that `next` last gave, from 1. Whoever takes many lines at once counts them here. */
  lineNumber = 0;
  maxLineCharacters = MAX_LINE_CHARACTERS;
  private wholeLines = '';
  private partLine = '';

  constructor(
    readonly path: string,
    private readonly file: Pick<TextFile, 'read' | 'close'>,
  ) {}

  /** The start of the file, before any line has been taken. */
  opening(): string {
    this.partLine ||= this.file.read() ?? '';
    return this.partLine;
  }

  next(): string | undefined {
    const text = this.nextMany();
    if (text === '') return undefined;
    const end = text.indexOf('\n');
    this.wholeLines = text.slice(end + 1);
    this.lineNumber++;
    return text.slice(0, end);
  }

  /** The last lines that `next` gave will be read again. */
  putBack(taken: readonly string[]): void {
    this.wholeLines = `${taken.join('\n')}\n${this.wholeLines}`;
    this.lineNumber -= taken.length;
  }

  /** As many lines as are at hand, each ending in LF. Empty at the end of the file. */
  nextMany(): string {
    while (this.wholeLines === '') {
      if (this.partLine.length > this.maxLineCharacters) {
        const millions = this.maxLineCharacters / 1e6;
        const message = `is over ${millions > 1 ? millions : 'a'} million characters long; each row needs a line of its own`;
        throw refusal({ file: this.path, line: this.lineNumber + 1 }, message);
      }
      const piece = this.file.read();
      if (piece === undefined && this.partLine === '') break;
      // Searching all of a long line again for each piece would take quadratic time.
      if (piece !== undefined && this.partLine.length > LONG_LINE_CHARACTERS && !/[\r\n]/.test(piece)) {
        this.partLine += piece;
        continue;
      }
      // A CR at the very end may be half of a CRLF. Files that were joined leave byte order marks inside.
      const raw = this.partLine + (piece ?? '\n');
      const text = (raw.includes('\r') ? raw.replace(/\r(?:\n|(?!$))/g, '\n') : raw).replaceAll('\ufeff', '');
      this.wholeLines = text.slice(0, text.lastIndexOf('\n') + 1);
      this.partLine = text.slice(this.wholeLines.length);
    }
    const { wholeLines } = this;
    this.wholeLines = '';
    return wholeLines;
  }

  close(): void {
    this.file.close();
  }
}

/** Only ASCII cells are read, so a title or a remark may be in any encoding. */
export const linesOfFile = (path: string, maxBytes = Infinity) =>
  new LineReader(path, new TextFile(path, maxBytes, 'replace'));

export function linesOfText(text: string, path: string): LineReader {
  const pieces = [`${text}\n`];
  return new LineReader(path, { read: () => pieces.pop(), close() {} });
}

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

export interface Header {
  readonly line: number;
  readonly delimiter: string;
  /** Trimmed. None where the line's quotes are wrong. */
  readonly names: readonly string[];
}

/** One line, split at each of the usual delimiters in turn. */
export function* splitsOf(text: string, line = 1): Generator<Header> {
  for (const delimiter of DELIMITERS) {
    const { data, errors } = Papa.parse<string[]>(`${unpadded(text, delimiter)}\n`, { delimiter, newline: '\n' });
    yield { line, delimiter, names: errors.length > 0 ? [] : (data[0] ?? []).map((cell) => cell.trim()) };
  }
}

/**
 * Reads down to the first line that `judge` takes for the header, and gives the `titles` above it too. Failing that,
 * it gives the line that is `missing` the fewest columns, for the message. Undefined for an empty file.
 */
export function findHeader<Verdict extends { readonly isHeader: boolean; readonly missing?: readonly unknown[] }>(
  lines: LineReader,
  judge: (header: Header, text: string) => Verdict,
) {
  const titles: { line: number; text: string }[] = [];
  let closest: (Header & Verdict) | undefined;
  for (let text = lines.next(); text !== undefined && lines.lineNumber <= MAX_HEADER_LINE; text = lines.next()) {
    if (text.trim() === '') continue;
    for (const header of splitsOf(text, lines.lineNumber)) {
      const tried = { ...header, ...judge(header, text) };
      if (tried.isHeader) return { ...tried, titles };
      const gain = (closest?.missing?.length ?? Infinity) - (tried.missing?.length ?? 0);
      const isWider = tried.line === closest?.line && tried.names.length > closest.names.length;
      if (gain > 0 || (gain === 0 && isWider)) closest = tried;
    }
    titles.push({ line: lines.lineNumber, text });
  }
  return closest && { ...closest, titles };
}

const heightOf = (text: string) => text.split('\n').length;
const isTooLong = (text: string) => text.length > MAX_LINE_CHARACTERS || heightOf(text) > MAX_LINES_IN_A_ROW;

/** The rest of the file, parsed a piece at a time. */
export function* readRows(lines: LineReader, delimiter: string): Generator<CsvRow, undefined, undefined> {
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
export function* rowsUnder({ names, delimiter }: Omit<Header, 'line'>, lines: LineReader) {
  for (const { line, cells: written } of readRows(lines, delimiter)) {
    if (!written) throw refusal({ file: lines.path, line }, OPEN_QUOTE);
    const cells = written.map((cell) => cell.trim());
    if (!isFiller(cells) && !names.every((name, at) => cells[at] === name)) yield { line, cells };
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
export function checkWidth(row: readonly string[], { names, delimiter }: Header, fewestCells = names.length): void {
  const width = names.length;
  const counts = `has ${row.length} ${row.length === 1 ? 'cell' : 'cells'} where the header has ${width}`;
  if (row.length < fewestCells) throw new BadRow(counts);
  if (row.slice(width).some((cell) => cell.trim() !== '')) {
    throw new BadRow(`${counts}; a cell that holds ${JSON.stringify(delimiter)} needs quotes`);
  }
}
