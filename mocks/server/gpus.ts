export interface GpuSpec {
  /** As the driver names it. */
  readonly productName: string;
  readonly memoryMib: number;
  readonly bandwidthGbPerSecond: number;
  readonly bf16Tflops: number;
  /** Absent where the GPU has no FP8 arithmetic. */
  readonly fp8Tflops?: number;
  /** Absent where the GPU has no FP4 arithmetic, which came with Blackwell. */
  readonly fp4Tflops?: number;
  /** What it can send to the pod's other GPUs, one way. Default: an H100's NVLink. */
  readonly linkGbPerSecond?: number;

  readonly maxPowerWatts: number;
  readonly maxClockMhz: number;
  /** The temperature at which the hardware cuts its clocks. */
  readonly slowdownCelsius: number;
}

export const H100_LINK_GB_PER_SECOND = 450;

const A100 = {
  productName: 'NVIDIA A100-SXM4-80GB',
  memoryMib: 81920,
  bandwidthGbPerSecond: 2039,
  bf16Tflops: 312,
  linkGbPerSecond: 300,
  maxPowerWatts: 400,
  maxClockMhz: 1410,
  slowdownCelsius: 89,
};
const H100 = {
  productName: 'NVIDIA H100 80GB HBM3',
  memoryMib: 81559,
  bandwidthGbPerSecond: 3350,
  bf16Tflops: 989,
  fp8Tflops: 1978,
  maxPowerWatts: 700,
  maxClockMhz: 1980,
  slowdownCelsius: 89,
};
const B200 = {
  productName: 'NVIDIA B200',
  memoryMib: 183_359,
  bandwidthGbPerSecond: 7700,
  bf16Tflops: 2250,
  fp8Tflops: 4500,
  fp4Tflops: 9000,
  linkGbPerSecond: 900,
  maxPowerWatts: 1000,
  maxClockMhz: 1965,
  slowdownCelsius: 89,
};

/** A board on PCIe is taken to have no NVLink bridge, unless it is sold with one. */
export const GPUS = {
  a100: A100,
  'a100-40gb': { ...A100, productName: 'NVIDIA A100-SXM4-40GB', memoryMib: 40_960, bandwidthGbPerSecond: 1555 },
  'a100-pcie': {
    ...A100,
    productName: 'NVIDIA A100 80GB PCIe',
    bandwidthGbPerSecond: 1935,
    linkGbPerSecond: 32,
    maxPowerWatts: 300,
  },
  'a100-pcie-40gb': {
    ...A100,
    productName: 'NVIDIA A100-PCIE-40GB',
    memoryMib: 40_960,
    bandwidthGbPerSecond: 1555,
    linkGbPerSecond: 32,
    maxPowerWatts: 250,
  },
  a10g: {
    productName: 'NVIDIA A10G',
    memoryMib: 23_028,
    bandwidthGbPerSecond: 600,
    bf16Tflops: 70,
    linkGbPerSecond: 32,
    maxPowerWatts: 300,
    maxClockMhz: 1710,
    slowdownCelsius: 95,
  },
  h100: H100,
  'h100-pcie': {
    ...H100,
    productName: 'NVIDIA H100 PCIe',
    bandwidthGbPerSecond: 2000,
    bf16Tflops: 756,
    fp8Tflops: 1513,
    linkGbPerSecond: 64,
    maxPowerWatts: 350,
    maxClockMhz: 1755,
  },
  'h100-nvl': {
    ...H100,
    productName: 'NVIDIA H100 NVL',
    memoryMib: 95_830,
    bandwidthGbPerSecond: 3900,
    bf16Tflops: 835,
    fp8Tflops: 1670,
    linkGbPerSecond: 300,
    maxPowerWatts: 400,
    maxClockMhz: 1785,
  },
  h200: { ...H100, productName: 'NVIDIA H200', memoryMib: 143_771, bandwidthGbPerSecond: 4800 },
  b200: B200,
  b300: {
    ...B200,
    productName: 'NVIDIA B300 SXM6 AC',
    memoryMib: 275_040,
    bandwidthGbPerSecond: 7750,
    fp4Tflops: 14_000,
    maxPowerWatts: 1100,
    maxClockMhz: 2032,
  },
  l4: {
    productName: 'NVIDIA L4',
    memoryMib: 23_034,
    bandwidthGbPerSecond: 300,
    bf16Tflops: 121,
    fp8Tflops: 242,
    linkGbPerSecond: 32,
    maxPowerWatts: 72,
    maxClockMhz: 2040,
    slowdownCelsius: 89,
  },
  'rtx-pro-6000': {
    productName: 'NVIDIA RTX PRO 6000 Blackwell Server Edition',
    memoryMib: 97_887,
    // The workstation edition has 1,792.
    bandwidthGbPerSecond: 1597,
    bf16Tflops: 467.8,
    fp8Tflops: 935.6,
    fp4Tflops: 1871.2,
    linkGbPerSecond: 64,
    maxPowerWatts: 600,
    maxClockMhz: 2430,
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

/** How one MIG profile divides a GPU. */
export interface MigDivision {
  readonly instances: number;
  /** The lesser of an instance's sevenths of the arithmetic and its eighths of the memory. */
  readonly gpuShare: number;
}

const division = (sevenths: number, eighths: number): MigDivision => ({
  instances: Math.floor(Math.min(7 / sevenths, 8 / eighths)),
  gpuShare: Math.min(sevenths / 7, eighths / 8),
});

const profiles = (eighthGb: number, quarterGb: number, halfGb: number, wholeGb: number) => ({
  [`1g.${eighthGb}gb`]: division(1, 1),
  [`1g.${quarterGb}gb`]: division(1, 2),
  [`2g.${quarterGb}gb`]: division(2, 2),
  [`3g.${halfGb}gb`]: division(3, 4),
  [`4g.${halfGb}gb`]: division(4, 4),
  [`7g.${wholeGb}gb`]: division(7, 8),
});

/** By the names of NVIDIA's MIG user guide. */
export const MIG_PROFILES: Record<keyof typeof GPUS, Readonly<Record<string, MigDivision>>> = {
  a100: profiles(10, 20, 40, 80),
  'a100-40gb': profiles(5, 10, 20, 40),
  'a100-pcie': profiles(10, 20, 40, 80),
  'a100-pcie-40gb': profiles(5, 10, 20, 40),
  a10g: {},
  h100: profiles(10, 20, 40, 80),
  'h100-pcie': profiles(10, 20, 40, 80),
  'h100-nvl': profiles(12, 24, 47, 94),
  h200: profiles(18, 35, 71, 141),
  b200: profiles(23, 45, 90, 180),
  b300: {},
  l4: {},
  l40s: {},
  'rtx-pro-6000': {},
};

export function migSizeOf(profile: string): { slices: number; memoryMib: number } {
  const match = /^([1-7])g\.(\d+)gb/.exec(profile);
  if (!match) throw new Error(`"${profile}" is not a MIG profile such as 3g.40gb`);
  return { slices: Number(match[1]), memoryMib: Number(match[2]) * 1024 };
}
