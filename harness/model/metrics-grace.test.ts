import { expect, test } from 'vitest';
import { runSketch } from '../../testing/run-sketch.ts';

const lost = (more) => ({ at: '0s', do: 'lose-metrics', ...more });

test.each([
  ['that come with the first scrape are no news', '1m', [], []],
  ['that never come are reported after the grace time', '1m', [lost()], [[10, 4]]],
  ['are reported by the last cycle of a run', '12s', [lost()], [[10, 4]]],
  ['that come late are reported', '1m', [lost({ until: '25s' })], [[10, 4]]],
  ['of one pod are reported without the early word on the others', '1m', [lost({ pod: 'llama-1' })], [[10, 1]]],
])('missing metrics %s', async (_, duration, events, expected) => {
  const { notices } = await runSketch({ duration, events, assumptions: { scrapeInterval: '5s' } });
  const missing = notices.filter(({ code }) => code === 'MetricsMissing');
  expect(missing.map(({ atSeconds, message }) => [atSeconds, message.split('; ').length])).toEqual(expected);
  expect(missing.every(({ count }) => count === 1)).toBe(true);
});
