import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { tuningCsv } from '../../reports/tuning-csv.ts';
import { tuningReport } from '../../reports/tuning-terminal.ts';
import { tuneMadeUp } from './testing/made-up.ts';

const GOOD = { off: 55, low: 60, medium: 70, high: 69, custom: 80 };
/** Luck moves all candidates alike, and by far more than separates the best two. */
const mediumWins = ({ preset, seed }) => ({ good: GOOD[preset] + (seed % 5) * 4 });
const wordsOf = ({ recommendation }) => recommendation.text.join(' ');

describe('the verdict', () => {
  test('is clear when paired seeds show a lead that the separate intervals hide', async () => {
    const result = await tuneMadeUp(mediumWins);
    const [, , medium, high] = result.candidates;
    expect(high.figures.goodputPercent.high).toBeGreaterThan(medium.figures.goodputPercent.mean);
    expect(high.difference.goodputPercent).toEqual({ mean: -1, low: -1, high: -1 });
    expect(result.recommendation).toMatchObject({ verdict: 'clear', candidate: 'medium-10s', robust: true });
    expect(wordsOf(result)).toContain("not from F5's");
  });

  test.each([
    ['may be chance', (seed) => (seed % 2 ? 75 : 64)],
    ['is too small to matter', () => 69.9],
  ])('names no clear winner when the lead %s', async (_, high) => {
    const result = await tuneMadeUp(({ preset, seed }) => ({ good: preset === 'high' ? high(seed) : GOOD[preset] }));
    expect(result.recommendation).toMatchObject({ verdict: 'no-clear-winner', tiedWith: ['high-10s'] });
    expect(wordsOf(result)).toContain('no clear winner');
  });

  test('gives an exact tie to the gentlest', async () => {
    const { recommendation } = await tuneMadeUp(() => ({ good: 70 }));
    expect(recommendation).toMatchObject({ verdict: 'no-clear-winner', candidate: 'off-10s' });
  });

  test('is never clear from one seed, even with no rival', async () => {
    const result = await tuneMadeUp(mediumWins, { seeds: 1, space: { presets: ['medium'] } });
    expect(result.recommendation.verdict).toBe('no-clear-winner');
    expect(result.notes.join()).toContain('one seed');
  });

  test('is not-needed when nothing overloads, and no more is run', async () => {
    const result = await tuneMadeUp(() => ({ wasOverloaded: false, peakReductionPercent: 0 }));
    expect(result.recommendation).toMatchObject({ verdict: 'not-needed', candidate: null, patch: null, commands: [] });
    expect(result.stages).toHaveLength(1);
  });

  test('is not not-needed when the analyzer is blind to an overload', async () => {
    const result = await tuneMadeUp(() => ({ good: 60, peakReductionPercent: 0 }));
    expect(result.recommendation.verdict).toBe('no-clear-winner');
    expect(result.notes.join()).toContain('the ladder never rose');
  });

  test('is not not-needed when throttling helps with a mild overload', async () => {
    const { recommendation } = await tuneMadeUp((run) => ({ ...mediumWins(run), wasOverloaded: false }));
    expect(recommendation.verdict).toBe('clear');
  });

  test.each([
    ['nothing is good', { good: 0, wasOverloaded: false }, { attainmentPercent: 0 }, 'keeps 0.0%'],
    ['too few are good', { good: 80 }, { attainmentPercent: 90 }, 'where 90% is needed'],
    ['too many are rejected', { good: 80, rejected: 20 }, { rejectedPercent: 5 }, 'rejects 20.0%'],
  ])('is none-meets-objective when %s', async (_, run, objective, words) => {
    const result = await tuneMadeUp(() => run, { objective });
    expect(result.recommendation).toMatchObject({ verdict: 'none-meets-objective', candidate: null, patch: null });
    expect(wordsOf(result)).toContain(words);
  });

  test('passes over the best goodput when it breaks a limit in one scenario', async () => {
    const invent = (run) => ({ ...mediumWins(run), rejected: run.preset === 'medium' && run.scenario === 1 ? 8 : 0 });
    const result = await tuneMadeUp(invent, { objective: { rejectedPercent: 5 }, names: ['a', 'b'] });
    expect(result.candidates[2].scenarios.map(({ meetsObjective }) => meetsObjective)).toEqual([true, false]);
    expect(result.recommendation).toMatchObject({ verdict: 'clear', candidate: 'high-10s' });
    expect(result.recommendation.commands).toHaveLength(1);
  });
});

