import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { generateCase } from './generate.ts';
import { firstWanted } from './try-case.ts';

test('the first wanted case wins, though a later one ends sooner or throws', async () => {
  const base = generateCase(1, 1, undefined);
  const cases = [1, 2, 3, 4].map((pods) => ({ ...base, pods }));
  const tryCase = async (chosen) => {
    if (chosen.pods === 2) await sleep(5);
    if (chosen.pods === 4) throw new Error('never reached by one worker');
    return { chosen, world: {}, checks: [], violations: [] };
  };
  const first = await firstWanted({ count: 4, run: tryCase }, cases, ({ chosen }) => chosen.pods > 1);
  expect(first).toMatchObject({ index: 1, trial: { chosen: { pods: 2 } } });
});
