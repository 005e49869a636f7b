import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { sum } from '../../../platform/numbers.ts';
import { sharedPath } from '../../../testing/shared.ts';
import { readTrace } from '../../../testing/traces/read-trace.ts';
import { startArrivals } from '../../behaviour/load/arrivals.ts';
import { measure, trialOf } from '../../tools/tune/measurement.ts';
import { loadScenario } from '../scenario/load-scenario.ts';

const EXAMPLE = packagePath('examples/tuning/azure-like.yaml');
const TRACE = sharedPath('data/traces/azure2023_conv.csv');
const SEEDS = [1, 2, 3, 4, 5];
/** The spread of a log-normal sample settles slowly. */
const RUNS_DRAWN = 80;
/** The example goes through the trace's phases in half the time, at their own rates. */
const HASTE = 2;

const mean = (values) => sum(values) / values.length;

function momentsOf(values) {
  const middle = mean(values);
  return [middle, Math.sqrt(mean(values.map((value) => (value - middle) ** 2)))];
}

const statisticsOf = (rows, spans) => [
  rows.length / spans,
  ...momentsOf(rows.map(([, promptTokens]) => promptTokens)),
  ...momentsOf(rows.map(([, , outputTokens]) => outputTokens)),
];

test('each phase of azure-like has the real rate, and the mean and spread of both lengths, within 5%', () => {
  const { rows } = readTrace(TRACE);
  const { load } = loadScenario(EXAMPLE);
  expect(sum(load.map(({ fromMs, untilMs }) => untilMs - fromMs))).toBe((58 * 60_000) / HASTE);
  for (const [index, phase] of load.entries()) {
    const drawn = [];
    for (let seed = 1; seed <= RUNS_DRAWN; seed++) {
      for (const next = startArrivals(phase, seed, index); next.atMs < Infinity; next.advance()) {
        drawn.push([next.atMs, next.promptTokens, next.outputTokens]);
      }
    }
    const real = statisticsOf(
      rows.filter(([atMs]) => atMs >= HASTE * phase.fromMs && atMs < HASTE * phase.untilMs),
      HASTE,
    );
    const ratios = statisticsOf(drawn, RUNS_DRAWN).map((value, which) => value / real[which]);
    expect(ratios).toEqual(real.map(() => expect.closeTo(1, 1)));
  }
});

// With reduction off a chance queue lasts for minutes, so one hour says less about the next.
test.each([
  ['{enabled: false}', 10],
  ['{enabled: true, aggressiveness: low}', 4],
  ['{enabled: true, aggressiveness: high}', 4],
])('with reduction %s, azure-like has the goodput of the real trace, within %d points', async (reduction, points) => {
  const set = ['analyzer.schedule=10s', `analyzer.script.dynamicCapacityReduction=${reduction}`];
  const goodputOf = async (seed, load = []) => {
    const trial = { scenario: 0, set, seed, limits: { ttftMs: 2000, itlMs: 80 } };
    const { good, requests } = await measure(trialOf(EXAMPLE, { set: load }, trial));
    return (100 * good) / requests;
  };
  const real = await goodputOf(1, ['duration=58m', `load=[{route: chat, trace: ${JSON.stringify(TRACE)}}]`]);
  const synthetic = mean(await Promise.all(SEEDS.map((seed) => goodputOf(seed))));
  expect(Math.abs(synthetic - real)).toBeLessThan(points);
});
