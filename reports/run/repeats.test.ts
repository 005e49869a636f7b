import { expect, test } from 'vitest';
import { scenarioResult } from '../testing/results.ts';
import { Repeats, repeatFindings } from './repeats.ts';

const SCOPES = ['route', 'backend'];
const READINGS = SCOPES.flatMap((writer) =>
  SCOPES.flatMap((ingress) =>
    ['integer', 'string'].map((numbers) => ({
      'annotation.scope': writer,
      'annotation.keys': 'service',
      'annotation.numbers': numbers,
      'ingress.scope': ingress,
    })),
  ),
);

function findings(seedCount, fails, failure: 'failed' | 'error' = 'failed') {
  const results = Array.from({ length: seedCount }, (_, index) => index + 1).flatMap((seed) =>
    READINGS.map((reading) => {
      const passed = !fails(reading, seed);
      return scenarioResult({ seed, reading, passed, status: passed ? 'passed' : failure });
    }),
  );
  const repeats = new Repeats(results[0]);
  for (const result of results) repeats.add(result);
  return repeatFindings(repeats.summary());
}

test('names the one setting that decides', () => {
  expect(findings(1, (reading) => reading['annotation.numbers'] === 'string')).toEqual([
    'the verdict depends on the number style',
    'fails under 4 of 8 readings: annotation.numbers=string',
  ]);
});

test('recognises a disagreement of the scopes', () => {
  expect(findings(1, (reading) => reading['annotation.scope'] !== reading['ingress.scope'])).toEqual([
    "the verdict depends on the writer's scope and the ingress's scope",
    'fails under 4 of 8 readings: those where the two scopes disagree',
  ]);
});

test('does not blame a reading for a seed', () => {
  expect(findings(9, (_, seed) => [2, 4, 5, 6, 9].includes(seed)).slice(0, 2)).toEqual([
    'fails on 5 of 9 seeds: 2, 4-6, 9',
    'the verdict depends on no reading',
  ]);
});

test('draws no conclusion from a run that could not be made', () => {
  expect(findings(1, (reading) => reading === READINGS[3], 'error')[0]).toBe('not every reading could be judged');
});
