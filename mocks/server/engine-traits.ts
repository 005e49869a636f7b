export type EngineKind = 'vllm' | 'tensorrt-llm';

/**
 * `preempt` admits a request when its prompt fits the KV cache, and evicts the newest if the cache then runs out.
 * `reserve` admits it only when its prompt and all its output fit, and never evicts.
 */
export type Admission = 'preempt' | 'reserve';

/** How near an engine comes to the hardware's limits. Fitted to measurements: see docs/model-server.md. */
export interface EngineCoefficients {
  /** Kernel launches and small kernels, for each layer of each step. */
  readonly layerOverheadMs: number;
  /** Scheduling and sampling, for each request of each step. */
  readonly requestOverheadMs: number;
  /** The part of peak bandwidth reached in reading the weights. */
  readonly weightReadEfficiency: number;
  /** The part of peak bandwidth reached in reading the KV cache. */
  readonly cacheReadEfficiency: number;
  /** The part of peak arithmetic reached in 16-bit matrix products. */
  readonly bf16MatrixEfficiency: number;
  /** The part of peak arithmetic reached in FP8 matrix products. */
  readonly fp8MatrixEfficiency: number;
  /** The part of peak 16-bit arithmetic reached in attention over a prompt. */
  readonly attentionEfficiency: number;
  /** The wait in one all-reduce, for each doubling of the GPUs. */
  readonly allReduceLatencyMs: number;
  /** The rate at which a GPU sends its part of an all-reduce. */
  readonly allReduceGbPerSecond: number;
}

export interface EngineTraits {
  readonly admission: Admission;
  /** The most tokens in one step. */
  readonly stepTokenBudget: number;
  /** The part of a GPU's memory that weights and KV cache may fill. */
  readonly usableMemory: number;
  readonly coefficients: EngineCoefficients;
}

export const ENGINE_TRAITS: Readonly<Record<EngineKind, EngineTraits>> = {
  vllm: {
    admission: 'preempt',
    stepTokenBudget: 2048,
    usableMemory: 0.9,
    coefficients: {
      layerOverheadMs: 0.0554,
      requestOverheadMs: 0.029,
      weightReadEfficiency: 0.92,
      cacheReadEfficiency: 0.9,
      // No measurement of vLLM in bf16 was at hand, so this is TensorRT-LLM's figure.
      bf16MatrixEfficiency: 0.78,
      fp8MatrixEfficiency: 0.55,
      attentionEfficiency: 0.62,
      allReduceLatencyMs: 0.003,
      allReduceGbPerSecond: 336,
    },
  },
  'tensorrt-llm': {
    admission: 'reserve',
    stepTokenBudget: 2048,
    usableMemory: 0.93,
    coefficients: {
      layerOverheadMs: 0.0316,
      requestOverheadMs: 0.011,
      weightReadEfficiency: 0.89,
      cacheReadEfficiency: 0.95,
      bf16MatrixEfficiency: 0.78,
      fp8MatrixEfficiency: 0.77,
      attentionEfficiency: 0.54,
      allReduceLatencyMs: 0.0034,
      allReduceGbPerSecond: 221,
    },
  },
};
