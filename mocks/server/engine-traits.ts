export const ENGINE_KINDS = ['vllm', 'tensorrt-llm', 'sglang'] as const;
export type EngineKind = (typeof ENGINE_KINDS)[number];

/**
 * `preempt` admits a request when its prompt fits the KV cache, and evicts the newest if the cache then runs out.
 * `reserve` admits it only when its prompt and all its output fit, and never evicts.
 */
export type Admission = 'preempt' | 'reserve';

/** What an operator sets with a server's flags. Limits are for one engine. */
export interface EngineSettings {
  readonly maxRunning: number;
  readonly maxStepTokens: number;
  readonly gpuMemoryFraction: number;
  readonly kvCachePrecision: 'bf16' | 'fp8';
  readonly prefixCaching: boolean;
}

export interface EngineTraits {
  readonly admission: Admission;
  /** Whether decoding waits while prompts are read, rather than sharing their steps. */
  readonly prefillsAlone: boolean;
  /** Whether a step's working memory comes out of `gpuMemoryFraction`. */
  readonly budgetsActivations: boolean;
  readonly prefixCaching: boolean;
  /** Its other settings when it is started with no flags. `memoryGib` is that of one GPU. */
  defaults(
    gpu: { memoryGib: number; isA100: boolean },
    isQuantisedDense: boolean,
  ): Omit<EngineSettings, 'prefixCaching'>;
}

export const ENGINE_TRAITS: Readonly<Record<EngineKind, EngineTraits>> = {
  vllm: {
    admission: 'preempt',
    prefillsAlone: false,
    budgetsActivations: true,
    prefixCaching: true,
    defaults({ memoryGib, isA100 }) {
      const isLarge = memoryGib >= 70 && !isA100;
      const maxStepTokens = memoryGib >= 160 ? 16_384 : isLarge ? 8192 : 2048;
      return {
        maxRunning: isLarge ? 1024 : 256,
        maxStepTokens,
        gpuMemoryFraction: 0.92,
        kvCachePrecision: 'bf16',
      };
    },
  },
  'tensorrt-llm': {
    admission: 'reserve',
    prefillsAlone: false,
    budgetsActivations: true,
    // NIM turns the engine's block reuse off unless it is asked for.
    prefixCaching: false,
    defaults: (_, isQuantisedDense) => ({
      maxRunning: 2048,
      maxStepTokens: 8192,
      // It gives the cache 90% of what the weights leave, which comes to about this much of the whole.
      gpuMemoryFraction: 0.95,
      // It follows the checkpoint, and NVIDIA's quantised ones of dense models ask for FP8.
      kvCachePrecision: isQuantisedDense ? 'fp8' : 'bf16',
    }),
  },
  sglang: {
    admission: 'preempt',
    prefillsAlone: true,
    budgetsActivations: false,
    prefixCaching: true,
    defaults: ({ memoryGib }) => ({
      maxRunning: 2048,
      maxStepTokens: memoryGib >= 160 ? 16_384 : memoryGib >= 60 ? 8192 : memoryGib >= 35 ? 4096 : 2048,
      gpuMemoryFraction: 0.88,
      kvCachePrecision: 'bf16',
    }),
  },
};
