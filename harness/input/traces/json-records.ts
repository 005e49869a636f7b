import { isObject, type JsonObject, listAt, valueAt } from '../../../platform/json.ts';
import { InputError } from '../../../platform/problems.ts';
import { parseJsonFile } from '../files.ts';
import { BadRow } from './cells.ts';
import { FENCE } from './csv-rows.ts';
import { plainName, type TraceFormat } from './formats.ts';
import type { LineReader } from './line-reader.ts';
import type { Cells, Records } from './records.ts';

const MAX_DOCUMENT_BYTES = 128 * 2 ** 20;
const MAX_DEPTH = 6;
/** What `kubectl logs --prefix --timestamps`, or a node's own log file, puts before each line. */
const LOG_PREFIX = /^(\[pod\/\S+\] )?(\d{4}-\d\d-\d\dT\S+ )?(std(out|err) F )?/;

export const withoutLogPrefix = (line: string) => (line.startsWith('{') ? line : line.replace(LOG_PREFIX, ''));

/** The keys are found without parsing, so that a broken first line is reported like any other. */
export const keysIn = (text: string) => Array.from(text.matchAll(/"([^"]{1,100})"\s*:/g), ([, name = '']) => name);

/** How deep in these records a key first appears. */
export function depthsIn(records: readonly unknown[]): (name: string) => number {
  const depths = new Map<string, number>();
  let level = records.filter(isObject);
  for (let depth = 1; depth <= MAX_DEPTH; depth++) {
    for (const name of level.flatMap(Object.keys).map(plainName)) if (!depths.has(name)) depths.set(name, depth);
    level = level.flatMap(Object.values).filter(isObject);
  }
  return (name) => depths.get(plainName(name)) ?? MAX_DEPTH + 1;
}

interface JsonSource {
  readonly lineNumber: number;
  /** Undefined at the end. */
  next(format: TraceFormat): unknown;
  close(): void;
}

/** One object on each line. `taken` are the lines that have been read ahead, from the first object on. */
export function jsonLines(lines: LineReader, taken: string[]): JsonSource {
  const nextLine = () => {
    const line = taken.shift() ?? lines.next();
    return line && withoutLogPrefix(line.trim());
  };
  return {
    get lineNumber() {
      return lines.lineNumber - taken.length;
    },
    next({ noise }) {
      let line = nextLine();
      while (line === '' || line === FENCE || line?.startsWith('#') || noise?.test(line ?? '')) line = nextLine();
      if (line === undefined) return undefined;
      if (!line.startsWith('{')) throw new BadRow('is not a JSON object');
      try {
        return JSON.parse(line);
      } catch {
        throw new BadRow('is not valid JSON; each line holds one whole object');
      }
    },
    close() {
      taken.length = 0;
      lines.close();
    },
  };
}

/** One list, as LiteLLM's `/spend/logs` gives it. Its items count as lines. */
export function jsonList(path: string): JsonSource & { readonly items: readonly unknown[] } {
  const document = parseJsonFile(path, MAX_DOCUMENT_BYTES);
  const items = Array.isArray(document) ? document : listAt(document, 'data');
  if (items.length === 0)
    throw new InputError([{ file: path, message: 'is one JSON document, with no list of requests in it' }]);
  let lineNumber = 0;
  return {
    items,
    get lineNumber() {
      return lineNumber;
    },
    next: () => (lineNumber < items.length ? (items[lineNumber++] ?? null) : undefined),
    close() {},
  };
}

export class JsonRecords implements Records {
  readonly impliesDecimalPoint = true;
  private record: JsonObject = {};

  constructor(
    readonly format: TraceFormat,
    readonly hasHashes: boolean,
    private readonly source: JsonSource,
  ) {}

  get lineNumber(): number {
    return this.source.lineNumber;
  }

  next(): Cells | undefined {
    const record = this.source.next(this.format);
    if (record === undefined) return undefined;
    if (!isObject(record)) throw new BadRow('is not a JSON object');
    this.record = record;
    const [time, prompt, output] = this.format.columns;
    if (this.extra(time) === undefined) throw new BadRow('is missing', time);
    return [this.cellOf(time), this.cellOf(prompt), this.cellOf(output)];
  }

  extra(column: string): unknown {
    const { record } = this;
    return Object.hasOwn(record, column)
      ? record[column]
      : (valueAt(record, ...column.split('.')) ?? search(record, plainName(column), 1));
  }

  close(): void {
    this.source.close();
  }

  private cellOf(column: string): string {
    const value = this.extra(column) ?? '';
    if (typeof value === 'object') throw new BadRow('is a list or an object, not one value', column);
    return String(value).trim();
  }
}

/** Under another spelling, or inside an object such as `usage`. */
function search(record: JsonObject, name: string, depth: number): unknown {
  const key = Object.keys(record).find((each) => plainName(each) === name);
  if (key !== undefined || depth === MAX_DEPTH) return record[key ?? ''];
  return Object.values(record)
    .map((inner) => (isObject(inner) ? search(inner, name, depth + 1) : undefined))
    .find((value) => value !== undefined);
}
