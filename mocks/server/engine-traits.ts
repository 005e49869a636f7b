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
  /** The part of peak arithmetic reached in the matrix products. */
  readonly matrixEfficiency: number;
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
    stepTokenBudget: 8192,
    usableMemory: 0.9,
    coefficients: {
      layerOverheadMs: 0.05,
      requestOverheadMs: 0.01,
      weightReadEfficiency: 0.9,
      cacheReadEfficiency: 0.85,
      matrixEfficiency: 0.65,
      attentionEfficiency: 0.5,
      allReduceLatencyMs: 0.003,
      allReduceGbPerSecond: 300,
    },
  },
  'tensorrt-llm': {
    admission: 'reserve',
    stepTokenBudget: 8192,
    usableMemory: 0.93,
    coefficients: {
      layerOverheadMs: 0.04,
      requestOverheadMs: 0.01,
      weightReadEfficiency: 0.9,
      cacheReadEfficiency: 0.85,
      matrixEfficiency: 0.7,
      attentionEfficiency: 0.5,
      allReduceLatencyMs: 0.003,
      allReduceGbPerSecond: 300,
    },
  },
};
