import * as z from 'zod';
import { GPUS, type GpuSpec, MODELS, type ModelSpec } from '../../mocks/server/hardware.ts';
import { isObject } from '../../platform/json.ts';
import type { Field } from './input/field.ts';
import { parse } from './input/parse.ts';

export const keyOf = <Table extends object>(table: Table) => z.enum(Object.keys(table) as (keyof Table & string)[]);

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
  productName: label.default('Custom GPU'),
  memoryMib: z
    .int()
    .min(1024)
    .max(2 ** 24),
  bandwidthGbPerSecond: z.number().min(30).max(1e6),
  bf16Tflops: tflops,
  fp8Tflops: tflops.optional(),
  linkGbPerSecond: z.number().min(1).max(1e5).optional(),
  maxPowerWatts: z.number().min(10).max(10_000).default(400),
  maxClockMhz: z.int().min(500).max(10_000).default(1800),
  slowdownCelsius: z.number().min(60).max(150).default(89),
});
export const MODEL = z.strictObject({
  servedName: label.default('custom-model'),
  parameters: z.number().min(1e6).max(1e14),
  layers: z.int().min(1).max(1000),
  hiddenSize: z
    .int()
    .min(64)
    .max(2 ** 20),
  kvHeads: z.int().min(1).max(1024),
  headSize: z.int().min(8).max(4096),
  contextTokens: z
    .int()
    .min(2)
    .max(2 ** 27),
});

function readDescribed<Name extends string, Spec extends object>(
  field: Field,
  builtIn: Readonly<Record<Name, Spec>>,
  schema: z.ZodType<Spec> & { readonly shape: object },
): Described<Name, Spec> | undefined {
  const names = keyOf(builtIn) as z.ZodType<Name>;
  if (!isObject(field.value)) {
    const name = parse(field, names);
    return name && { name, spec: builtIn[name] };
  }
  const { like: _, ...own } = field.value;
  const like = field.at('like').isGiven ? parse(field.at('like'), names) : null;
  if (like === undefined) return undefined;
  // A built-in one may have traits that a scenario cannot set.
  const base = like && builtIn[like];
  const settable = Object.entries(base ?? {}).filter(([key]) => Object.hasOwn(schema.shape, key));
  const spec = parse(field.holding({ ...Object.fromEntries(settable), ...own }), schema);
  return spec && { spec: { ...base, ...spec } };
}

/** A built-in GPU's name, or a map of specifications. */
export const readGpu = (field: Field) => readDescribed<keyof typeof GPUS, GpuSpec>(field, GPUS, GPU);

/** A built-in model's name, or a map of specifications. */
export const readModel = (field: Field) => readDescribed<keyof typeof MODELS, ModelSpec>(field, MODELS, MODEL);
