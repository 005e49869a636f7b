import { MODELS } from '../../../mocks/server/models.ts';
import { isObject } from '../../../platform/json.ts';
import { commandLineOf } from '../../input/cluster/command-line.ts';
import { flagsOfProgram } from '../../input/cluster/known-flags.ts';
import { builtInModelOf } from '../../input/cluster/product-names.ts';
import { isSetting } from '../../input/cluster/server-flags.ts';
import type { Pseudonyms } from './pseudonyms.ts';

/** Gives what may be shown of a value, or undefined for nothing. */
export type FieldFilter = (value: unknown, pseudonyms: Pseudonyms) => unknown;

/** Text goes through `change`, and so does a list's. Numbers, booleans and null stay. */
export function text(change: (text: string, pseudonyms: Pseudonyms) => string | undefined): FieldFilter {
  const filter: FieldFilter = (value, pseudonyms) => {
    if (typeof value === 'string') return change(value, pseudonyms);
    if (Array.isArray(value)) return value.map((item) => filter(item, pseudonyms));
    return isObject(value) ? {} : value;
  };
  return filter;
}

export const named = (role: string) => text((value, pseudonyms) => pseudonyms.name(value, role));
export const name = named('name');

/** Text stays where the whole of it fits one of these patterns, and otherwise gets a pseudonym. */
export function oneOf(...patterns: readonly string[]): FieldFilter {
  const allowed = new RegExp(`^(?:${patterns.join('|')})$`);
  return text((value, pseudonyms) => (allowed.test(value) ? value : pseudonyms.name(value)));
}

/** An object, or a list of them, with each entry changed or left out. */
export function entries(
  change: (key: string, value: unknown, pseudonyms: Pseudonyms) => [unknown, unknown] | undefined,
): FieldFilter {
  const filter: FieldFilter = (value, pseudonyms) => {
    if (Array.isArray(value)) return value.map((item) => filter(item, pseudonyms));
    if (!isObject(value)) return name(value, pseudonyms);
    const changed = Object.entries(value).map(([key, field]) => change(key, field, pseudonyms));
    return Object.fromEntries(changed.filter((entry): entry is [unknown, unknown] => entry?.[1] !== undefined));
  };
  return filter;
}

type Fields = Readonly<Record<string, FieldFilter>>;

/** Only these fields. Each other one is left out, or with `others` gets a pseudonym for its key. */
export function fields(allowed: Fields, others?: FieldFilter): FieldFilter {
  return entries((key, value, pseudonyms) => {
    if (Object.hasOwn(allowed, key)) return [key, allowed[key]?.(value, pseudonyms)];
    return others && [pseudonyms.name(key, 'field'), others(value, pseudonyms)];
  });
}

/** For a schema that refuses unknown fields, so that one which was there still breaks the rule. */
export const strictFields = (allowed: Fields) => fields(allowed, () => '');

/** The same filter under each of these keys. */
export const each = (keys: string, filter: FieldFilter): Fields =>
  Object.fromEntries(keys.split(' ').map((key) => [key, filter]));

/** What tells which server, model and GPU a pod has. These are products' names, and nobody's own. */
const SOFTWARE =
  /(?<![a-z])(vllm-openai|vllm|nim|sglang|tensorrtllm|trtllm|huggingfaceserver|dynamo|frontend)(?![a-z])/g;
const MODEL = /llama-?3[._]1-(8|70)b/i;
const VERSION = /:(v?\d{1,4}(?:\.\d{1,4}){0,2}|latest)(?![\d.])[^/]*$/;

export const gpuProduct = oneOf(
  '(NVIDIA|Tesla)([ -]([A-Z]{1,3}\\d+[A-Z]?|\\d+GB|SXM\\d?|HBM\\de?|PCI[eE]|NVL|MIG|\\dg\\.\\d+gb|SHARED))+',
);

function publicModel(words: string): string | undefined {
  const model = builtInModelOf(words) ?? builtInModelOf(MODEL.exec(words)?.[0] ?? '');
  return model && MODELS[model].servedName;
}

/** Two models that differ stay different, since their series must. */
export const modelName = text((value, pseudonyms) =>
  value === publicModel(value)
    ? value
    : [pseudonyms.name(value, 'model'), publicModel(value)].filter(Boolean).join('/'),
);

/** Such as `image-1.invalid/vllm:v0.14.0`. */
export const image = text((value, pseudonyms) => {
  const [reference = ''] = value.toLowerCase().split('@');
  const words = [...new Set(reference.match(SOFTWARE)), ...(MODEL.exec(reference)?.slice(0, 1) ?? [])];
  // A NIM is known by its folder.
  if (words.at(-1) === 'nim' || words.length === 0) words.push('image');
  const version = VERSION.exec(reference)?.[1];
  const host = pseudonyms.name(reference.replace(/[^a-z\d]+/g, '.'), 'image');
  return `${host}/${words.join('/')}${version ? `:${version}` : ''}`;
});

export const sizingValue: FieldFilter = (value, pseudonyms) =>
  (typeof value === 'string' &&
    /^(\d{1,7}[kK]?|0?\.\d{1,3}|fp[48]\w{0,5}|bf16|auto|half|b?float16|kv|round-robin|least-loaded|true|false)$/.test(
      value,
    )
    ? oneOf('.*')
    : modelName)(value, pseudonyms);

/** A container's command, with only the flags that bear on a run, and the names of public software and models. */
export function publicCommand(container: unknown, pseudonyms: Pseudonyms): { command?: unknown[]; args?: unknown[] } {
  const { program, isHidden, args } = commandLineOf(container, '', { get: () => undefined });
  const words = args.flatMap(({ word, name, value }) => {
    if (name === undefined)
      return /^-/.test(word) && program ? `--${pseudonyms.name(word.replace(/^-+/, ''), 'flag')}` : [];
    const flag = word.startsWith('--no-') ? `--no-${name}` : name.replace(/^(?!-)/, '--');
    // A folder stays one, so that another name can speak for it.
    const modelAt = (text: string) => (text.startsWith('/') ? '/' : '') + modelName(text, pseudonyms);
    if (/^(model(-path|-id)?|served-model-name)$/.test(name))
      return [...(word === value ? [] : [flag]), ...String(value).split(' ').map(modelAt)];
    if (!isSetting(name) && name !== 'enable-metrics' && flagsOfProgram(program).get(name)?.quiet.test(String(value)))
      return [];
    return value === true || word.startsWith('--no-') ? flag : [flag, sizingValue(value, pseudonyms)];
  });
  if (!program) return { ...(isHidden && { command: ['program'] }), ...(words.length > 0 && { args: words }) };
  return { command: [...(program === 'vllm' ? ['vllm', 'serve'] : ['python3', '-m', program]), ...words] };
}
