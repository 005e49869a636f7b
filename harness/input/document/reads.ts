import { isObject, type JsonObject } from '../../../platform/json.ts';
import { Field } from './field.ts';

interface Reads {
  readonly field: () => Field;
  readonly written: object;
  /** The keys that were read, and those that were looked for and are not there. */
  readonly keys: Set<PropertyKey>;
}

const readsByMap = new WeakMap<object, Reads>();

const recording = (map: JsonObject, keys: Set<PropertyKey>): JsonObject =>
  new Proxy(map, {
    get(target, key) {
      keys.add(key);
      return Reflect.get(target, key);
    },
    getOwnPropertyDescriptor(target, key) {
      if (!Object.hasOwn(target, key)) keys.add(key);
      return Reflect.getOwnPropertyDescriptor(target, key);
    },
  });

/**
 * A copy of a Kubernetes object that records which of its fields are read, by whatever means. Afterwards, a field
 * that nothing has read is known to have played no part. To copy a map is to read all its keys: see `overlaid`.
 */
export function tracked({ value, origin, path: start }: Field, owner: string): Field {
  const copyOf = (part: unknown, path: readonly PropertyKey[]): unknown => {
    if (typeof part !== 'object' || part === null) return part;
    const keys = new Set<PropertyKey>();
    const entries = Object.entries(part);
    const copy = Array.isArray(part)
      ? part.map((item, index) => copyOf(item, [...path, index]))
      : recording(Object.fromEntries(entries.map(([key, inner]) => [key, copyOf(inner, [...path, key])])), keys);
    readsByMap.set(copy, { keys, written: part, field: () => new Field(copy, root.origin, path) });
    return copy;
  };
  const locate: typeof origin.locate = (path, part) => origin.locate([...start, ...path], part);
  const root: Field = new Field(copyOf(value, []), { ...origin, locate, owner });
  return root;
}

/** Where a map or a list of the manifests was written. Undefined for any other value, such as one from a dump. */
export const fieldOf = (part: unknown) => readsByMap.get(part as object)?.field();

/** A map as it was written, of which no read is recorded. */
export const writtenOf = (map: unknown) => (isObject(map) && readsByMap.get(map)?.written) || map;

export const keysReadOf = (map: object): ReadonlySet<PropertyKey> => readsByMap.get(map)?.keys ?? new Set();

/** `base` with some keys replaced. Unlike a copy, it reads a key of `base` only when that is read of it. */
export function overlaid(base: unknown, changes: JsonObject): JsonObject {
  const result = { ...changes };
  if (!isObject(base)) return result;
  const reads = readsByMap.get(base);
  if (reads) readsByMap.set(result, { ...reads, field: () => reads.field().holding(result) });
  for (const key of Object.keys(base).filter((key) => !Object.hasOwn(changes, key)))
    Object.defineProperty(result, key, { get: () => base[key], enumerable: true });
  return result;
}
