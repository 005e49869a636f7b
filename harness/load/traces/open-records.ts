import { InputError } from '../../../platform/problems.ts';
import { CsvRecords } from './csv-records.ts';
import { closestFormat, describeUnknownColumns } from './formats.ts';
import { JsonRecords } from './json-records.ts';
import { LineReader } from './line-reader.ts';
import type { Records } from './records.ts';

/** How far down a title may push the header. */
const MAX_HEADER_LINE = 100;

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
  let closest: { line: number; names: string[]; missing: number } | undefined;
  for (let line = lines.next(); line !== undefined && lines.lineNumber <= MAX_HEADER_LINE; line = lines.next()) {
    if (line.trim() === '') continue;
    if (/^\s*\[\s*(\{|$)/.test(line) || line.trim() === '{') {
      const message = 'is one JSON document; write one whole object on each line, as `jq -c ".[]"` does for an array';
      throw new InputError([{ file: lines.path, line: lines.lineNumber, message }]);
    }
    for (const { names, open } of [...JsonRecords.startsAt(line, lines), ...CsvRecords.startsAt(line, lines)]) {
      const { format, missing } = closestFormat(names);
      if (missing.length === 0) return open(format);
      if (missing.length < (closest?.missing ?? Infinity))
        closest = { line: lines.lineNumber, names, missing: missing.length };
    }
  }
  const message = closest ? describeUnknownColumns(closest.names) : 'is empty';
  throw new InputError([{ file: lines.path, line: closest?.line, message }]);
}
