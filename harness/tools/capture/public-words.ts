import { MODELS } from '../../../mocks/server/models.ts';
import { type FieldFilter, name, oneOf, text } from './shape.ts';

/** What tells which server, model and GPU a pod has. These are products' names, and nobody's own. */
const SOFTWARE = /(?<![a-z])(vllm-openai|vllm|nim|sglang|tensorrtllm|trtllm|dynamo|frontend)(?![a-z])/g;
const MODEL = /llama-?3[._]1-(8|70)b/i;
const VERSION = /:(v?\d{1,4}(?:\.\d{1,4}){0,2}|latest)(?![\d.])[^/]*$/;
const SIZING_FLAG = /^(--model|--model-path|--tensor-parallel-size|-tp|--quantization)(?:=(.*))?$/s;

export const gpuProduct = oneOf(
  '(NVIDIA|Tesla)([ -]([A-Z]{1,3}\\d+[A-Z]?|\\d+GB|SXM\\d?|HBM\\de?|PCI[eE]|NVL|MIG|\\dg\\.\\d+gb|SHARED))+',
);

function publicModel(words: string): string | undefined {
  const size = MODEL.exec(words)?.[1];
  return size && MODELS[size === '8' ? 'llama-3.1-8b' : 'llama-3.1-70b'].servedName;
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
  (typeof value === 'string' && /^(\d{1,2}|fp8|bf16)$/.test(value) ? oneOf('.*') : modelName)(value, standIns);

/** Of a command line, only the flags that size a model server, and the names of public software and models. */
export const commandLine: FieldFilter = (value, standIns) => {
  if (!Array.isArray(value)) return name(value, standIns);
  const words = value.flatMap((argument) => String(argument).split(/\s+/));
  return words.flatMap((word, index) => {
    const [, flag, inline] = SIZING_FLAG.exec(word) ?? [];
    if (flag) return [flag, sizingValue(inline ?? words[index + 1] ?? '', standIns)];
    if (/^(vllm|serve|dynamo\.(frontend|vllm|sglang|trtllm))$/.test(word)) return word;
    return words[index - 1] === 'serve' && !word.startsWith('-') ? modelName(word, standIns) : [];
  });
};
