import * as z from 'zod';
import type { GpuSpec } from '../../../../mocks/server/gpus.ts';
import { GPUS } from '../../../../mocks/server/gpus.ts';
import type { ModelSpec } from '../../../../mocks/server/models.ts';
import { MODELS, withLayers } from '../../../../mocks/server/models.ts';
import { isObject } from '../../../../platform/json.ts';
import { listOf, shown } from '../../../../platform/wording.ts';
import { LIMITS } from '../../../model/limits.ts';
import { builtInModelOf } from '../../cluster/product-names.ts';
import type { Field } from '../../document/field.ts';
import { has, mapOf, schemaOf, unless } from '../../document/json-schema.ts';
import { parse } from '../../document/parse.ts';
import { readModelConfig } from './model-config.ts';

export const wholeNumber = (least: number, most: number) => z.int().min(least).max(most);
export const keyOf = <Table extends object>(table: Table) => z.enum(Object.keys(table) as (keyof Table & string)[]);

/** The bounds that a backend, a profile and a model of one's own share. */
export const SIZES = {
  gpus: wholeNumber(1, LIMITS.gpusPerPod),
  batch: wholeNumber(1, LIMITS.concurrency),
  stepTokens: wholeNumber(16, 2 ** 24),
  contextTokens: wholeNumber(2, 2 ** 27),
  cacheTokens: wholeNumber(2, 2 ** 36),
};

const OTHERS = {
  GPU: 'Describe another by its specifications, or measure it with weighbridge calibrate',
  model: 'Give another as {config: FILE}, with its config.json, or measure it with weighbridge calibrate',
};

const familyOf = (name: string) => name.replace(/[^a-z].*/, '');

/** Those of its family, as all are too many to list. */
export function builtInModelsNear(name: string): string {
  const all = Object.keys(MODELS);
  const near = all.filter((each) => name.toLowerCase().includes(familyOf(each)));
  if (near.length > 0) return `the built-in ones of its family are ${listOf(near, 'and')}`;
  return `the built-in families are ${listOf([...new Set(all.map(familyOf))], 'and')}`;
}

/** A name that is near another in spelling is still other hardware, so only a change of case or punctuation is a slip. */
function unknownBuiltIn(noun: keyof typeof OTHERS, name: string, known: readonly string[]): string {
  const plain = (text: string) => text.toLowerCase().replace(/^nvidia|[\s_-]/g, '');
  const same = known.find((each) => plain(each) === plain(name)) ?? (noun === 'model' && builtInModelOf(name));
  const choices = noun === 'model' ? builtInModelsNear(name) : `the built-in ones are ${listOf(known, 'and')}`;
  const advice = same ? `did you mean ${shown(same)}?` : `${choices}. ${OTHERS[noun]}`;
  return `unknown ${noun} ${shown(name)}; ${advice}`;
}

const builtInName = <Table extends object>(noun: keyof typeof OTHERS, table: Table) =>
  z.enum(Object.keys(table) as (keyof Table & string)[], {
    error: ({ input }) => (typeof input === 'string' ? unknownBuiltIn(noun, input, Object.keys(table)) : undefined),
  });
export const gpuName = builtInName('GPU', GPUS);
export const modelName = builtInName('model', MODELS);

/** `name` is that of a built-in one, taken unchanged. */
export interface Described<Name, Spec> {
  readonly name?: Name;
  readonly spec: Spec;
}

const label = z
  .string()
  .max(200)
  .regex(/^[^\p{Cc}]+$/u, 'must be one line of text');
