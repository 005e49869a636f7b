import type { EngineKind } from './engine-traits.ts';

/** What differs from one engine to the next. An efficiency is the part of the hardware's peak that is reached. */
export interface EngineCoefficients {
  /** Kernel launches and small kernels, for each layer of each step. */
  readonly layerMs: number;
  /** What a layer of FP4 experts adds on a GPU that must unpack them. */
  readonly unpackingLayerMs: number;
  /** What latent attention adds to a layer. */
  readonly latentLayerMs: number;
  /** For each expert that a step uses. */
  readonly expertMs: number;
  readonly weightReadEfficiency: number;
  /** Before Blackwell, whose kernels read an FP8 cache as well as a 16-bit one. */
  readonly fp8CacheReadEfficiency: number;
  readonly fp8MatrixEfficiency: number;
  /** Small all-reduces cost more: a GPU reads each decoded token from every other, at this rate. */
  readonly peerReadGbPerSecond: number;
  /** From a request's arrival until the scheduler has it. */
  readonly intakeMs: number;
}

/** What the engines share, since they run much the same kernels. */
export interface KernelCoefficients {
  /** Scheduling and sampling, for each request of each step. */
  readonly requestMs: number;
  /** Tokenising, for each token of a prompt. */
  readonly intakeTokenMs: number;
  /** A step with a prompt in it is launched kernel by kernel, and takes at least this long a layer. */
  readonly promptLayerMs: number;
  /** What sparse or compressed attention adds to a layer: to each step, and to the least that one with a prompt takes. */
  readonly sparseLayerMs: number;
  readonly sparsePromptLayerMs: number;
  /** Such a layer picks and gathers the keys of each token, on every GPU alike. */
  readonly sparseTokenMs: number;
  /** How much later SGLang gives a first token, for each layer of linear attention or Mamba. */
  readonly stateIntakeMs: number;
  /** What block scales add to a layer. */
  readonly blockScaleLayerMs: number;
  readonly cacheReadEfficiency: number;
  readonly bf16MatrixEfficiency: number;
  readonly fp4MatrixEfficiency: number;
  // Each factor multiplies an efficiency.
  /** For reading FP4 weights, unless they are experts on a GPU that multiplies them as they are. */
  readonly fp4ReadFactor: number;
  readonly blockScaleFactor: number;
  readonly blackwellFactor: number;
  /** For the matrix products of experts, each of which gets only a few tokens. */
  readonly expertFactor: number;
  /** The same again for each doubling of the GPUs, as each expert is cut thinner. */
  readonly expertSplitFactor: number;
  /** How evenly tokens choose experts: the shape of the gamma distribution of their popularity. */
  readonly expertEvenness: number;
  /** The wait in one all-reduce, for each doubling of the GPUs. */
  readonly allReduceLatencyMs: number;
  /** The rate at which a GPU sends its part of an all-reduce over NVLink. */
  readonly allReduceGbPerSecond: number;
}

export type Coefficients = EngineCoefficients & KernelCoefficients;

// Both tables are the output of `npm run bench:accuracy -- --fit`. See docs/accuracy.md.

export const KERNEL_COEFFICIENTS: KernelCoefficients = {
  requestMs: 0.00624,
  intakeTokenMs: 0.00113,
  promptLayerMs: 0.425,
  sparseLayerMs: 0.0336,
  sparsePromptLayerMs: 1.46,
  sparseTokenMs: 0.000306,
  stateIntakeMs: 5.03,
  blockScaleLayerMs: 0.0296,
  cacheReadEfficiency: 0.791,
  bf16MatrixEfficiency: 0.563,
  fp4MatrixEfficiency: 0.502,
  fp4ReadFactor: 0.684,
  blockScaleFactor: 0.611,
  blackwellFactor: 0.807,
  expertFactor: 0.392,
  expertSplitFactor: 0.806,
  expertEvenness: 0.411,
  allReduceLatencyMs: 0.00119,
  allReduceGbPerSecond: 333,
};

export const ENGINE_COEFFICIENTS: Readonly<Record<EngineKind, EngineCoefficients>> = {
  vllm: {
    layerMs: 0.0597,
    unpackingLayerMs: 0.0261,
    latentLayerMs: 0.0171,
    expertMs: 0.000614,
    weightReadEfficiency: 0.854,
    fp8CacheReadEfficiency: 0.482,
    fp8MatrixEfficiency: 0.502,
    peerReadGbPerSecond: 591,
    intakeMs: 16.1,
  },
  'tensorrt-llm': {
    layerMs: 0.05,
    unpackingLayerMs: 0.0524,
    latentLayerMs: 0.0446,
    expertMs: 0.000614,
    weightReadEfficiency: 0.939,
    fp8CacheReadEfficiency: 0.775,
    fp8MatrixEfficiency: 0.608,
    peerReadGbPerSecond: 738,
    intakeMs: 22.9,
  },
  sglang: {
    layerMs: 0.0609,
    unpackingLayerMs: 0.0347,
    latentLayerMs: 0.0446,
    expertMs: 0.000517,
    weightReadEfficiency: 0.978,
    fp8CacheReadEfficiency: 0.615,
    fp8MatrixEfficiency: 0.509,
    peerReadGbPerSecond: 804,
    intakeMs: 26.3,
  },
};
