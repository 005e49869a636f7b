import { MODELS } from '../../../mocks/server/models.ts';
import { builtInModelOf } from '../../input/cluster/product-names.ts';
import { isSetting } from '../../input/cluster/server-flags.ts';
import { type FieldFilter, name, oneOf, text } from './shape.ts';

/** What tells which server, model and GPU a pod has. These are products' names, and nobody's own. */
const SOFTWARE = /(?<![a-z])(vllm-openai|vllm|nim|sglang|tensorrtllm|trtllm|dynamo|frontend)(?![a-z])/g;
const MODEL = /llama-?3[._]1-(8|70)b/i;
const VERSION = /:(v?\d{1,4}(?:\.\d{1,4}){0,2}|latest)(?![\d.])[^/]*$/;
const FLAG = /^(--?([a-z][\w-]*))(?:=(.*))?$/s;

export const gpuProduct = oneOf(
  '(NVIDIA|Tesla)([ -]([A-Z]{1,3}\\d+[A-Z]?|\\d+GB|SXM\\d?|HBM\\de?|PCI[eE]|NVL|MIG|\\dg\\.\\d+gb|SHARED))+',
);

function publicModel(words: string): string | undefined {
  const model = builtInModelOf(words) ?? builtInModelOf(MODEL.exec(words)?.[0] ?? '');
  return model && MODELS[model].servedName;
}

/** Two models that differ stay different, since their series must. */
export const modelName = text((value, standIns) =>
  value === publicModel(value) ? value : [standIns.name(value, 'model'), publicModel(value)].filter(Boolean).join('/'),
);

/** Such as `image-1.invalid/vllm:v0.14.0`. */
export const image = text((value, standIns) => {
  const [reference = ''] = value.toLowerCase().split('@');
  const words = [...new Set(reference.match(SOFTWARE)), ...(MODEL.exec(reference)?.slice(0, 1) ?? [])];
  // A NIM is known by its folder.
  if (words.at(-1) === 'nim' || words.length === 0) words.push('image');
  const version = VERSION.exec(reference)?.[1];
  const host = standIns.name(reference.replace(/[^a-z\d]+/g, '.'), 'image');
  return `${host}/${words.join('/')}${version ? `:${version}` : ''}`;
});

export const sizingValue: FieldFilter = (value, standIns) =>
  (typeof value === 'string' &&
    /^(\d{1,7}[kK]?|0?\.\d{1,3}|fp[48]\w{0,5}|bf16|auto|half|b?float16|kv|round-robin|least-loaded|true|false)$/.test(
      value,
    )
    ? oneOf('.*')
    : modelName)(value, standIns);

/** Of a command line, only the flags that size a model server, and the names of public software and models. */
export const commandLine: FieldFilter = (value, standIns) => {
  if (!Array.isArray(value)) return name(value, standIns);
  const words = value.flatMap((argument) => String(argument).split(/\s+/));
  return words.flatMap((word, index) => {
    const [, flag, flagName = '', inline] = FLAG.exec(word) ?? [];
    const value = inline ?? words[index + 1] ?? '-';
    if (flag && (isSetting(flagName) || /^model(-path)?$/.test(flagName)))
      return value.startsWith('-') ? flag : [flag, sizingValue(value, standIns)];
    if (
      /^(-m|vllm|serve|vllm\.entrypoints\.openai\.api_server|sglang\.launch_server|dynamo\.(frontend|vllm|sglang|trtllm))$/.test(
        word,
      )
    )
      return word;
    return words[index - 1] === 'serve' && !word.startsWith('-') ? modelName(word, standIns) : [];
  });
};
