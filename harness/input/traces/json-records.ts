import { isObject, type JsonObject, valueAt } from '../../../platform/json.ts';
import { BadRow } from './cells.ts';
import { FENCE } from './csv-rows.ts';
import { type Cells, plainName, type Records, type TraceFormat, UNSERVED, type Unserved } from './formats.ts';
import type { LineReader } from './line-reader.ts';

const MAX_DEPTH = 6;
const MAX_KNOWN_KEYS = 10_000;
/** What `kubectl logs --prefix --timestamps`, or a node's own log file, puts before each line. */
const LOG_PREFIX = /^(\[pod\/\S+\] )?(\d{4}-\d\d-\d\dT\S+ )?(std(out|err) F )?/;

export const withoutLogPrefix = (line: string) => (line.startsWith('{') ? line : line.replace(LOG_PREFIX, ''));

/** The keys are found without parsing, so that a broken first line is reported like any other. */
export const keysIn = (text: string) => [
  ...new Set(Array.from(text.matchAll(/"([^"]{1,100})"\s*:/g), ([, name = '']) => name)),
];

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

export interface JsonSource {
  readonly lineNumber: number;
  /** Undefined at the end. */
  next(noise?: RegExp): unknown;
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
    next(noise) {
      let line = nextLine();
      while (line === '' || line?.startsWith(FENCE) || line?.startsWith('#') || noise?.test(line ?? ''))
        line = nextLine();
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

/** The items of one document count as its lines. */
export function jsonList(items: readonly unknown[]): JsonSource {
  let lineNumber = 0;
  return {
    get lineNumber() {
      return lineNumber;
    },
    next: () => (lineNumber < items.length ? (items[lineNumber++] ?? null) : undefined),
    close() {},
  };
}

/** Where a record is a group of requests: the keys down to the list whose items have this column. Else none. */
export function keysToList(record: unknown, column: string, depth = 1): string[] | undefined {
  if (!isObject(record) || depth > MAX_DEPTH) return undefined;
  const within = (key: string) => {
    for (const item of [record[key]].flat()) {
      const keys = keysToList(item, column, depth + 1);
      if (keys) return [key, ...keys];
    }
    return undefined;
  };
  // A group may have totals of its own beside its requests.
  const requests = Array.isArray(record.requests) ? within('requests') : undefined;
  if (requests) return requests;
  if ([column, column.replace(/.*\./, '')].some((name) => pathTo(record, plainName(name)))) return [];
  return Object.keys(record)
    .filter((key) => key !== 'requests' || isObject(record[key]))
    .map(within)
    .find(Boolean);
}

/** The requests of a group. Each holds the rest of the group a level down, so that its own keys win. */
export function ungroup(record: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (key === undefined || !isObject(record) || record[key] === undefined) return [record];
  const { [key]: items, ...group } = record;
  return [items ?? []]
    .flat()
    .flatMap((item) => ungroup(isObject(item) ? { [key]: item, ...item, '(group)': group } : item, rest));
}

export class JsonRecords implements Records {
  readonly impliesDecimalPoint = true;
  private record: JsonObject = {};
  /** The rest of the last group, in reverse. */
  private waiting: unknown[] = [];
  /** Where each column was last found. */
  private readonly paths = new Map<string, readonly string[]>();

  constructor(
    readonly format: TraceFormat,
    readonly hasHashes: boolean,
    private readonly source: JsonSource,
    private readonly listKeys: readonly string[] = [],
  ) {}

  get lineNumber(): number {
    return this.source.lineNumber;
  }

  next(): Cells | undefined {
    const record = this.listKeys.length > 0 ? this.nextOfGroup() : this.source.next(this.format.noise);
    if (record === undefined) return undefined;
    if (!isObject(record)) throw new BadRow('is not a JSON object');
    this.record = record;
    const [time, prompt, output] = this.format.columns;
    if (this.extra(time) === undefined) throw new BadRow('is missing', time);
    return [this.cellOf(time), this.cellOf(prompt), this.cellOf(output)];
  }

  extra(column: string): unknown {
    const { record } = this;
    if (Object.hasOwn(record, column)) return record[column];
    const value = valueAt(record, ...(this.paths.get(column) ?? column.split('.')));
    const path = value === undefined ? pathTo(record, plainName(column)) : undefined;
    if (!path) return value;
    this.paths.set(column, path);
    return valueAt(record, ...path);
  }

  unserved(): Unserved | undefined {
    return unservedIn(this.record);
  }

  close(): void {
    this.waiting = [];
    this.source.close();
  }

  private nextOfGroup(): unknown {
    while (this.waiting.length === 0) {
      const group = this.source.next(this.format.noise);
      if (group === undefined) return undefined;
      this.waiting = ungroup(group, this.listKeys).reverse();
    }
    return this.waiting.pop();
  }

  private cellOf(column: string): string {
    const found = this.extra(column);
    // AIPerf writes {value, unit}.
    const value = (isObject(found) && 'value' in found ? found.value : found) ?? '';
    if (typeof value === 'object') throw new BadRow('is a list or an object, not one value', column);
    return String(value).trim();
  }
}

/** Under another spelling, or inside an object such as `usage`. */
function pathTo(record: JsonObject, name: string, depth = 1): string[] | undefined {
  const keys = Object.keys(record);
  const own = keys.find((key) => plainName(key) === name);
  if (own !== undefined) return [own];
  for (const key of depth < MAX_DEPTH ? keys : []) {
    const inner = record[key];
    const path = isObject(inner) && pathTo(inner, name, depth + 1);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** The sign that a key may be. A log repeats its keys, so each is looked up once. */
const signsByKey = new Map<string, Unserved | null>();

function signOf(key: string): Unserved | null {
  let sign = signsByKey.get(key);
  if (sign !== undefined) return sign;
  sign = UNSERVED.find(({ column }) => column.test(key)) ?? null;
  if (signsByKey.size < MAX_KNOWN_KEYS) signsByKey.set(key, sign);
  return sign;
}

/** Every record is searched, since a log may leave out a key where it is false. */
export function unservedIn(record: JsonObject, depth = 1): Unserved | undefined {
  for (const key in record) {
    const value = record[key];
    if (isObject(value)) {
      const inner = depth < MAX_DEPTH && unservedIn(value, depth + 1);
      if (inner) return inner;
    } else if (!Array.isArray(value)) {
      const sign = signOf(key);
      if (sign?.value.test(String(value)) && (depth === 1 || sign.nested?.test(key))) return sign;
    }
  }
  return undefined;
}
