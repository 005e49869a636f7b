import { parseArgs } from 'node:util';
import { replayClosedLoop } from '../harness/tools/calibrate/closed-loop.ts';
import { GPUS, MODELS } from '../mocks/server/hardware.ts';
import { deriveProfile } from '../mocks/server/profile.ts';
import { sharedPath } from '../testing/shared.ts';
import { fitAll, predictLeftOut } from './accuracy/engine-fit.ts';
import { type MeasuredRow, readMeasurements } from './accuracy/measurement.ts';
import { errorsOf, plateausOf, predict, TARGETS } from './accuracy/prediction.ts';

/** Token gap by concurrency, of Llama 3 8B on an older NIM. From wbing520/ai-performance-engineering; never fitted. */
const GAPS_MS = { 1: 12.2, 10: 13.6, 25: 15.7, 50: 18.2, 100: 27.7, 200: 48.2 };

function a100Gaps() {
  const hardware = { gpu: GPUS.a100, model: MODELS['llama-3.1-8b'], gpusPerPod: 1 };
  const profile = deriveProfile({ ...hardware, engine: 'tensorrt-llm', precision: 'bf16' });
  return Object.entries(GAPS_MS).map(([clients, measuredMs]) => {
    const run = { concurrency: Number(clients), promptTokens: 200, outputTokens: 1000 };
    return { clients, measuredMs, simulatedMs: replayClosedLoop(profile, run).gapMs };
  });
}

const { values } = parseArgs({ options: { fit: { type: 'boolean', default: false } } });
const measurements = readMeasurements(sharedPath('data/latency/measured.csv'));

const percent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

function printTable(header: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const lines = [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`${lines.join('\n')}\n`);
}

function report(): void {
  console.error('Fitting once for each configuration left out...');
  const leftOut = predictLeftOut(measurements);
  const shipped = measurements.map((row) => predict(row));
  const errorRows = (groupOf: (row: MeasuredRow) => string) =>
    [...new Set(measurements.map(groupOf))].sort().map((group) => {
      const sets = [leftOut, shipped].map((set) => set.filter(({ measured }) => groupOf(measured) === group));
      const errors = sets.map(errorsOf).flatMap((error) => [error.meanGapError, error.medianTtftError]);
      return [group, measurements.filter((row) => groupOf(row) === group).length, ...errors.map(percent)];
    });
  const header = ['Runs', 'Gap, left out', 'First token, left out', 'Gap, as shipped', 'First token, as shipped'];
  console.log('Mean error of the token gap, and median error of the time to first token.\n');
  printTable(
    ['Model and engine', ...header],
    [...errorRows((row) => row.size), ...errorRows((row) => `${row.size}, ${row.shape.engine}`)].sort(),
  );
  printTable(
    ['Configuration', ...header],
    errorRows((row) => row.configuration),
  );

  const plateaus = plateausOf(leftOut);
  console.log('Out of KV cache, left out: simulated (measured). The gain is over half as many clients.\n');
  printTable(
    ['Configuration', 'Tokens in/out', 'Clients', 'First token, s', 'Tokens a second', 'Gain', 'Levels off'],
    plateaus.map(({ prediction: { measured: row, ttftMs }, ...plateau }) => [
      row.configuration,
      `${row.promptTokens}/${row.outputTokens}`,
      row.concurrency,
      `${(ttftMs / 1000).toFixed(0)} (${(row.ttftMs / 1000).toFixed(0)})`,
      `${plateau.simulated.toFixed(0)} (${plateau.measured.toFixed(0)})`,
      `${plateau.simulatedGain.toFixed(2)} (${plateau.measuredGain.toFixed(2)})`,
      plateau.levelsOff ? 'as measured' : 'NOT as measured',
    ]),
  );
  printTable(
    ['Clients of 8B on an A100', 'Gap, ms', 'Measured', 'Error'],
    a100Gaps().map((run) => [
      run.clients,
      run.simulatedMs.toFixed(1),
      run.measuredMs,
      percent(run.simulatedMs / run.measuredMs - 1),
    ]),
  );

  const { meanGapError, medianTtftError } = errorsOf(leftOut.filter(({ measured }) => measured.size === '70B'));
  const verdicts = [
    [`70B token gap within ${percent(TARGETS.meanGapError)}`, meanGapError <= TARGETS.meanGapError],
    [`70B first token within ${percent(TARGETS.medianTtftError)}`, medianTtftError <= TARGETS.medianTtftError],
    ['throughput levels off as measured', plateaus.every(({ levelsOff }) => levelsOff)],
  ] as const;
  for (const [target, met] of verdicts) console.log(`${met ? 'Met' : 'MISSED'}: ${target}`);
  process.exitCode = verdicts.every(([, met]) => met) ? 0 : 1;
}

const rounded = (_: string, value: unknown) => (typeof value === 'number' ? Number(value.toPrecision(3)) : value);
if (values.fit) console.log(JSON.stringify(fitAll(measurements), rounded, 2));
else report();
