import type { EngineKind } from './engine-traits.ts';
import { GPUS, type GpuSpec } from './gpus.ts';
import { countLayers, MODELS, type ModelName, type Precision } from './models.ts';
import { gpusPerEngine, type PodShape } from './pod-shape.ts';

/** The mean error of the ITL and the median error of the mean TTFT, from `npm run bench:accuracy`. */
const MEASURED_ERRORS = {
  vllm: { gapErrorPercent: 5, ttftErrorPercent: 10 },
  'tensorrt-llm': { gapErrorPercent: 8, ttftErrorPercent: 17 },
  sglang: { gapErrorPercent: 7, ttftErrorPercent: 73 },
  inferenceX: { gapErrorPercent: 14, ttftErrorPercent: 28 },
  otherSparseOrStateModel: { gapErrorPercent: 17, ttftErrorPercent: 44 },
  otherModel: { gapErrorPercent: 11, ttftErrorPercent: 22 },
  otherGpu: { gapErrorPercent: 26, ttftErrorPercent: null },
} as const;

type Measured = readonly [model: ModelName, engine: EngineKind, ...pods: `${keyof typeof GPUS} ${Precision}`[]];

/** What the fit has seen. It only labels a result: no timing is looked up. */
const EARLIER_PODS: readonly Measured[] = [
  ['llama-3.3-70b', 'vllm', 'h100 fp8', 'h200 fp8', 'b200 fp8', 'b200 fp4'],
  ['llama-3.3-70b', 'tensorrt-llm', 'h200 fp8', 'b200 fp8', 'b200 fp4'],
  ['gpt-oss-120b', 'vllm', 'h100 fp4', 'h200 fp4', 'b200 fp4'],
  ['gpt-oss-120b', 'tensorrt-llm', 'h200 fp4', 'b200 fp4'],
  ['deepseek-r1', 'sglang', 'h200 fp8', 'b200 fp8', 'b200 fp4'],
  ['deepseek-r1', 'tensorrt-llm', 'h200 fp8', 'b200 fp8', 'b200 fp4'],
  ['qwen3-32b', 'vllm', 'h100 bf16'],
  ['qwen3-32b', 'sglang', 'h100 bf16'],
  ['qwen3-32b', 'tensorrt-llm', 'h100 fp8'],
  ['qwen3-235b-a22b', 'tensorrt-llm', 'h100 fp8'],
  ['qwen3-235b-a22b', 'sglang', 'h200 fp8'],
];
/** These runs give no settings, and have a wider error. */
const INFERENCEX_PODS: readonly Measured[] = [
  ['qwen3.5-397b-a17b', 'sglang', 'h200 fp8', 'b200 bf16', 'b200 fp8', 'b200 fp4', 'b300 bf16', 'b300 fp8', 'b300 fp4'],
  ['glm-5', 'sglang', 'h200 fp8', 'b200 fp8', 'b200 fp4'],
  ['kimi-k2.5', 'vllm', 'h200 fp4', 'b200 fp4', 'b300 fp4'],
];
export const MEASURED_PODS = [...EARLIER_PODS, ...INFERENCEX_PODS];
const MEASURED_GPUS = ['h100', 'h200', 'b200', 'b300'] as const;
const MAX_MEASURED_GPUS = 8;

/** What a pod's timing rests on, and how far off that kind of timing has been. */
export interface TimingBasis {
  readonly basis: 'measured' | 'extrapolated' | 'profile';
  readonly reason: string;
  /** Each is null where nothing was measured. */
  readonly gapErrorPercent: number | null;
  readonly ttftErrorPercent: number | null;
}

const isAlike = <Spec extends object>(one: Spec, other: Spec, keys: readonly (keyof Spec)[]) =>
  keys.every((key) => one[key] === other[key]);

export function timingBasisOf(shape: PodShape): TimingBasis {
  const { model, gpu, engine, precision, gpuShare = 1 } = shape;
  const gpuName = MEASURED_GPUS.find((name) =>
    isAlike<GpuSpec>(GPUS[name], gpu, ['bandwidthGbPerSecond', 'bf16Tflops', 'fp8Tflops', 'linkGbPerSecond']),
  );
  if (!gpuName || gpuShare < 1 || gpusPerEngine(shape) > MAX_MEASURED_GPUS) {
    const target = !gpuName ? gpu.productName : gpuShare < 1 ? 'part of a GPU' : `over ${MAX_MEASURED_GPUS} GPUs`;
    return { basis: 'extrapolated', reason: `extrapolated from other GPUs to ${target}`, ...MEASURED_ERRORS.otherGpu };
  }
  const isThisPod = ([name, measuredEngine, ...pods]: Measured) =>
    isAlike(MODELS[name], model, ['parameters', 'layers', 'hiddenSize', 'kvHeads']) &&
    measuredEngine === engine &&
    pods.includes(`${gpuName} ${precision}`);
  if (MEASURED_PODS.some(isThisPod)) {
    const errors = MEASURED_ERRORS[INFERENCEX_PODS.some(isThisPod) ? 'inferenceX' : engine];
    return { basis: 'measured', reason: 'fitted to measurements of this model, engine and GPU', ...errors };
  }
  const isSparseOrState = countLayers(model, 'sparse', 'compressed', 'linear', 'mamba') > 0;
  return {
    basis: 'extrapolated',
    reason: 'extrapolated from other models and engines on this GPU',
    ...MEASURED_ERRORS[isSparseOrState ? 'otherSparseOrStateModel' : 'otherModel'],
  };
}
