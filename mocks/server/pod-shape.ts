import { ENGINE_TRAITS, type EngineKind, type EngineSettings } from './engine-traits.ts';
import type { GpuSpec } from './gpus.ts';
import type { ModelSpec, Precision } from './models.ts';
import { countLayers, demandOf } from './models.ts';

/** A pod as its owner describes it. A setting that is left out is the engine's own default. */
export interface PodShape extends Partial<EngineSettings> {
  engine: EngineKind;
  gpu: GpuSpec;
  model: ModelSpec;
  gpusPerPod: number;
  /** Of the weights. On a GPU with no such arithmetic, it only makes them smaller. */
  precision: Precision;
  /** Data-parallel engines, each on its own part of the pod's GPUs. Default 1. */
  engines?: number;
  /** The part of each GPU's memory, bandwidth and arithmetic that the pod has. Default 1. */
  gpuShare?: number;
  /** Its `gpuShare` is then only of the memory. */
  isTimeSliced?: boolean;
  /** In place of what the memory leaves. */
  kvCacheTokens?: number;
  /** In place of the model's own. */
  maxContextTokens?: number;
  /** Whether a request waits until its whole prompt fits the KV cache, or only its first chunk. Default true. */
  reserveFullPrompt?: boolean;
}

/** FP4 has a scale for every 16 or 32 weights. */
export const BYTES = { bf16: 2, fp8: 1, fp4: 0.55 } as const;
const MIB = 2 ** 20;
/** For each token of a step and each unit of `hiddenSize`, as the measured runs that fill their cache imply. */
const ACTIVATION_BYTES = 80;

/** By default. Up to 0.23 at least, vLLM does not for a model whose layers keep a state. */
export const cachesPrefixes = (engine: EngineKind, model: ModelSpec | undefined) =>
  ENGINE_TRAITS[engine].prefixCaching && !(engine === 'vllm' && model && countLayers(model, 'linear', 'mamba') > 0);

export function defaultsOf({ engine, gpu, model, precision, gpuShare = 1 }: PodShape): EngineSettings {
  const seen = { memoryGib: (gpu.memoryMib * gpuShare) / 1024, isA100: /a100/i.test(gpu.productName) };
  const { defaults } = ENGINE_TRAITS[engine];
  const prefixCaching = cachesPrefixes(engine, model);
  const own = defaults(seen, precision !== 'bf16' && gpu.fp8Tflops !== undefined && !model.experts);
  return { ...own, prefixCaching, kvCachePrecision: model.kvCachePrecision ?? own.kvCachePrecision };
}

export const settingOf = <Key extends keyof EngineSettings>(shape: PodShape, key: Key): EngineSettings[Key] =>
  (shape as Partial<EngineSettings>)[key] ?? defaultsOf(shape)[key];

export const gpusPerEngine = (shape: PodShape) => shape.gpusPerPod / (shape.engines ?? 1);

/** A model's weights, by how a step uses them. */
export function weightsOf({ model, precision }: PodShape) {
  const output = (model.vocabulary ?? 0) * model.hiddenSize;
  const embeddings = model.tiesEmbeddings ? 0 : output;
  const experts = model.experts?.parameters ?? 0;
  const dense = Math.max(0, model.parameters - experts - output - embeddings);
  // A mixture's FP4 checkpoint quantises only its experts.
  const densePrecision: Precision = model.experts && precision === 'fp4' ? 'bf16' : precision;
  const bytes =
    dense * BYTES[densePrecision] +
    experts * BYTES[precision] +
    (output + embeddings + (model.visionParameters ?? 0)) * BYTES.bf16;
  return { dense, densePrecision, experts, output, bytes };
}

export function usableBytes(shape: PodShape): number {
  const gpus = gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  return gpus * shape.gpu.memoryMib * MIB * settingOf(shape, 'gpuMemoryFraction');
}

export const layerDemandOf = (shape: PodShape) =>
  demandOf(shape.model, gpusPerEngine(shape), BYTES[settingOf(shape, 'kvCachePrecision')]);

/** What the weights and a step's working memory leave. It may be below 0. */
export function freeCacheTokens(shape: PodShape): number {
  const perGpu = ACTIVATION_BYTES * settingOf(shape, 'maxStepTokens') * shape.model.hiddenSize;
  const activations = ENGINE_TRAITS[shape.engine].budgetsActivations ? gpusPerEngine(shape) * perGpu : 0;
  return Math.floor((usableBytes(shape) - weightsOf(shape).bytes - activations) / layerDemandOf(shape).tokenBytes);
}
