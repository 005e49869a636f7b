export type EngineKind = 'vllm' | 'tensorrt-llm';

/**
 * `preempt` admits a request when its prompt fits the KV cache, and evicts the newest if the cache then runs out.
 * `reserve` admits it only when its prompt and all its output fit, and never evicts.
 */
export type Admission = 'preempt' | 'reserve';

/** How near an engine comes to the hardware's limits. Fitted to measurements: see docs/accuracy.md. */
export interface EngineCoefficients {
  /** Kernel launches and small kernels, for each layer of each step. */
  readonly layerOverheadMs: number;
  /** Scheduling and sampling, for each request of each step. */
  readonly requestOverheadMs: number;
  /** The part of peak bandwidth reached in reading the weights. */
  readonly weightReadEfficiency: number;
  /** The part of peak bandwidth reached in reading a 16-bit KV cache. */
  readonly cacheReadEfficiency: number;
  /** The part of peak bandwidth reached in reading an FP8 KV cache. */
  readonly fp8CacheReadEfficiency: number;
  /** The part of peak arithmetic reached in 16-bit matrix products. */
  readonly bf16MatrixEfficiency: number;
  /** The part of peak arithmetic reached in FP8 matrix products. */
  readonly fp8MatrixEfficiency: number;
  /** The part of a decoded token's matrix products that does not hide behind the reading of the weights. */
  readonly decodeMatrixShare: number;
  /** The part of peak 16-bit arithmetic reached in attention over a prompt. */
  readonly attentionEfficiency: number;
  /** The wait in one all-reduce, for each doubling of the GPUs. */
  readonly allReduceLatencyMs: number;
  /** The rate at which a GPU sends its part of an all-reduce, on an H100's NVLink. */
  readonly allReduceGbPerSecond: number;
  /** Small all-reduces cost more: a GPU reads each decoded token from every other, at this rate on that link. */
  readonly peerReadGbPerSecond: number;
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
    usableMemory: 0.92,
    coefficients: {
      layerOverheadMs: 0.0548,
      requestOverheadMs: 0.013,
      weightReadEfficiency: 0.902,
      cacheReadEfficiency: 0.795,
      fp8CacheReadEfficiency: 0.461,
      // No measurement of vLLM in bf16 was at hand, so this is TensorRT-LLM's figure.
      bf16MatrixEfficiency: 0.729,
      fp8MatrixEfficiency: 0.661,
      decodeMatrixShare: 0.449,
      attentionEfficiency: 0.615,
      allReduceLatencyMs: 0.00288,
      allReduceGbPerSecond: 359,
      peerReadGbPerSecond: 791,
    },
  },
  'tensorrt-llm': {
    admission: 'reserve',
    stepTokenBudget: 2048,
    usableMemory: 0.95,
    coefficients: {
      layerOverheadMs: 0.0308,
      requestOverheadMs: 0.0112,
      weightReadEfficiency: 0.86,
      cacheReadEfficiency: 0.931,
      fp8CacheReadEfficiency: 0.95,
      bf16MatrixEfficiency: 0.729,
      fp8MatrixEfficiency: 0.667,
      decodeMatrixShare: 0.313,
      attentionEfficiency: 0.92,
      allReduceLatencyMs: 0.00275,
      allReduceGbPerSecond: 292,
      peerReadGbPerSecond: 359,
    },
  },
};
