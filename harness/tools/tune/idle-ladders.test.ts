import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { SOURCE } from '../../../testing/tune/small-sweep.ts';
import { PRESETS, reductionAssignments } from './candidates.ts';
import { measure } from './measurement.ts';
import { Sweep, SweepInputs } from './sweep.ts';

const LIMITS = { ttftMs: 20_000, itlMs: 1000 };
const progress = { say() {}, begin() {}, advance() {} };

/** Each preset's measurement from a sweep and from a run of its own, and how many runs the sweep made. */
async function sweepOf(source, { seed = 1, lastSet = [] } = {}) {
  const file = join(folderWith({ 'a.yaml': source }), 'a.yaml');
  const inputs = new SweepInputs({ scenarios: [{ file }], overrides: { set: [], vars: {} } });
  const sets = [...PRESETS.map(reductionAssignments), [...reductionAssignments('high'), ...lastSet]];
  const trials = sets.map((set) => ({ scenario: 0, set, seed, limits: LIMITS }));
  const alone = [];
  for (const trial of trials) alone.push(await measure(inputs.trialAt(trial)));
  const started = vi.spyOn(inputs, 'trialAt');
  const sweep = new Sweep({ inputs, workerCount: 1, progress, signal: new AbortController().signal, given: [] });
  const swept = await sweep.runTrials(trials, { name: 'sweep', laterTrials: 0 }).finally(() => sweep.close());
  expect(swept).toEqual(alone);
  return { runs: started.mock.calls.length, rose: PRESETS.filter((_, at) => alone[at].peakReductionPercent > 0) };
}

const CALM = SOURCE.replace('rate: 12', 'rate: 1');

test('one run serves for every preset and recovery where no ladder would rise', async () => {
  expect(await sweepOf(CALM, { lastSet: ['assumptions.recoveryEvaluations=1'] })).toEqual({ runs: 1, rose: [] });
});

test('but not for another trigger', async () => {
  expect(await sweepOf(CALM, { lastSet: ['assumptions.saturatedQueue=2'] })).toEqual({ runs: 2, rose: [] });
});

test('a preset that would rise has its own run, though slower ones miss the burst', async () => {
  const burst = '  - { route: chat, from: 32s, until: 37s, rate: 14, promptTokens: 2000, outputTokens: 100 }\n';
  const { runs, rose } = await sweepOf(CALM.replace('objective:', `${burst}objective:`));
  expect(rose).toContain('high');
  expect(rose.length).toBeLessThan(3);
  expect(runs).toBe(1 + rose.length);
});

test('under overload, each has its own', async () => {
  expect(await sweepOf(SOURCE)).toEqual({ runs: 4, rose: ['low', 'medium', 'high'] });
});