describe('the later stages', () => {
  test.each([
    ['trigger', 'saturatedQueue=25'],
    ['base', 'in-flight'],
    ['recovery', 'recoveryEvaluations=1'],
  ])('find that another %s changes the answer', async (topic, mark) => {
    const result = await tuneMadeUp((run) => (run.set.includes(mark) && run.preset === 'low' ? {} : mediumWins(run)));
    expect(result.recommendation).toMatchObject({ verdict: 'clear', candidate: 'medium-10s', robust: false });
    expect(result.otherAssumptions.filter(({ holds }) => !holds)).toMatchObject([{ topic, best: 'low-10s' }]);
  });

  test.each([
    ['vanishes', 69, 'medium-10s'],
    ['is reversed', 62, null],
    ['gives way to a miss of the objective', 10, null],
  ])('withdraw a winner whose lead %s on fresh seeds', async (_, good, candidate) => {
    const result = await tuneMadeUp(({ preset, isFresh }) => ({
      good: isFresh && preset === 'medium' ? good : GOOD[preset],
    }));
    expect(result.recommendation).toMatchObject({ verdict: 'no-clear-winner', candidate });
    expect(result.confirmation.holds).toBe(false);
  });

  test('keep the widest default sweep under 300 runs, with none twice and the last on unseen seeds', async () => {
    const { stages, runs } = await tuneMadeUp(mediumWins, { space: { schedules: ['10s', '30s', '1m', 'own'] } });
    const trials = stages.flatMap((stage) => stage.trials);
    expect([runs, new Set(trials.map((trial) => JSON.stringify(trial))).size]).toEqual([290, 290]);
    expect(stages.map(({ laterTrials }) => laterTrials)).toEqual([130, 40, 0]);
    expect(Math.min(...stages[2].trials.map(({ seed }) => seed))).toBe(11);
  });
});

test('the Pareto front keeps a candidate that trades goodput for fewer rejections', async () => {
  const rejected = { off: 0, low: 12, medium: 10, high: 5 };
  const { candidates } = await tuneMadeUp((run) => ({ ...mediumWins(run), rejected: rejected[run.preset] }));
  expect(candidates.map(({ onParetoFront }) => onParetoFront)).toEqual([true, false, true, true]);
});

test("what F5's product lacks is shown apart, and is never recommended", async () => {
  const result = await tuneMadeUp(mediumWins, { space: { ladders: [{ steps: [15, 30], periods: 2 }] } });
  expect(result.candidates.at(-1)).toMatchObject({ id: 'ladder-15-30x2-10s', availableInF5: false });
  expect(result.candidates[2].onParetoFront).toBe(true);
  expect(result.recommendation).toMatchObject({ verdict: 'clear', candidate: 'medium-10s' });
  expect(tuningReport(result, false)).toMatch(/Not available in F5's product:\n\* ladder-15-30x2-10s +88.0 ±/);
});

test("a scenario's name stays text in a spreadsheet and on a terminal", async () => {
  const result = await tuneMadeUp(mediumWins, { names: ['=SUM(1,"2")', '\u001b[2J'] });
  const rows = parse(tuningCsv(result), { columns: true });
  expect(rows.slice(0, 3).map(({ scenario }) => scenario)).toEqual(['', `'=SUM(1,"2")`, '\\u001b[2J']);
  expect(rows[6]).toMatchObject({ id: 'medium-10s', recommended: 'true', goodputPercent: '78' });
  expect(tuningReport(result, false)).not.toContain('\u001b');
});
