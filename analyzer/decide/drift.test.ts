import { expect, test } from 'vitest';
import { backendOf } from '../../platform/testing/objects.ts';
import { analyzerSettings } from '../settings.ts';
import { steadyReading } from '../testing/readings.ts';
import { decide, NO_STATE } from './decide.ts';

/** Its queue halves every five seconds from the second minute on. */
const draining = (atMs) => steadyReading(atMs, { waiting: 2000 / 2 ** Math.max(0, (atMs - 60_000) / 5000) });
const stuck = (atMs) => steadyReading(atMs, { waiting: 2000 });

/** Each pod is how long before a cycle it is scraped, and what it then says. */
function finalWeights(pods) {
  const addresses = pods.map((_, host) => `10.0.0.${host}`);
  const routes = [{ id: 'chat', rules: [[backendOf('a', 1, addresses)]], found: { entries: [] } }];
  const settings = analyzerSettings.parse({});
  let result = { state: NO_STATE };
  for (let nowMs = 10_000; nowMs <= 130_000; nowMs += 10_000) {
    const observe = ({ address }) => {
      const [ageMs, read] = pods[addresses.indexOf(address)];
      return { server: read(nowMs - ageMs) };
    };
    result = decide({ routes, observe, settings, scheduleMs: 10_000, nowMs }, result.state);
  }
  return result.outcomes[0].weights.map(({ weight }) => weight);
}

test('equal pods that are scraped at different moments stay equal while their queues drain', () => {
  const [early, late] = finalWeights([
    [9000, draining],
    [1000, draining],
  ]);
  expect(Math.abs(early - late)).toBeLessThanOrEqual(8);
});

test('a pod that stays behind while the others drain still loses weight', () => {
  const [behind] = finalWeights([
    [9000, stuck],
    [5000, draining],
    [1000, draining],
  ]);
  expect(behind).toBeLessThan(25);
});
