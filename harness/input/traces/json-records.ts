import { isObject, type JsonObject, valueAt } from '../../../platform/json.ts';
import { BadRow } from '../tables/cells.ts';
import { FENCE, type LineReader } from '../tables/table.ts';
import { type Cells, plainName, type Records, type TraceFormat, UNSERVED, type Unserved } from './formats.ts';

const MAX_DEPTH = 6;
const MAX_KNOWN_KEYS = 10_000;
const NO_OBJECT = 'is not a JSON object';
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

export interface JsonItem {
  readonly line: number;
  readonly value?: unknown;
  /** Why the line has no value. The lines after it can still be read. */
  readonly fault?: string;
}

export function parseLine(json: string, line = 0): JsonItem {
  if (!json.startsWith('{')) return { line, fault: NO_OBJECT };
  try {
    return { line, value: JSON.parse(json) };
  } catch {
    return { line, fault: 'is not valid JSON; each line holds one whole object' };
  }
}

/** One object on each line. */
export function* jsonLines(lines: LineReader, noise?: RegExp): Generator<JsonItem> {
  for (let many = lines.nextMany(); many !== ''; many = lines.nextMany()) {
    for (const text of many.slice(0, -1).split('\n')) {
      const line = ++lines.lineNumber;
      const json = withoutLogPrefix(text.trim());
      if (json !== '' && !json.startsWith(FENCE) && !json.startsWith('#') && !noise?.test(json))
        yield parseLine(json, line);
    }
  }
}

/** The items of one document count as its lines. */
export function* jsonList(values: readonly unknown[]): Generator<JsonItem> {
  for (const [at, value] of values.entries()) yield { line: at + 1, value };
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

export function* ungrouped(groups: Iterable<JsonItem>, keys: readonly string[]): Generator<JsonItem> {
  for (const group of groups) for (const value of ungroup(group.value, keys)) yield { ...group, value };
}

export class JsonRecords implements Records {
  readonly impliesDecimalPoint = true;
  lineNumber = 0;
  private record: JsonObject = {};
  /** Where each column was last found. */
  private readonly paths = new Map<string, readonly string[]>();

  constructor(
    readonly format: TraceFormat,
    readonly hasHashes: boolean,
    private readonly items: Iterator<JsonItem, undefined>,
    readonly close = () => {},
  ) {}

  next(): Cells | undefined {
    const item = this.items.next().value;
    if (!item) return undefined;
    this.lineNumber = item.line;
    if (!isObject(item.value)) throw new BadRow(item.fault ?? NO_OBJECT);
    this.record = item.value;
    const [time, prompt, output] = this.format.columns;
    const when = this.extra(time);
    if (when === undefined) throw new BadRow('is missing', time);
    return [cellOf(when, time), cellOf(this.extra(prompt), prompt), cellOf(this.extra(output), output)];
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
}

function cellOf(found: unknown, column: string): string {
  if (typeof found === 'number') return `${found}`;
  // AIPerf writes {value, unit}.
  const value = (isObject(found) && 'value' in found ? found.value : found) ?? '';
  if (typeof value === 'object') throw new BadRow('is a list or an object, not one value', column);
  return String(value).trim();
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
