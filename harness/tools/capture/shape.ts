import { isObject } from '../../../platform/json.ts';
import type { Pseudonyms } from './stand-ins.ts';

/** Gives what may be shown of a value, or undefined for nothing. */
export type FieldFilter = (value: unknown, standIns: Pseudonyms) => unknown;

/** Text goes through `change`, and so does a list's. Numbers, booleans and null stay. */
export function text(change: (text: string, standIns: Pseudonyms) => string | undefined): FieldFilter {
  const shape: FieldFilter = (value, standIns) => {
    if (typeof value === 'string') return change(value, standIns);
    if (Array.isArray(value)) return value.map((item) => shape(item, standIns));
    return isObject(value) ? {} : value;
  };
  return shape;
}

export const named = (role: string) => text((value, standIns) => standIns.name(value, role));
export const name = named('name');

/** Text stays where the whole of it fits one of these patterns, and otherwise gets a stand-in. */
export function oneOf(...patterns: readonly string[]): FieldFilter {
  const allowed = new RegExp(`^(?:${patterns.join('|')})$`);
  return text((value, standIns) => (allowed.test(value) ? value : standIns.name(value)));
}

/** An object, or a list of them, with each entry changed or left out. */
export function entries(
  change: (key: string, value: unknown, standIns: Pseudonyms) => [unknown, unknown] | undefined,
): FieldFilter {
  const shape: FieldFilter = (value, standIns) => {
    if (Array.isArray(value)) return value.map((item) => shape(item, standIns));
    if (!isObject(value)) return name(value, standIns);
    const changed = Object.entries(value).map(([key, field]) => change(key, field, standIns));
    return Object.fromEntries(changed.filter((entry): entry is [unknown, unknown] => entry?.[1] !== undefined));
  };
  return shape;
}

type Fields = Readonly<Record<string, FieldFilter>>;

/** Only these fields. Each other one is left out, or with `others` gets a stand-in for its key. */
export function fields(allowed: Fields, others?: FieldFilter): FieldFilter {
  return entries((key, value, standIns) => {
    if (Object.hasOwn(allowed, key)) return [key, allowed[key]?.(value, standIns)];
    return others && [standIns.name(key, 'field'), others(value, standIns)];
  });
}

/** For a schema that refuses unknown fields, so that one which was there still breaks the rule. */
export const strictFields = (allowed: Fields) => fields(allowed, () => '');

/** The same shape under each of these keys. */
export const each = (keys: string, shape: FieldFilter): Fields =>
  Object.fromEntries(keys.split(' ').map((key) => [key, shape]));
