import type { GpuTenancy } from '../../mocks/exporters/gpu-board.ts';
import type { PodPlace } from './stage.ts';

const GPUS_PER_NODE = 8;

export interface GpuSeat {
  readonly node: string;
  readonly gpus: readonly number[];
}

/** The pods of a backend that have the same number here are on the same GPUs. */
export const gpuGroupOf = ({ backend, index }: PodPlace) => Math.floor(index / backend.podsPerGpu);

/** Each backend fills nodes of its own in order, so a replacement gets the GPUs of the pod before it. */
export function gpuSeatOf(place: PodPlace): GpuSeat {
  const { name, gpusPerPod } = place.backend;
  const group = gpuGroupOf(place);
  const groupsPerNode = Math.max(1, Math.floor(GPUS_PER_NODE / gpusPerPod));
  const first = (group % groupsPerNode) * gpusPerPod;
  return {
    node: `${name}-node-${Math.floor(group / groupsPerNode)}`,
    gpus: Array.from({ length: gpusPerPod }, (_, offset) => first + offset),
  };
}

export function gpuTenancyOf({ backend: { mig, podsPerGpu, omitMetrics }, index }: PodPlace): GpuTenancy {
  const seat = index % podsPerGpu;
  if (mig !== undefined) return { omitMetrics, mig: { instance: seat + 1, profile: mig } };
  return podsPerGpu > 1 ? { omitMetrics, shared: { seat, seats: podsPerGpu } } : { omitMetrics };
}
