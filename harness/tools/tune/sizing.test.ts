import { expect, test } from 'vitest';
import { sketch } from '../../../testing/run-sketch.ts';
import { resizingOf, size, sizingAdvice } from './sizing.ts';

/** Three pods are present, and it takes three. */
async function adviceOn(counts: number[]) {
  const sizing = await size(
    { backend: 'llama', pods: 3, index: 0, addresses: [], amounts: [] },
    counts,
    async (change) => {
      const meetsObjective = 'pods' in change ? change.pods >= 3 : change.loadMultiple <= 1;
      return {
        candidate: 'off',
        meetsObjective,
        goodputPercent: { mean: meetsObjective ? 99 : 40, low: null, high: null },
      };
    },
  );
  return sizingAdvice({ ...sizing, attainmentPercent: 90, seeds: 1 })[0];
}

test.each([
  [[2, 3, 4], /^It takes 3 pods/],
  [[6, 8], /^It takes at most 6 pods/],
  [[1, 2], /^No number of pods of llama that was listed .*: 2 serve 40.0%/],
])('claims no more than the counts %j showed', async (counts, advice) => {
  expect(await adviceOn(counts)).toMatch(advice);
});

test('does not size a backend whose added pods could not start', () => {
  expect(resizingOf(sketch({ gpus: { h100: 4 } }), [], undefined)).toMatch(/^llama is bounded by gpus.h100=4/);
});
