import { InputError } from '../../../platform/problems.ts';
import { CsvRecords } from './csv-records.ts';
import { MAX_HEADER_LINE } from './csv-rows.ts';
import { describeMissing, formatOf, HASH_COLUMN, type TraceOptions } from './formats.ts';
import { depthsIn, JsonRecords, jsonLines, jsonList, keysIn, withoutLogPrefix } from './json-records.ts';
import { LineReader } from './line-reader.ts';
import type { Records } from './records.ts';

const DOCUMENT_START = /^\s*(\[\s*[{\]]|\{\s*\n|\{(\s*"(total|page)\w*"\s*:\s*\d+,)*\s*"data"\s*:\s*\[)/;

/** Finds the format from the content, and leaves the file open at its first record. */
export function openRecords(path: string, options: TraceOptions): Records {
  const lines = new LineReader(path);
  try {
    if (!DOCUMENT_START.test(lines.opening())) return findStart(lines, options);
    lines.close();
    const list = jsonList(path);
    const sample = list.items.slice(0, MAX_HEADER_LINE);
    const names = keysIn(JSON.stringify(sample));
    const { format, missing } = formatOf(names, options, depthsIn(sample));
    if (format) return new JsonRecords(format, names.includes(HASH_COLUMN), list);
    throw new InputError([{ file: path, message: describeMissing(missing, names, options) }]);
  } catch (error) {
    lines.close();
    throw error;
  }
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
    const isComplete = formatOf(names, options).format !== undefined;
    const { format, missing } = formatOf(names, options, depthsIn(isComplete ? taken.map(parsedLine) : []));
    if (format) return new JsonRecords(format, names.includes(HASH_COLUMN), jsonLines(lines, taken));
    const next = taken.length < MAX_HEADER_LINE ? lines.next() : undefined;
    if (next === undefined)
      throw new InputError([{ file: lines.path, line, message: describeMissing(missing, names, options) }]);
    taken.push(next);
    names = [...new Set([...names, ...keysIn(next)])];
  }
}

function findStart(lines: LineReader, options: TraceOptions): Records {
  const refuse = (line: number | undefined, message: string) => new InputError([{ file: lines.path, line, message }]);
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
