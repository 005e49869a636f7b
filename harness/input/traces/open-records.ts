import { listAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { parseJsonFile } from '../files.ts';
import { BadRow } from '../tables/cells.ts';
import {
  type CsvRow,
  checkWidth,
  findHeader,
  type Header,
  isFiller,
  type LineReader,
  linesOfFile,
  MAX_HEADER_LINE,
  OPEN_QUOTE,
  readRows,
  splitsOf,
} from '../tables/table.ts';
import {
  type Cells,
  describeMissing,
  formatOf,
  HASH_COLUMN,
  plainName,
  type Records,
  type TraceFormat,
  type TraceOptions,
  UNSERVED,
  type Unserved,
} from './formats.ts';
import {
  depthsIn,
  JsonRecords,
  jsonLines,
  jsonList,
  keysIn,
  keysToList,
  parseLine,
  ungroup,
  ungrouped,
  withoutLogPrefix,
} from './json-records.ts';
import { readSpans, SPAN_FORMATS } from './spans.ts';

const MAX_DOCUMENT_BYTES = 128 * 2 ** 20;
/** A line of spans holds a whole batch. */
const MAX_BATCH_CHARACTERS = 100_000_000;
const DOCUMENT_START = /^\s*(\[\s*[{\]]|\{(.*[[{])?[ \t\r]*\n|\{(\s*"(total|page)\w*"\s*:\s*\d+,)*\s*"data"\s*:\s*\[)/;

/** Spans are slow to read, so a scan's are kept for each pass that follows it, which has that scan's own options. */
const spansRead = new WeakMap<TraceOptions, () => Records>();

/** Finds the format from the content, and leaves the file open at its first record. */
export function openRecords(path: string, options: TraceOptions): Records {
  const known = spansRead.get(options);
  if (known) return known();
  const lines = linesOfFile(path);
  try {
    const opening = lines.opening();
    const isDocument = DOCUMENT_START.test(opening);
    const spans = SPAN_FORMATS.find(({ mark }) => mark.test(opening));
    if (!isDocument && !spans) return findStart(lines, options);
    if (isDocument) lines.close();
    const document = isDocument ? parseJsonFile(path, MAX_DOCUMENT_BYTES) : undefined;
    if (!spans) return openDocument(path, document, options);
    lines.maxLineCharacters = MAX_BATCH_CHARACTERS;
    const open = readSpans(path, spans, isDocument ? jsonList([document]) : jsonLines(lines), options);
    spansRead.set(options, open);
    return open();
  } catch (error) {
    lines.close();
    throw error;
  }
}

/** Of a file that has the columns. Which of several counts depends on where they stand in its first records. */
function layoutOf(names: readonly string[], sample: readonly unknown[], options: TraceOptions) {
  const formatIn = (records: readonly unknown[]) => formatOf(names, options, depthsIn(records)).format as TraceFormat;
  const [, , output] = formatIn(sample).columns;
  const listKeys = sample.map((record) => keysToList(record, output)).find(Boolean) ?? [];
  const requests = sample.flatMap((record) => ungroup(record, listKeys).slice(0, MAX_HEADER_LINE));
  return { format: formatIn(requests), hasHashes: names.includes(HASH_COLUMN), listKeys };
}

/** A list, a page of one as LiteLLM's `/spend/logs` gives it, or an object with a list somewhere inside. */
function openDocument(file: string, document: unknown, options: TraceOptions): Records {
  const list = Array.isArray(document) ? document : listAt(document, 'data');
  const items = list.length > 0 ? list : [document];
  const sample = items.slice(0, MAX_HEADER_LINE);
  const text = JSON.stringify(sample);
  if (list.length === 0 && !text.includes(':[{'))
    throw refusal(file, 'is one JSON document, with no list of requests in it');
  const names = keysIn(text);
  const { missing } = formatOf(names, options);
  if (missing.length > 0) throw refusal(file, describeMissing(missing, names, options));
  const { format, hasHashes, listKeys } = layoutOf(names, sample, options);
  return new JsonRecords(format, hasHashes, jsonList(items.flatMap((item) => ungroup(item, listKeys))));
}

/** A log may begin with requests that failed, and so lack the counts. */
function openJsonLines(first: string, lines: LineReader, options: TraceOptions): Records {
  const line = lines.lineNumber;
  const taken = [first];
  for (let names = keysIn(first); ; ) {
    const { missing } = formatOf(names, options);
    if (missing.length === 0) {
      const sample = taken.map((text) => parseLine(withoutLogPrefix(text.trim())).value);
      const { format, hasHashes, listKeys } = layoutOf(names, sample, options);
      lines.putBack(taken);
      const items = jsonLines(lines, format.noise);
      return new JsonRecords(format, hasHashes, listKeys.length > 0 ? ungrouped(items, listKeys) : items, () =>
        lines.close(),
      );
    }
    const next = taken.length < MAX_HEADER_LINE ? lines.next() : undefined;
    if (next === undefined) throw refusal({ file: lines.path, line }, describeMissing(missing, names, options));
    taken.push(next);
    names = [...new Set([...names, ...keysIn(next)])];
  }
}

/** Finds the header of a table, or the first of a log's objects, under any title. */
function findStart(lines: LineReader, options: TraceOptions): Records {
  const file = lines.path;
  const start = findHeader(lines, ({ names }, text) => {
    const json = withoutLogPrefix(text.trim()).startsWith('{') ? text : undefined;
    const { format, missing } = formatOf(names, options);
    return { isHeader: json !== undefined || format !== undefined, json, format, missing };
  });
  if (!start) throw refusal(file, 'is empty');
  const { line, json, format, missing, names, titles } = start;
  if (!start.isHeader) throw refusal({ file, line }, describeMissing(missing, names, options));
  // Skipping it as a title would lose a request without a word.
  const early = titles.find(({ text }) => !text.trim().startsWith('#') && [...splitsOf(text)].some(looksLikeData));
  if (early)
    throw refusal({ file, line: early.line }, `looks like a request, but the trace only starts at line ${line}`);
  return json ? openJsonLines(json, lines, options) : new CsvRecords(format as TraceFormat, lines, start);
}

function looksLikeData({ names: cells }: Header): boolean {
  return cells.filter((cell) => /^\d+$/.test(cell)).length >= 2 || /[\d\]]\}$/.test(cells.at(-1) ?? '');
}

/** A table under a header, with any of the usual delimiters. */
class CsvRecords implements Records {
  lineNumber = 0;
  readonly impliesDecimalPoint: boolean;
  readonly hasHashes: boolean;
  private row: readonly string[] = [];
  private readonly rows: Iterator<CsvRow, undefined>;
  private readonly plainNames: readonly string[];
  private readonly positions: readonly number[];
  private readonly signs: readonly (readonly [position: number, Unserved])[];
  private readonly fewestCells: number;
  private readonly cells: [string, string, string] = ['', '', ''];

  constructor(
    readonly format: TraceFormat,
    private readonly lines: LineReader,
    private readonly header: Header,
  ) {
    const { line, names, delimiter } = header;
    const plainNames = names.map(plainName);
    this.plainNames = plainNames;
    const positionOf = (column: string) => plainNames.indexOf(plainName(column));
    const repeated = format.columns.find((column) => plainNames.lastIndexOf(plainName(column)) !== positionOf(column));
    if (repeated !== undefined)
      throw refusal({ file: lines.path, line, field: repeated }, 'is in the header twice; remove or rename one');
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
      if (row.length !== this.plainNames.length) checkWidth(row, this.header, this.fewestCells);
      this.row = row;
      return cells;
    }
    return undefined;
  }

  extra(column: string): unknown {
    return this.row[this.plainNames.indexOf(plainName(column))]?.trim();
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
    return this.positions.every((at) => plainName(row[at] ?? '') === this.plainNames[at]);
  }
}
