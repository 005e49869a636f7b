import { canonicalAddress } from '../../../platform/address.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { isObject, valueAt } from '../../../platform/json.ts';
import { readJsonValue } from './json-value.ts';
import type { Source } from './source.ts';

const KEY = /(?:[Aa]nnotations: +)?["']?k8s\.f5\.com\/service-settings["']?[:=]\s*(?:[|>][+-]?\s+)?/y;
const WRAPPED = /["'`]?\{\s*\\?"|["'`]\{\}/y;
const ESCAPED = /\{\\".*\}/y;
/** Whole, though perhaps no JSON: a script may have written NaN, and that is a finding about the weights. */
const POOLS = /\{(?: *"[^"\n]*" *: *\{ *"[\da-f]*[.:][\da-f.:]+"[^{}\n]*\} *,?){1,1000} *\}/y;
const CLOSING = /["'`]?,?/y;

/** Whether a value that is no Kubernetes object has the annotation's shape: addresses, or pools of numbers. */
export function looksLikeWeights(value: unknown): boolean {
  if (!isObject(value)) return false;
  const pools = Object.values(value);
  const hasAddress = (pool: unknown) => isObject(pool) && Object.keys(pool).some((key) => canonicalAddress(key));
  const hasOnlyNumbers = (pool: unknown) => isObject(pool) && Object.values(pool).every(Number.isFinite);
  return hasAddress(value) || pools.some(hasAddress) || (pools.length > 0 && pools.every(hasOnlyNumbers));
}

/** The annotation in a piece of an object, such as `-o jsonpath={.metadata.annotations}` prints. */
export function annotationWithin(value: unknown): string | undefined {
  const found = [[], ['annotations'], ['metadata', 'annotations']]
    .map((path) => valueAt(value, ...path, WEIGHTS_ANNOTATION))
    .find((annotation) => annotation !== undefined);
  return found === undefined || typeof found === 'string' ? found : JSON.stringify(found);
}

/** The annotation at `start`, when its shape, its quotes or a key in front give it away before it is parsed. */
export function readWrappedAnnotation(source: Source, start: number): { text: string; end: number } | undefined {
  const at = start + (source.match(KEY, start)?.[0].length ?? 0);
  const opening = source.match(WRAPPED, at)?.[0];
  if (opening === undefined) return undefined;
  const brace = at + opening.indexOf('{');
  const ending = (text: string, end: number) => ({ text, end: end + (source.match(CLOSING, end)?.[0].length ?? 0) });

  const pools = source.match(POOLS, brace)?.[0];
  if (pools !== undefined) return ending(pools, brace + pools.length);
  if (at === start && /^\{\s*"/.test(opening)) return undefined;
  if (source.text[at] === '"' && opening.includes('\\')) {
    const { value, end } = readJsonValue(source, at);
    return ending(String(value), end);
  }
  const escaped = source.match(ESCAPED, brace)?.[0];
  if (escaped !== undefined) return ending(escaped.replaceAll('\\"', '"'), brace + escaped.length);
  const { end } = readJsonValue(source, brace);
  return ending(source.text.slice(brace, end), end);
}
