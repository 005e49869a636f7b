import { InputError } from '../../../platform/problems.ts';
import { CsvRecords } from './csv-records.ts';
import { MAX_HEADER_LINE } from './csv-rows.ts';
import { closestFormat, describeUnknownColumns } from './formats.ts';
import { JsonRecords } from './json-records.ts';
import { LineReader } from './line-reader.ts';
import type { Records } from './records.ts';

/** Finds the format from the content, and leaves the file open at its first record. */
export function openRecords(path: string): Records {
  const lines = new LineReader(path);
  try {
    return findStart(lines);
  } catch (error) {
    lines.close();
    throw error;
  }
}

function findStart(lines: LineReader): Records {
  const refuse = (line: number | undefined, message: string) => new InputError([{ file: lines.path, line, message }]);
  let closest: { line: number; names: string[]; missing: number } | undefined;
  let firstDataLine: number | undefined;
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    const text = line.trim();
    if (text === '') continue;
    if (/^(\[\s*(\{|$)|\{$)/.test(text)) {
      throw refuse(lines.lineNumber, 'is one JSON document; write one whole object on each line');
    }
    const starts = text.startsWith('{') ? [JsonRecords.startAt(line, lines)] : CsvRecords.startsAt(line, lines);
    for (const { names, open } of starts) {
      const { format, missing } = closestFormat(names);
      if (missing.length === 0) {
        if (firstDataLine === undefined) return open(format);
        throw refuse(firstDataLine, `looks like a request, but the trace only starts at line ${lines.lineNumber}`);
      }
      if (text.startsWith('{')) throw refuse(lines.lineNumber, describeUnknownColumns(names));
      if (missing.length < (closest?.missing ?? Infinity)) {
        closest = { line: lines.lineNumber, names, missing: missing.length };
      }
    }
    // Passing over it as a title would lose a request without a word.
    if (!text.startsWith('#') && starts.some(({ names }) => looksLikeData(names))) firstDataLine ??= lines.lineNumber;
  }
  throw refuse(closest?.line, closest ? describeUnknownColumns(closest.names) : 'is empty');
}

function looksLikeData(cells: readonly string[]): boolean {
  return cells.filter((cell) => /^\d+$/.test(cell)).length >= 2 || /[\d\]]\}$/.test(cells.at(-1) ?? '');
}
