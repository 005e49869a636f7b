import * as z from 'zod';
import { traitsOf } from '../../../platform/fields.ts';
import { isObject } from '../../../platform/json.ts';
import { countOf, listOf, nearest, shown, unknownWord } from '../../../platform/wording.ts';
import { describePath, type Field } from './field.ts';

export const REQUIRED = 'is required';
const SECRET_KEYS: readonly PropertyKey[] = ['auth', 'dataSources', 'endpoint', 'password', 'username'];
const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'a map',
  record: 'a map',
  string: 'text',
};

function describeBound(origin: string, side: string, bound: number | bigint): string {
  if (origin === 'array') return `must list ${side} ${countOf(Number(bound), 'item')}`;
  if (origin === 'string') return `must have ${side} ${countOf(Number(bound), 'character')}`;
  return `must be ${side} ${bound}`;
}

function describeIssue(issue: z.core.$ZodRawIssue, key: PropertyKey | undefined): string | undefined {
  const { input } = issue;
  if (input === undefined) return REQUIRED;
  const got = key !== undefined && SECRET_KEYS.includes(key) ? '' : `, got ${shown(input)}`;
  switch (issue.code) {
    case 'invalid_type': {
      const needsQuotes = issue.expected === 'string' && typeof input !== 'object';
      return `expected ${TYPE_NAMES[issue.expected] ?? issue.expected}${got}${needsQuotes ? '; put it in quotes' : ''}`;
    }
    case 'invalid_value': {
      const values = issue.values.map(String);
      if (typeof input === 'string' && !values.includes(input)) return unknownWord('value', input, values);
      return `expected ${listOf(issue.values.map(shown))}${got}`;
    }
    case 'too_small':
      return describeBound(issue.origin, issue.inclusive ? 'at least' : 'above', issue.minimum);
    case 'too_big':
      return describeBound(issue.origin, issue.inclusive ? 'at most' : 'below', issue.maximum);
    default:
      return undefined;
  }
}

/** Reports each key, and returns the missing keys that they seem to stand for. */
function reportUnknownKeys(map: Field, unknown: readonly string[], known: readonly string[]): string[] {
  for (const key of unknown) map.at(key).report(unknownWord('key', key, known), 'key');
  return unknown.flatMap((key) => nearest(key, known) ?? []).filter((key) => !map.has(key));
}

function attempt<Output>(field: Field, schema: z.ZodType<Output>): { readonly output: Output } | undefined {
  const knownKeys = new Map<readonly string[], string[]>();
  const error = (issue: z.core.$ZodRawIssue) => {
    if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
      knownKeys.set(issue.keys, Object.keys(issue.inst.shape));
    }
    const key = [...field.path, ...(issue.path ?? [])].findLast((step) => typeof step === 'string');
    return describeIssue(issue, key);
  };
  const isBlank = field.value === null && !schema.safeParse(null).success;
  const result = schema.safeParse(isBlank ? undefined : field.value, { error });
  if (result.success) return { output: result.data };

  // One problem a field is enough, and a key that is only misspelt is not also missing.
  const explained = new Set<string>();
  for (const issue of result.error.issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    const meant = reportUnknownKeys(field.at(...issue.path), issue.keys, knownKeys.get(issue.keys) ?? []);
    for (const key of meant) explained.add(describePath([...issue.path, key]));
  }
  for (const { code, path, message } of result.error.issues) {
    if (code === 'unrecognized_keys' || explained.has(describePath(path))) continue;
    explained.add(describePath(path));
    field.at(...path).report(message);
  }
  return undefined;
}

/** Undefined, with every problem reported, when the value does not fit. */
export function parse<Output>(field: Field, schema: z.ZodType<Output>): Output | undefined {
  return attempt(field, schema)?.output;
}

export type OutputOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

export interface ParsedMap<Shape extends z.ZodRawShape, Output = OutputOf<Shape>> {
  /** The keys that are right. */
  readonly valid: Partial<Output>;
  /** Undefined if any key is wrong. */
  readonly whole: Output | undefined;
  /** Whether the key's value is wrong, missing or under a misspelt name. That has been reported. */
  failed(key: keyof Output & string): boolean;
}

/** Parses each key on its own, so that one mistake does not hide what is wrong with the others. */
export function parseMap<Shape extends z.ZodRawShape>(field: Field, shape: Shape): ParsedMap<Shape> {
  type Output = OutputOf<Shape>;
  if (!isObject(field.value)) {
    field.report(`expected a map, got ${shown(field.value)}`);
    return { valid: {}, whole: undefined, failed: () => true };
  }
  const unknown = field.keys().filter((key) => !Object.hasOwn(shape, key));
  const failed = new Set(reportUnknownKeys(field, unknown, Object.keys(shape)));
  const valid: Record<string, unknown> = {};
  for (const [key, schema] of Object.entries(shape)) {
    if (failed.has(key)) continue;
    const parsed = attempt(field.at(key), schema as z.ZodType);
    if (!parsed) failed.add(key);
    else if (parsed.output !== undefined) valid[key] = parsed.output;
    const simOnly = parsed && traitsOf(schema).simOnly?.(parsed.output);
    if (simOnly) field.at(key).markSimOnly(simOnly);
  }
  return {
    valid: valid as Partial<Output>,
    whole: failed.size === 0 ? (valid as Output) : undefined,
    failed: (key) => failed.has(key),
  };
}

/** The one of `keys` that the map has. Reports none, and more than one. */
export function exactlyOne<Key extends string>(
  field: Field,
  parsed: { failed(key: NoInfer<Key>): boolean },
  keys: readonly Key[],
): Key | undefined {
  const [first, second] = keys.filter((key) => field.has(key));
  if (second) return field.at(second).report(`cannot go with ${first}; give only one of ${listOf(keys)}`, 'key');
  if (!first && !keys.some(parsed.failed)) field.report(`needs one of ${listOf(keys)}`);
  return first;
}
