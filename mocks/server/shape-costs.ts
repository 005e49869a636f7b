import type { Coefficients } from './coefficients.ts';
import { H100_LINK_GB_PER_SECOND } from './gpus.ts';
import type { Precision } from './models.ts';
import { countLayers } from './models.ts';
import { BYTES, gpusPerEngine, layerDemandOf, type PodShape, settingOf, weightsOf } from './pod-shape.ts';
import { NO_COST } from './step-cost.ts';

/** Of peak arithmetic. Published kernels reach about this, and the measured prompts are too short to settle it. */
const ATTENTION_EFFICIENCY = 0.75;

/** A step's work at the peak rates of an engine's GPUs together. */
function workAtPeak(shape: PodShape) {
  const { gpu, model, precision } = shape;
  const gpus = gpusPerEngine(shape) * (shape.isTimeSliced ? 1 : (shape.gpuShare ?? 1));
  const tflops = { bf16: gpu.bf16Tflops, fp8: gpu.fp8Tflops, fp4: gpu.fp4Tflops };
  const arithmeticFor = (stored: Precision) => (tflops[stored] === undefined ? 'bf16' : stored);
  const readMs = (bytes: number) => bytes / (gpu.bandwidthGbPerSecond * 1e6 * gpus);
  // A multiplication and an addition for each.
  const multiplyMs = (values: number, stored: Precision) =>
    (2 * values) / ((tflops[stored] ?? gpu.bf16Tflops) * 1e9 * gpus);
  const { dense, densePrecision, experts, output } = weightsOf(shape);
  const { tokenBytes, pairProducts, stateBytes, tokenProducts } = layerDemandOf(shape);
  const usedPart = model.experts ? model.experts.perToken / model.experts.count : 0;
  // FP4 experts are multiplied with FP8 activations.
  const expertArithmetic = arithmeticFor(precision) === 'fp4' ? 'fp8' : arithmeticFor(precision);
  return {
    dense: {
      arithmetic: arithmeticFor(densePrecision),
      readMs: readMs(dense * BYTES[densePrecision]),
      perTokenMs: multiplyMs(dense, densePrecision) + multiplyMs(tokenProducts, 'bf16'),
    },
    experts: {
      arithmetic: expertArithmetic,
      readMs: readMs(experts * BYTES[precision]),
      perTokenMs: multiplyMs(experts * usedPart, expertArithmetic),
      usedPart,
    },
    outputReadMs: readMs(output * BYTES.bf16),
    cacheReadMs: readMs(tokenBytes),
    // A request's state is read, and written back.
    stateMs: readMs(2 * stateBytes),
    pairMs: multiplyMs(pairProducts, settingOf(shape, 'kvCachePrecision')),
  } as const;
}

export function costsOf(shape: PodShape, fitted: Coefficients) {
  const { model, gpu, precision } = shape;
  const peak = workAtPeak(shape);
  const gpus = gpusPerEngine(shape);
  const isBlackwell = gpu.fp4Tflops !== undefined;
  const unpacks = precision === 'fp4' && !isBlackwell;
  // The FP8 checkpoints that are published of such models have them.
  const usuallyHasBlockScales = countLayers(model, 'latent', 'sparse', 'compressed', 'linear') > 0;
  const hasBlockScales = precision === 'fp8' && (model.hasBlockScales ?? usuallyHasBlockScales);
  const generation = isBlackwell ? fitted.blackwellFactor : 1;
  const matrixEfficiency = (arithmetic: Precision) =>
    generation *
    fitted[`${arithmetic}MatrixEfficiency`] *
    (hasBlockScales && arithmetic === 'fp8' ? fitted.blockScaleFactor : 1);
  const readEfficiency = (isPacked: boolean) => fitted.weightReadEfficiency * (isPacked ? fitted.fp4ReadFactor : 1);
  const isCacheSlow = settingOf(shape, 'kvCachePrecision') === 'fp8' && !isBlackwell;

  const latentPart = countLayers(model, 'latent', 'sparse', 'compressed') / model.layers;
  const layerMs = fitted.layerMs + latentPart * fitted.latentLayerMs + (hasBlockScales ? fitted.blockScaleLayerMs : 0);
  const sparseLayers = countLayers(model, 'sparse', 'compressed');
  const lateLayers = shape.engine === 'sglang' ? countLayers(model, 'linear', 'mamba') : 0;
  const expertLayers = model.experts?.layers ?? 0;
  // A layer has one all-reduce after attention and one after its feed-forward block.
  const allReduces = 2 * model.layers;
  const sendTokenMs = (gbPerSecond: number) => (allReduces * model.hiddenSize * BYTES.bf16) / (gbPerSecond * 1e6);
  // The measurements show no gain from a link faster than an H100's.
  const linkPart = Math.min(1, (gpu.linkGbPerSecond ?? Infinity) / H100_LINK_GB_PER_SECOND);
  const expertEfficiency =
    matrixEfficiency(peak.experts.arithmetic) * fitted.expertFactor * fitted.expertSplitFactor ** Math.log2(gpus);

  return {
    stepCost: {
      perStepMs:
        model.layers * layerMs +
        sparseLayers * fitted.sparseLayerMs +
        (unpacks ? expertLayers * fitted.unpackingLayerMs : 0) +
        peak.outputReadMs / fitted.weightReadEfficiency +
        (allReduces * Math.log2(gpus) * fitted.allReduceLatencyMs) / linkPart,
      perRequestMs:
        fitted.requestMs +
        peak.stateMs / fitted.cacheReadEfficiency +
        (gpus - 1) * sendTokenMs(fitted.peerReadGbPerSecond),
      perTokenMs:
        ((2 * (gpus - 1)) / gpus) * sendTokenMs(fitted.allReduceGbPerSecond * linkPart) +
        sparseLayers * fitted.sparseTokenMs,
      perContextTokenMs: peak.cacheReadMs / (isCacheSlow ? fitted.fp8CacheReadEfficiency : fitted.cacheReadEfficiency),
      perAttentionPairMs: peak.pairMs / (ATTENTION_EFFICIENCY * generation),
    },
    batchCost: {
      readMs: peak.dense.readMs / readEfficiency(weightsOf(shape).densePrecision === 'fp4'),
      perTokenMs: peak.dense.perTokenMs / matrixEfficiency(peak.dense.arithmetic),
      minPromptStepMs: model.layers * fitted.promptLayerMs + sparseLayers * fitted.sparsePromptLayerMs,
      experts: model.experts && {
        readMs: peak.experts.readMs / readEfficiency(unpacks) + expertLayers * model.experts.count * fitted.expertMs,
        perTokenMs: peak.experts.perTokenMs / expertEfficiency,
        peakReadMs: peak.experts.readMs,
        usedPart: peak.experts.usedPart,
        evenness: fitted.expertEvenness,
      },
    },
    tensorCost: {
      ...NO_COST,
      perTokenMs: peak.dense.perTokenMs + peak.experts.perTokenMs,
      perContextTokenMs: peak.pairMs,
      perAttentionPairMs: peak.pairMs,
    },
    memoryCost: {
      ...NO_COST,
      perStepMs: peak.dense.readMs + peak.outputReadMs,
      perRequestMs: peak.stateMs,
      perContextTokenMs: peak.cacheReadMs,
    },
    intake: { baseMs: fitted.intakeMs + lateLayers * fitted.stateIntakeMs, perTokenMs: fitted.intakeTokenMs },
  };
}
