import { replayClosedLoop } from '../../harness/tools/calibrate/closed-loop.ts';
import type { EngineCoefficients } from '../../mocks/server/engine-traits.ts';
import { deriveProfile } from '../../mocks/server/profile.ts';
import { mean, sum } from '../../platform/numbers.ts';
import type { MeasuredRow } from './measurement.ts';

/** For the 70B model. */
export const TARGETS = { meanGapError: 0.05, medianTtftError: 0.15 } as const;
/** A request that waits this long for its first token is waiting for KV cache. */
const OUT_OF_CACHE_TTFT_MS = 10_000;
/** How far the gain in throughput from doubling the clients may be from the measured gain. */
const GAIN_TOLERANCE = 0.1;

interface Latency {
  readonly ttftMs: number;
  readonly gapMs: number;
}

export interface PredictedRow extends Latency {
  readonly measured: MeasuredRow;
}

/** Without `coefficients`, by those that ship. */
export function predict(measured: MeasuredRow, coefficients?: EngineCoefficients): PredictedRow {
  const { ttftMs, gapMs } = replayClosedLoop(deriveProfile(measured.shape, coefficients), measured);
  return { measured, ttftMs, gapMs };
}

export function errorsOf(predictions: readonly PredictedRow[]) {
  const errors = (figure: keyof Latency) =>
    predictions.map((prediction) => Math.abs(prediction[figure] / prediction.measured[figure] - 1));
  const ttft = errors('ttftMs').sort((a, b) => a - b);
  const middle = ttft.slice((ttft.length - 1) >> 1, (ttft.length >> 1) + 1);
  return { meanGapError: sum(errors('gapMs')) / predictions.length, medianTtftError: mean(middle) };
}

/** For each run that is out of KV cache: its throughput, and the gain over the run with half the clients. */
export function plateausOf(predictions: readonly PredictedRow[]) {
  const sweepOf = (row: MeasuredRow) => [row.configuration, row.promptTokens, row.outputTokens].join();
  return predictions
    .filter(({ measured }) => measured.ttftMs > OUT_OF_CACHE_TTFT_MS)
    .map((full) => {
      const row = full.measured;
      const half = predictions.find(
        ({ measured }) => sweepOf(measured) === sweepOf(row) && 2 * measured.concurrency === row.concurrency,
      );
      if (half === undefined) throw new Error(`${row.configuration} has no run with ${row.concurrency / 2} clients`);
      const [measured, simulated] = [tokensPerSecond(row, row), tokensPerSecond(row, full)];
      const measuredGain = measured / tokensPerSecond(half.measured, half.measured);
      const simulatedGain = simulated / tokensPerSecond(half.measured, half);
      const levelsOff = Math.abs(simulatedGain / measuredGain - 1) <= GAIN_TOLERANCE;
      return { prediction: full, measured, simulated, measuredGain, simulatedGain, levelsOff };
    });
}

/** By Little's law, since the measurements give no throughput. */
function tokensPerSecond({ concurrency, outputTokens }: MeasuredRow, { ttftMs, gapMs }: Latency): number {
  return (1000 * concurrency * outputTokens) / (ttftMs + gapMs * (outputTokens - 1));
}
