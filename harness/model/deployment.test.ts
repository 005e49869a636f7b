import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rolloutSteps } from '../../testing/rolled-out.ts';
import { DEFAULT_STRATEGY } from './rolling-update.ts';

test('by default the surge is a quarter rounded up, and the unavailable a quarter rounded down', async () => {
  expect((await rolloutSteps(10, DEFAULT_STRATEGY))[0]).toEqual([8, 5]);
  expect(await rolloutSteps(2, DEFAULT_STRATEGY)).toEqual([
    [2, 1],
    [1, 2],
    [0, 2],
  ]);
});

test('any rollout ends, and keeps within its limits', () =>
  fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 30 }), fc.nat(5), fc.nat(5), async (replicas, maxSurge, more) => {
      const maxUnavailable = more + Number(maxSurge === 0);
      const steps = await rolloutSteps(replicas, { maxSurge, maxUnavailable });
      expect(steps.at(-1)).toEqual([0, replicas]);
      for (const [readyNew, [old, next]] of steps.entries()) {
        expect(old + next).toBeLessThanOrEqual(replicas + maxSurge);
        expect(old + readyNew).toBeGreaterThanOrEqual(replicas - maxUnavailable);
      }
    }),
  ));
