import type { EngineCoefficients } from './engine-traits.ts';
import { H100_LINK_GB_PER_SECOND } from './hardware.ts';
import {
  arithmetic,
  BYTES,
  cachePrecision,
  gpusPerEngine,
  kvBytesPerToken,
  type PodShape,
  weightBytes,
} from './pod-shape.ts';
import type { StepCost } from './step-cost.ts';

export function stepCost(shape: PodShape, tensor: StepCost, memory: StepCost, fitted: EngineCoefficients): StepCost {
  const { layers, hiddenSize } = shape.model;
  const gpus = gpusPerEngine(shape);
  const matrixEfficiency = arithmetic(shape) === 'fp8' ? fitted.fp8MatrixEfficiency : fitted.bf16MatrixEfficiency;
  const matrixMs = tensor.perTokenMs / matrixEfficiency;
  const cacheEfficiency = cachePrecision(shape) === 'fp8' ? fitted.fp8CacheReadEfficiency : fitted.cacheReadEfficiency;
  // A layer has one all-reduce after attention and one after its feed-forward block.
  const allReduces = 2 * layers;
  const linkRatio = (shape.gpu.linkGbPerSecond ?? H100_LINK_GB_PER_SECOND) / H100_LINK_GB_PER_SECOND;
  const sendTokenMs = (gbPerSecond: number) => (allReduces * hiddenSize * BYTES.bf16) / (gbPerSecond * linkRatio * 1e6);
  return {
    perStepMs:
      layers * fitted.layerOverheadMs +
      memory.perStepMs / fitted.weightReadEfficiency +
      allReduces * Math.log2(gpus) * fitted.allReduceLatencyMs,
    // What a decoded token costs beyond a prompt's token. It may be below 0, but its sum with `perTokenMs` is not.
    perRequestMs:
      fitted.requestOverheadMs +
      (gpus - 1) * sendTokenMs(fitted.peerReadGbPerSecond) -
      (1 - fitted.decodeMatrixShare) * matrixMs,
    perTokenMs: matrixMs + ((2 * (gpus - 1)) / gpus) * sendTokenMs(fitted.allReduceGbPerSecond),
    perContextTokenMs: memory.perContextTokenMs / cacheEfficiency,
    perAttentionPairMs: tensor.perAttentionPairMs / fitted.attentionEfficiency,
  };
}

export function peakTensorCost(shape: PodShape): StepCost {
  const { gpu, model } = shape;
  const flopsPerMs = (tflops: number) => tflops * 1e9 * gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  const matrixTflops = shape.precision === 'fp8' ? (gpu.fp8Tflops ?? gpu.bf16Tflops) : gpu.bf16Tflops;
  // A multiplication and an addition for each weight; in attention, both for a key and again for a value.
  const pairMs = (4 * model.hiddenSize * model.layers) / flopsPerMs(gpu.bf16Tflops);
  return {
    perStepMs: 0,
    perRequestMs: 0,
    perTokenMs: (2 * model.parameters) / flopsPerMs(matrixTflops),
    perContextTokenMs: pairMs,
    perAttentionPairMs: pairMs,
  };
}

export function peakMemoryCost(shape: PodShape): StepCost {
  const bytesPerMs = shape.gpu.bandwidthGbPerSecond * 1e6 * gpusPerEngine(shape) * (shape.gpuShare ?? 1);
  return {
    perStepMs: weightBytes(shape) / bytesPerMs,
    perRequestMs: 0,
    perTokenMs: 0,
    perContextTokenMs: kvBytesPerToken(shape) / bytesPerMs,
    perAttentionPairMs: 0,
  };
}
