import { expect, test } from 'vitest';
import { variationOf } from './trace-variation.ts';

const valuesOf = (traces) =>
  Array.from({ length: 200 }, (_, seed) => variationOf(traces, seed).map((set) => parseFloat(set.split('=')[1])));

test.each([
  [3_600_000, 60_000],
  [100_000, 5000],
])('a trace of %i ms starts up to %i ms later, within 1% of its speed', (lengthMs, longestMs) => {
  const values = valuesOf([{ loadIndex: 0, fromMs: 1000, untilMs: 1000 + lengthMs, speed: 2 }]);
  const parts = values.map(([fromMs]) => (fromMs - 1000) / longestMs);
  const speeds = values.map(([, speed]) => speed);
  expect([Math.min(...parts), Math.max(...parts)]).toEqual([expect.closeTo(0, 1), expect.closeTo(1, 1)]);
  expect([Math.min(...speeds), Math.max(...speeds)]).toEqual([expect.closeTo(1.98), expect.closeTo(2.02)]);
});

test('several traces keep in step, and none is slowed past what a scenario allows', () => {
  const traces = [0, 1].map((loadIndex) => ({ loadIndex, fromMs: 0, untilMs: 1e5 * (1 + loadIndex), speed: 0.001 }));
  for (const [fromMs, speed, ...second] of valuesOf(traces)) {
    expect(second).toEqual([fromMs, speed]);
    expect(speed).toBeGreaterThanOrEqual(0.001);
  }
});
