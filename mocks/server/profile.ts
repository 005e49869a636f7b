import { type Admission, ENGINE_TRAITS, type EngineCoefficients, type EngineKind } from './engine-traits.ts';
import { type GpuSpec, H100_LINK_GB_PER_SECOND, type ModelSpec } from './hardware.ts';
import type { StepCost } from './step-cost.ts';

export type { EngineKind };

export interface PodShape {
  engine: EngineKind;
  gpu: GpuSpec;
  model: ModelSpec;
  gpusPerPod: number;
  /** Of the weights. On a GPU with no FP8 arithmetic, `fp8` only makes them smaller. */
  precision: 'bf16' | 'fp8';
  /** By default that of the arithmetic, but for vLLM `bf16` on a GPU without `vllmUsesFp8Cache`. */
  kvCachePrecision?: 'bf16' | 'fp8';
  /** Data-parallel engines, each on its own part of the pod's GPUs. Default 1. */
  engines?: number;
  /** The part of each GPU's memory, bandwidth and arithmetic that the pod has. Default 1. */
  gpuShare?: number;
  /** The most requests in one engine's batch. Default 256. */
  maxRunning?: number;
}

/** All that a model server needs to know of its pod, as plain JSON data. Limits are for one engine. */
export interface ServerProfile {
  readonly engines: number;
  readonly kvCacheTokens: number;
  readonly maxRunning: number;
  /** The most tokens in one request, prompt and output together. */
  readonly contextTokens: number;
  readonly stepTokenBudget: number;
  readonly admission: Admission;
  /** How long a step takes. */
  readonly stepCost: StepCost;
  /** How long its arithmetic would take at the peak rate. */
  readonly tensorCost: StepCost;
  /** How long its memory traffic would take at the peak bandwidth. */
  readonly memoryCost: StepCost;
}

/** A pod that cannot exist. The message says what to change. */
export class ShapeError extends Error {
  override readonly name = 'ShapeError';
}

const DEFAULT_MAX_RUNNING = 256;
const BYTES = { bf16: 2, fp8: 1 } as const;
const MIB = 2 ** 20;
const GIB = 2 ** 30;
/** With less KV cache than this, a model that loads could still serve next to nothing. */
const MIN_KV_CACHE_TOKENS = 8192;
const SUGGESTED_GPUS_PER_ENGINE = [2, 4, 8, 16];

/** `coefficients` replace the engine's own, as when fitting them to measurements. */
export function deriveProfile(
  shape: PodShape,
  coefficients: EngineCoefficients = ENGINE_TRAITS[shape.engine].coefficients,
): ServerProfile {
  checkCounts(shape);
  if (!fits(shape)) throw new ShapeError(explainMisfit(shape));
  const { admission, stepTokenBudget } = ENGINE_TRAITS[shape.engine];
  const tensorCost = peakTensorCost(shape);
  const memoryCost = peakMemoryCost(shape);
  return {
    engines: shape.engines ?? 1,
    kvCacheTokens: kvCacheTokens(shape),
    maxRunning: shape.maxRunning ?? DEFAULT_MAX_RUNNING,
    contextTokens: shape.model.contextTokens,
    stepTokenBudget,
    admission,
    stepCost: stepCost(shape, tensorCost, memoryCost, coefficients),
    tensorCost,
    memoryCost,
  };
}

function stepCost(shape: PodShape, tensor: StepCost, memory: StepCost, fitted: EngineCoefficients): StepCost {
  const { layers, hiddenSize } = shape.model;
  const gpus = gpusPerEngine(shape);
  const matrixEfficiency = arithmetic(shape) === 'fp8' ? fitted.fp8MatrixEfficiency : fitted.bf16MatrixEfficiency;
  const matrixMs = tensor.perTokenMs / matrixEfficiency;
  const cacheEfficiency = cachePrecision(shape) === 'fp8' ? fitted.fp8CacheReadEfficiency : fitted.cacheReadEfficiency;
  // A layer has one all-reduce after attention and one after its feed-forward block.
  const allReduces = 2 * layers;
  const linkRatio = (shape.gpu.linkGbPerSecond ?? H100_LINK_GB_PER_SECOND) / H100_LINK_GB_PER_SECOND;
  const sendTokenMs = (gbPerSecond: number) => (allReduces * hiddenSize * BYTES.bf16) / (gbPerSecond * linkRatio * 1e6);
  return {
    perStepMs:
      layers * fitted.layerOverheadMs +
      memory.perStepMs / fitted.weightReadEfficiency +
      allReduces * Math.log2(gpus) * fitted.allReduceLatencyMs,
    // What a decoded token costs beyond a prompt's token. It may be below 0, but its sum with `perTokenMs` is not.
    perRequestMs:
      fitted.requestOverheadMs +
      (gpus - 1) * sendTokenMs(fitted.peerReadGbPerSecond) -
      (1 - fitted.decodeMatrixShare) * matrixMs,
    perTokenMs: matrixMs + ((2 * (gpus - 1)) / gpus) * sendTokenMs(fitted.allReduceGbPerSecond),
    perContextTokenMs: memory.perContextTokenMs / cacheEfficiency,
    perAttentionPairMs: tensor.perAttentionPairMs / fitted.attentionEfficiency,
  };
}

