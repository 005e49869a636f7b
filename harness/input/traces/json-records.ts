import { BadRow } from './bad-row.ts';
import { FENCE } from './csv-rows.ts';
import { plainName, type TraceFormat } from './formats.ts';
import type { LineReader } from './line-reader.ts';
import type { Cells, PossibleStart, Records } from './records.ts';

/** A file with one JSON object on each line. */
export class JsonRecords implements Records {
  readonly impliesDecimalPoint = true;

  static startAt(line: string, lines: LineReader): PossibleStart {
    // The keys are found without parsing, so that a broken first line is reported like any other.
    const names = Array.from(line.matchAll(/"([^"]{1,100})"\s*:/g), ([, name = '']) => name);
    return { names, open: (format) => new JsonRecords(format, lines, line) };
  }

  private constructor(
    readonly format: TraceFormat,
    private readonly lines: LineReader,
    private firstLine: string | undefined,
  ) {}

  get lineNumber(): number {
    return this.lines.lineNumber;
  }

  next(): Cells | undefined {
    let line = (this.firstLine ?? this.lines.next())?.trim();
    this.firstLine = undefined;
    while (line === '' || line === FENCE || line?.startsWith('#')) line = this.lines.next()?.trim();
    if (line === undefined) return undefined;
    const record = parseObject(line);
    const [time, prompt, output] = this.format.columns;
    return [cellOf(record, time), cellOf(record, prompt), cellOf(record, output)];
  }

  close(): void {
    this.firstLine = undefined;
    this.lines.close();
  }
}

function parseObject(line: string): Record<string, unknown> {
  if (!line.startsWith('{')) throw new BadRow('is not a JSON object');
  try {
    return JSON.parse(line);
  } catch {
    throw new BadRow('is not valid JSON; each line holds one whole object');
  }
}

function cellOf(record: Record<string, unknown>, column: string): string {
  const key = column in record ? column : Object.keys(record).find((name) => plainName(name) === plainName(column));
  if (key === undefined) throw new BadRow('is missing', column);
  const value = record[key];
  if (typeof value === 'object' && value !== null) throw new BadRow('is a list or an object, not one value', column);
  return String(value).trim();
}
