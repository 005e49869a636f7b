import { expect, test } from 'vitest';
import { decide } from '../../../analyzer/decide/decide.ts';
import { skippedStep } from '../../../testing/broken-analyzers.ts';
import { analyzer, backend, failuresOf, load, runSketch } from '../../../testing/run-sketch.ts';

const hasty = ({ ladder, ...input }, before) => decide({ ...input, ladder: { ...ladder, periods: 1 } }, before);

const overloaded = (aggressiveness, options = {}, checks: object[] = [{ check: 'ladder', aggressiveness }]) =>
  runSketch(
    {
      backends: [backend('llama', 2, { maxRunning: 8 })],
      analyzer: analyzer(['vLLM'], { enabled: true, aggressiveness: 'medium' }),
      // Traffic past the ingress keeps the queues growing whatever the limit.
      load: [load({ route: undefined, backend: 'llama', rate: 20 })],
      expect: checks.map((check) => ({ ...check, route: 'chat' })),
    },
    options,
  );

test('a ladder that climbs to the top step by step is legal', async () => {
  const result = await overloaded('medium');
  expect(result.timeline.at(-1).capacityReduction).toBe(90);
  expect(failuresOf(result)).toEqual([]);
});

test.each([
  ['high', decide, /saw 0% to 10% at .*, which is not one step$/],
  ['medium', skippedStep, /saw 10% to 50% at .*, which is not one step$/],
  ['medium', hasty, /saw 10% to 25% at .*, only 10s after the last move$/],
])('an illegal move of the %s ladder fails (%#)', async (aggressiveness, decide, failure) => {
  expect(failuresOf(await overloaded(aggressiveness, { decide }))).toEqual([expect.stringMatching(failure)]);
});

test('steps are held to their values, and only the moves in the window count', async () => {
  const steps = (list, from = '0s') => ({ check: 'capacity-reduction', steps: list, from });
  const { expectations } = await overloaded('medium', {}, [
    steps([10, 25, 50, 75, 90]),
    steps([10, 25, 50, 70, 90]),
    steps([], '115s'),
  ]);
  expect(expectations.map(({ passed }) => passed)).toEqual([true, false, true]);
  expect(expectations[1].saw).toContain('going wrong at');
});
