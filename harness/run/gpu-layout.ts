import type { PodPlace } from './stage.ts';

const GPUS_PER_NODE = 8;

export interface GpuSeat {
  readonly node: string;
  readonly gpus: readonly number[];
}

/** Each backend fills nodes of its own in order, so a replacement gets the GPUs of the pod before it. */
export function gpuSeatOf({ backend, index }: PodPlace): GpuSeat {
  const podsPerNode = Math.max(1, Math.floor(GPUS_PER_NODE / backend.gpusPerPod));
  const first = (index % podsPerNode) * backend.gpusPerPod;
  return {
    node: `${backend.name}-node-${Math.floor(index / podsPerNode)}`,
    gpus: Array.from({ length: backend.gpusPerPod }, (_, offset) => first + offset),
  };
}
