import { expect, test } from 'vitest';
import { tuningReport } from '../../../reports/tune/terminal.ts';
import { tuneMadeUp } from '../../../testing/tune/made-up.ts';
import { worstWindowsOf } from './worst-window.ts';

const slice = (requests, good = requests, rejected = 0) => ({ requests, good, rejected, crowdedOut: requests - good });
const CALM = slice(100);
const worstOf = (slices, windowMs = 20_000) =>
  worstWindowsOf(slices, { fromMs: 60_000, untilMs: 55_000 + slices.length * 10_000 }, windowMs);

test.each([0, 1, 2, 3])('finds a spike whole after %i calm slices', (before) => {
  const { goodputPercent } = worstOf([...Array(before).fill(CALM), slice(100, 30), slice(100, 40), CALM]);
  const fromSeconds = 60 + 10 * before;
  expect(goodputPercent).toEqual({ fromSeconds, untilSeconds: fromSeconds + 20, requests: 200, good: 70, rejected: 0 });
});

test('a run that is shorter than the window is one window', () => {
  expect(worstOf([slice(100, 0), CALM], 300_000).goodputPercent).toMatchObject({ untilSeconds: 75, good: 100 });
});

test('each figure has its own worst window, among those with enough requests', () => {
  const worst = worstOf([slice(49, 0), slice(100, 5, 90), slice(100, 60), slice(200, 5, 150)], 10_000);
  expect(worst).toMatchObject({ goodputPercent: { fromSeconds: 90 }, rejectedPercent: { fromSeconds: 70 } });
  expect(worstOf([slice(100, 0, 90), slice(100, 60)], 10_000).attainmentPercent.fromSeconds).toBe(70);
  expect(worstOf([slice(20, 0), slice(20, 0), slice(20, 0)])).toEqual({});
});

const SPIKES = { off: slice(100, 70), high: slice(100, 60, 40) };
const spiked = ({ preset }) => {
  const { good, rejected } = SPIKES[preset];
  return { requests: 1000, good: 900 + good, rejected, slices: [slice(900), SPIKES[preset]] };
};
const tuneSpike = (objective) => tuneMadeUp(spiked, { space: { presets: ['off', 'high'] }, objective });

test('the best over the whole run loses if it misses in a window, and the report gives both', async () => {
  const result = await tuneSpike({ attainmentPercent: 90 });
  expect(result.candidates.map(({ scenarios }) => scenarios[0].misses)).toEqual([['window-attainment'], []]);
  expect(result.recommendation.candidate).toBe('high-10s');
  expect(result.recommendation.text).toContain(
    'In its worst window, from 10s to 20s, high-10s serves 60.0% and rejects 40.0%.',
  );
  expect(tuningReport(result, false)).toMatch(/high-10s +96.0 ±0.0 +4.0 ±0.0 +10s +60.0% +40.0%/);
});

test('the limit on rejections holds in a window too', async () => {
  const { candidates, recommendation } = await tuneSpike({ attainmentPercent: 90, rejectedPercent: 5 });
  expect(candidates[1].scenarios[0].misses).toEqual(['window-rejected']);
  expect(recommendation.verdict).toBe('none-meets-objective');
});

test('pods that turn a spike away are too few, though they meet the objective', async () => {
  const invent = (run) => (run.set.includes('pods=2') ? {} : spiked(run));
  const options = { space: { presets: ['high'] }, objective: { attainmentPercent: 90 }, pods: [1, 2] };
  const { candidates, sizing } = await tuneMadeUp(invent, options);
  expect([candidates[0].meetsObjective, sizing.podsNeeded]).toEqual([true, 2]);
});

test('the terminal report fits 120 columns', async () => {
  const lines = tuningReport(await tuneSpike({ attainmentPercent: 90 }), false).split('\n');
  expect(lines.filter((line) => line.length > 120 && !line.includes('kubectl'))).toEqual([]);
});

test('says so when no window can be judged', async () => {
  const { notes, candidates } = await tuneMadeUp(() => ({ slices: [slice(10, 0)] }));
  expect(notes.join()).toContain('no window has 50 requests');
  expect(candidates[0]).toMatchObject({ meetsObjective: true, worstWindow: null });
});
