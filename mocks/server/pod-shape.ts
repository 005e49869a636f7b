import { ENGINE_TRAITS, type EngineKind } from './engine-traits.ts';
import type { GpuSpec, ModelSpec } from './hardware.ts';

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

export const BYTES = { bf16: 2, fp8: 1 } as const;
const MIB = 2 ** 20;

export function arithmetic(shape: PodShape): PodShape['precision'] {
  return shape.gpu.fp8Tflops === undefined ? 'bf16' : shape.precision;
}

export function cachePrecision(shape: PodShape): PodShape['precision'] {
  const followsArithmetic = shape.engine !== 'vllm' || shape.gpu.vllmUsesFp8Cache;
  return shape.kvCachePrecision ?? (followsArithmetic ? arithmetic(shape) : 'bf16');
}

export function gpusPerEngine(shape: PodShape): number {
  return shape.gpusPerPod / (shape.engines ?? 1);
}

export function weightBytes(shape: PodShape): number {
  return shape.model.parameters * BYTES[shape.precision];
}

export function usableBytes(shape: PodShape): number {
  const gpus = gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  return gpus * shape.gpu.memoryMib * MIB * ENGINE_TRAITS[shape.engine].usableMemory;
}

export function kvBytesPerToken(shape: PodShape): number {
  const { layers, kvHeads, headSize } = shape.model;
  // A head cannot be split, so with more GPUs than heads they hold copies.
  return 2 * layers * Math.max(kvHeads, gpusPerEngine(shape)) * headSize * BYTES[cachePrecision(shape)];
}

export function kvCacheTokens(shape: PodShape): number {
  return Math.floor((usableBytes(shape) - weightBytes(shape)) / kvBytesPerToken(shape));
}