// The bounds catch a figure in the wrong unit, such as memory in GiB or parameters in billions.
const tflops = z.number().min(0.1).max(1e6);
export const GPU = z.strictObject({
  productName: label.default('Custom GPU').describe("DCGM's `modelName` label."),
  memoryMib: wholeNumber(1024, 2 ** 24).describe('The size of its memory, in MiB.'),
  bandwidthGbPerSecond: z.number().min(30).max(1e6).describe('The bandwidth of its memory, in GB a second.'),
  bf16Tflops: tflops.describe('Peak 16-bit arithmetic, without sparsity.'),
  fp8Tflops: tflops.optional().describe('The same in FP8, if it has that.'),
  fp4Tflops: tflops.optional().describe('The same in FP4, if it has that.'),
  linkGbPerSecond: z
    .number()
    .min(1)
    .max(1e5)
    .optional()
    .describe("What it can send to the pod's other GPUs, one way. By default, 450."),
  maxPowerWatts: z.number().min(10).max(10_000).default(400).describe('The most power that DCGM reports.'),
  maxClockMhz: z.int().min(500).max(10_000).default(1800).describe('The highest clock that DCGM reports.'),
  slowdownCelsius: z.number().min(60).max(150).default(89).describe('The temperature at which it throttles.'),
});
export const MODEL = z.strictObject({
  servedName: label.default('custom-model').describe('The `model_name` label of its metrics.'),
  parameters: z
    .number()
    .min(1e6)
    .max(1e14)
    .describe('The number of weights, such as `8e9`. Every token uses them all, unless it is `like` a mixture.'),
  layers: z.int().min(1).max(1000).describe('`num_hidden_layers` in its Hugging Face config.json.'),
  hiddenSize: wholeNumber(64, 2 ** 20).describe('`hidden_size` in its config.json.'),
  kvHeads: z.int().min(1).max(1024).describe('`num_key_value_heads` in its config.json.'),
  headSize: z.int().min(8).max(4096).describe('`head_dim` in its config.json.'),
  contextTokens: SIZES.contextTokens.describe('The most tokens in a request, prompt and output together.'),
});

function readDescribed<Name extends string, Spec extends object>(
  field: Field,
  builtIn: Readonly<Record<Name, Spec>>,
  names: z.ZodType<Name>,
  schema: z.ZodType<Spec> & { readonly shape: object },
  adapt = (base: Spec, _own: Spec) => base,
): Described<Name, Spec> | undefined {
  if (!isObject(field.value)) {
    const name = parse(field, names);
    return name && { name, spec: builtIn[name] };
  }
  const { like: _, ...own } = field.value;
  const like = field.has('like') ? parse(field.at('like'), names) : null;
  if (like === undefined) return undefined;
  // A built-in one may have traits that a scenario cannot set.
  const base = like && builtIn[like];
  const settable = Object.entries(base ?? {}).filter(([key]) => Object.hasOwn(schema.shape, key));
  const spec = parse(field.holding({ ...Object.fromEntries(settable), ...own }), schema);
  return spec && { spec: { ...(base && adapt(base, spec)), ...spec } };
}

/** A built-in GPU's name, or a map of specifications. */
export const readGpu = (field: Field) => readDescribed<keyof typeof GPUS, GpuSpec>(field, GPUS, gpuName, GPU);

const FROM_CONFIG = z.strictObject({
  config: z.string().min(1).describe("The model's config.json from Hugging Face, relative to the scenario."),
  servedName: label
    .optional()
    .describe("The `model_name` label of its metrics. By default, the file's name, or its folder's."),
});

/** A built-in model's name, a config.json, or a map of specifications. */
export function readModel(field: Field): Described<keyof typeof MODELS, ModelSpec> | undefined {
  if (!field.has('config'))
    return readDescribed<keyof typeof MODELS, ModelSpec>(field, MODELS, modelName, MODEL, (base, own) =>
      withLayers(base, own.layers),
    );
  const given = parse(field, FROM_CONFIG);
  const spec = given && readModelConfig(field.at('config'), given.servedName);
  return spec && { spec };
}

export const modelShape = () => z.union([...builtInOrOwn(MODELS, MODEL).options, FROM_CONFIG]);

export function builtInOrOwn(builtIn: object, own: z.ZodObject) {
  const like = keyOf(builtIn).optional().describe('Start from this built-in one. Every other key is then optional.');
  const { required = [], ...map } = schemaOf(mapOf({ like, ...own.shape }));
  return z.union([keyOf(builtIn), z.unknown().meta({ ...map, ...unless(has('like'), has(...required)) })]);
}
