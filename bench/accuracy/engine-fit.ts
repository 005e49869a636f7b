import { fitParameters, softened } from '../../harness/tools/calibrate/fit.ts';
import type { EngineCoefficients, EngineKind } from '../../mocks/server/engine-traits.ts';
import type { MeasuredRow } from './measurement.ts';
import { type PredictedRow, predict } from './prediction.ts';

/** Round guesses. Starting from the shipped coefficients would let a left-out configuration into its own fit. */
const START = {
  layerOverheadMs: 0.04,
  requestOverheadMs: 0.015,
  weightReadEfficiency: 0.85,
  cacheReadEfficiency: 0.85,
  fp8CacheReadEfficiency: 0.7,
  fp8MatrixEfficiency: 0.65,
  decodeMatrixShare: 0.5,
  attentionEfficiency: 0.6,
  allReduceLatencyMs: 0.003,
  allReduceGbPerSecond: 300,
  peerReadGbPerSecond: 600,
};
const SIXTEEN_BIT_START = { bf16MatrixEfficiency: 0.75, cacheReadEfficiency: START.cacheReadEfficiency };
const MAX = Object.fromEntries(
  Object.keys({ ...START, ...SIXTEEN_BIT_START })
    .filter((name) => /Efficiency|Share/.test(name))
    .map((name) => [name, 0.95]),
);
const OPTIONS = { max: MAX, pull: 0.1, maxIterations: 6 };
/** Errors beyond this count by their size, not by its square. */
const ERROR_SCALE = 0.03;
const TTFT_WEIGHT = 0.5;
/** On more GPUs the 8B runs wait for the host, and get no faster. */
const MAX_8B_GPUS = 2;

const residual = (prediction: PredictedRow, figure: 'gapMs' | 'ttftMs') =>
  softened(Math.log(prediction[figure] / prediction.measured[figure]), ERROR_SCALE);

/** The 70B runs are all in FP8, and settle all but the 16-bit coefficients. */
function fitLargeModel(engine: EngineKind, measurements: readonly MeasuredRow[]): EngineCoefficients {
  const rows = measurements.filter((row) => row.shape.engine === engine && row.size === '70B');
  const residualsOf = (values: typeof START) =>
    rows
      .map((row) => predict(row, { ...SIXTEEN_BIT_START, ...values }))
      .flatMap((prediction) => [residual(prediction, 'gapMs'), TTFT_WEIGHT * residual(prediction, 'ttftMs')]);
  return { ...SIXTEEN_BIT_START, ...fitParameters(START, residualsOf, OPTIONS) };
}

/** Only TensorRT-LLM was measured in bf16. The first-token times of those runs are erratic, so gaps alone count. */
function fitSixteenBit(tensorrt: EngineCoefficients, measurements: readonly MeasuredRow[]): EngineCoefficients {
  const rows = measurements.filter(({ shape }) => shape.precision === 'bf16' && shape.gpusPerPod <= MAX_8B_GPUS);
  const residualsOf = (values: typeof SIXTEEN_BIT_START) =>
    rows.map((row) => residual(predict(row, { ...tensorrt, ...values }), 'gapMs'));
  return { ...tensorrt, ...fitParameters(SIXTEEN_BIT_START, residualsOf, OPTIONS) };
}

/** What mocks/server/engine-traits.ts holds. */
export function fitAll(measurements: readonly MeasuredRow[]): Record<EngineKind, EngineCoefficients> {
  const tensorrt = fitSixteenBit(fitLargeModel('tensorrt-llm', measurements), measurements);
  const vllm = { ...fitLargeModel('vllm', measurements), bf16MatrixEfficiency: tensorrt.bf16MatrixEfficiency };
  return { vllm, 'tensorrt-llm': tensorrt };
}

/** Predicts each configuration by coefficients fitted without it. */
export function predictLeftOut(measurements: readonly MeasuredRow[]): PredictedRow[] {
  const large = { vllm: fitLargeModel('vllm', measurements), tensorrt: fitLargeModel('tensorrt-llm', measurements) };
  const fitWithout = ({ configuration, size, shape }: MeasuredRow) => {
    const others = measurements.filter((row) => row.configuration !== configuration);
    if (size === '70B') return fitLargeModel(shape.engine, others);
    return shape.engine === 'vllm' ? large.vllm : fitSixteenBit(large.tensorrt, others);
  };
  const fits = new Map<string, EngineCoefficients>();
  return measurements.map((row) => {
    if (!fits.has(row.configuration)) fits.set(row.configuration, fitWithout(row));
    return predict(row, fits.get(row.configuration));
  });
}
