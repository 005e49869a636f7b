export interface GpuSpec {
  /** As the driver names it. */
  readonly productName: string;
  readonly memoryMib: number;
  readonly bandwidthGbPerSecond: number;
  readonly bf16Tflops: number;
  /** Absent where the GPU has no FP8 arithmetic. */
  readonly fp8Tflops?: number;
  /** What it can send to the pod's other GPUs, one way. Default: an H100's NVLink. */
  readonly linkGbPerSecond?: number;
  /** vLLM leaves its KV cache in 16 bits unless told otherwise. True where the measured deployments told it. */
  readonly vllmUsesFp8Cache?: boolean;
  readonly maxPowerWatts: number;
  readonly maxClockMhz: number;
  /** The temperature at which the hardware cuts its clocks. */
  readonly slowdownCelsius: number;
}

export interface ModelSpec {
  /** The `model_name` label. */
  readonly servedName: string;
  readonly parameters: number;
  readonly layers: number;
  readonly hiddenSize: number;
  readonly kvHeads: number;
  readonly headSize: number;
  readonly contextTokens: number;
}

export const H100_LINK_GB_PER_SECOND = 450;

export const GPUS = {
  a100: {
    productName: 'NVIDIA A100-SXM4-80GB',
    memoryMib: 81920,
    bandwidthGbPerSecond: 2039,
    bf16Tflops: 312,
    linkGbPerSecond: 300,
    maxPowerWatts: 400,
    maxClockMhz: 1410,
    slowdownCelsius: 89,
  },
  h100: {
    productName: 'NVIDIA H100 80GB HBM3',
    memoryMib: 81559,
    bandwidthGbPerSecond: 3350,
    bf16Tflops: 989,
    fp8Tflops: 1978,
    maxPowerWatts: 700,
    maxClockMhz: 1980,
    slowdownCelsius: 89,
  },
  h200: {
    productName: 'NVIDIA H200',
    memoryMib: 143771,
    bandwidthGbPerSecond: 4800,
    bf16Tflops: 989,
    fp8Tflops: 1978,
    vllmUsesFp8Cache: true,
    maxPowerWatts: 700,
    maxClockMhz: 1980,
    slowdownCelsius: 89,
  },
  l40s: {
    productName: 'NVIDIA L40S',
    memoryMib: 46068,
    bandwidthGbPerSecond: 864,
    bf16Tflops: 362.05,
    fp8Tflops: 733,
    // PCIe 4.0 x16: it has no NVLink.
    linkGbPerSecond: 32,
    maxPowerWatts: 350,
    maxClockMhz: 2520,
    slowdownCelsius: 90,
  },
} as const satisfies Record<string, GpuSpec>;

export const MODELS = {
  'llama-3.1-8b': {
    servedName: 'meta-llama/Llama-3.1-8B-Instruct',
    parameters: 8_030_261_248,
    layers: 32,
    hiddenSize: 4096,
    kvHeads: 8,
    headSize: 128,
    contextTokens: 131_072,
  },
  'llama-3.1-70b': {
    servedName: 'meta-llama/Llama-3.1-70B-Instruct',
    parameters: 70_553_706_496,
    layers: 80,
    hiddenSize: 8192,
    kvHeads: 8,
    headSize: 128,
    contextTokens: 131_072,
  },
} as const satisfies Record<string, ModelSpec>;
