import { listAt } from '../../../platform/json.ts';
import { refusal } from '../../../platform/problems.ts';
import { parseJsonFile } from '../files.ts';
import { CsvRecords } from './csv-records.ts';
import { MAX_HEADER_LINE } from './csv-rows.ts';
import {
  describeMissing,
  formatOf,
  HASH_COLUMN,
  type Records,
  type TraceFormat,
  type TraceOptions,
} from './formats.ts';
import {
  depthsIn,
  JsonRecords,
  jsonLines,
  jsonList,
  keysIn,
  keysToList,
  ungroup,
  withoutLogPrefix,
} from './json-records.ts';
import { LineReader } from './line-reader.ts';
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
  const lines = new LineReader(path);
  try {
    const opening = lines.opening();
    const isDocument = DOCUMENT_START.test(opening);
    const spans = SPAN_FORMATS.find(({ mark }) => mark.test(opening));
    if (!isDocument && !spans) return findStart(lines, options);
    if (isDocument) lines.close();
    const document = isDocument ? parseJsonFile(path, MAX_DOCUMENT_BYTES) : undefined;
    if (!spans) return openDocument(path, document, options);
    lines.maxLineCharacters = MAX_BATCH_CHARACTERS;
    const open = readSpans(path, spans, isDocument ? jsonList([document]) : jsonLines(lines, []), options);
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

/** A line that is no JSON is reported when its row is read. */
function parsedLine(line: string): unknown {
  try {
    return JSON.parse(withoutLogPrefix(line.trim()));
  } catch {
    return undefined;
  }
}

/** A log may begin with requests that failed, and so lack the counts. */
function openJsonLines(first: string, lines: LineReader, options: TraceOptions): Records {
  const line = lines.lineNumber;
  const taken = [first];
  for (let names = keysIn(first); ; ) {
    const { missing } = formatOf(names, options);
    if (missing.length === 0) {
      const { format, hasHashes, listKeys } = layoutOf(names, taken.map(parsedLine), options);
      return new JsonRecords(format, hasHashes, jsonLines(lines, taken), listKeys);
    }
    const next = taken.length < MAX_HEADER_LINE ? lines.next() : undefined;
    if (next === undefined) throw refusal({ file: lines.path, line }, describeMissing(missing, names, options));
    taken.push(next);
    names = [...new Set([...names, ...keysIn(next)])];
  }
}

function findStart(lines: LineReader, options: TraceOptions): Records {
  const refuse = (line: number | undefined, message: string) => refusal({ file: lines.path, line }, message);
  let closest: { line: number; names: string[]; missing: string[] } | undefined;
  let firstDataLine: number | undefined;
  const checkStart = () => {
    if (firstDataLine !== undefined)
      throw refuse(firstDataLine, `looks like a request, but the trace only starts at line ${lines.lineNumber}`);
  };
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    const text = line.trim();
    if (text === '') continue;
    if (withoutLogPrefix(text).startsWith('{')) {
      checkStart();
      return openJsonLines(line, lines, options);
    }
    const starts = CsvRecords.startsAt(line, lines);
    for (const { names, open } of starts) {
      const { format, missing } = formatOf(names, options);
      if (format) {
        checkStart();
        return open(format);
      }
      const isCloser =
        !closest ||
        missing.length < closest.missing.length ||
        (lines.lineNumber === closest.line && names.length > closest.names.length);
      if (isCloser) closest = { line: lines.lineNumber, names, missing };
    }
    // Skipping it as a title would lose a request without a word.
    if (!text.startsWith('#') && starts.some(({ names }) => looksLikeData(names))) firstDataLine ??= lines.lineNumber;
  }
  throw refuse(closest?.line, closest ? describeMissing(closest.missing, closest.names, options) : 'is empty');
}

function looksLikeData(cells: readonly string[]): boolean {
  return cells.filter((cell) => /^\d+$/.test(cell)).length >= 2 || /[\d\]]\}$/.test(cells.at(-1) ?? '');
}