function peakTensorCost(shape: PodShape): StepCost {
  const { gpu, model } = shape;
  const flopsPerMs = (tflops: number) => tflops * 1e9 * gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  const matrixTflops = shape.precision === 'fp8' ? (gpu.fp8Tflops ?? gpu.bf16Tflops) : gpu.bf16Tflops;
  // A multiplication and an addition for each weight; in attention, both for a key and again for a value.
  const pairMs = (4 * model.hiddenSize * model.layers) / flopsPerMs(gpu.bf16Tflops);
  return {
    perStepMs: 0,
    perRequestMs: 0,
    perTokenMs: (2 * model.parameters) / flopsPerMs(matrixTflops),
    perContextTokenMs: pairMs,
    perAttentionPairMs: pairMs,
  };
}

function peakMemoryCost(shape: PodShape): StepCost {
  const bytesPerMs = shape.gpu.bandwidthGbPerSecond * 1e6 * gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  return {
    perStepMs: weightBytes(shape) / bytesPerMs,
    perRequestMs: 0,
    perTokenMs: 0,
    perContextTokenMs: kvBytesPerToken(shape) / bytesPerMs,
    perAttentionPairMs: 0,
  };
}

function arithmetic(shape: PodShape): PodShape['precision'] {
  return shape.gpu.fp8Tflops === undefined ? 'bf16' : shape.precision;
}

function cachePrecision(shape: PodShape): PodShape['precision'] {
  const followsArithmetic = shape.engine !== 'vllm' || shape.gpu.vllmUsesFp8Cache;
  return shape.kvCachePrecision ?? (followsArithmetic ? arithmetic(shape) : 'bf16');
}

function gpusPerEngine(shape: PodShape): number {
  return shape.gpusPerPod / (shape.engines ?? 1);
}

function weightBytes(shape: PodShape): number {
  return shape.model.parameters * BYTES[shape.precision];
}

function usableBytes(shape: PodShape): number {
  const gpus = gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  return gpus * shape.gpu.memoryMib * MIB * ENGINE_TRAITS[shape.engine].usableMemory;
}

function kvBytesPerToken(shape: PodShape): number {
  const { layers, kvHeads, headSize } = shape.model;
  // A head cannot be split, so with more GPUs than heads they hold copies.
  return 2 * layers * Math.max(kvHeads, gpusPerEngine(shape)) * headSize * BYTES[cachePrecision(shape)];
}

function kvCacheTokens(shape: PodShape): number {
  return Math.floor((usableBytes(shape) - weightBytes(shape)) / kvBytesPerToken(shape));
}

function fits(shape: PodShape): boolean {
  return kvCacheTokens(shape) >= MIN_KV_CACHE_TOKENS;
}

function checkCounts({ gpusPerPod, engines = 1, maxRunning = DEFAULT_MAX_RUNNING, gpuShare = 1 }: PodShape): void {
  for (const [field, count] of Object.entries({ gpusPerPod, engines, maxRunning })) {
    if (!Number.isInteger(count) || count < 1) {
      throw new ShapeError(`${field} must be a whole number, at least 1, not ${count}`);
    }
  }
  if (!(gpuShare > 0 && gpuShare <= 1)) throw new ShapeError(`gpuShare must be above 0 and at most 1, not ${gpuShare}`);
  if (gpusPerPod % engines !== 0) {
    const evenGpus = Math.ceil(gpusPerPod / engines) * engines;
    throw new ShapeError(`engines: ${engines} does not divide gpusPerPod: ${gpusPerPod}; use gpusPerPod: ${evenGpus}`);
  }
}

function explainMisfit(shape: PodShape): string {
  const { engines = 1, gpuShare = 1 } = shape;
  const gpusPerPod = SUGGESTED_GPUS_PER_ENGINE.map((gpus) => gpus * engines).find((gpus) =>
    fits({ ...shape, gpusPerPod: gpus }),
  );
  const remedies = [
    gpusPerPod !== undefined && `gpusPerPod: ${gpusPerPod}`,
    fits({ ...shape, precision: 'fp8' }) && 'precision: fp8',
    fits({ ...shape, engines: 1 }) && 'fewer engines',
    fits({ ...shape, gpuShare: 1 }) && 'a larger gpuShare',
  ].filter(Boolean);
  const neededGib = Math.ceil((weightBytes(shape) + MIN_KV_CACHE_TOKENS * kvBytesPerToken(shape)) / GIB);
  const share = gpuShare < 1 ? `${gpuShare} of ` : '';
  return (
    `${shape.model.servedName} in ${shape.precision} does not fit its GPUs: ` +
    `${engines > 1 ? 'each engine' : 'it'} needs ${neededGib} GiB, and ` +
    `${share}${gpusPerEngine(shape)} × ${shape.gpu.productName} has ${Math.floor(usableBytes(shape) / GIB)} GiB usable; ` +
    `use ${remedies.join(' or ') || 'a smaller model or a larger GPU'}`
  );
}
