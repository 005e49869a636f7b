import { describe, expect, it } from 'vitest';
import { load, sketch } from '../../../testing/run-sketch.ts';
import { startArrivals } from './arrivals.ts';

function timesOf(changes) {
  const arrivals = startArrivals(sketch({ load: [load({ from: '10s', until: '110s', ...changes })] }).load[0], 1, 0);
  const timesMs: number[] = [];
  for (; arrivals.atMs < Infinity; arrivals.advance()) timesMs.push(arrivals.atMs);
  return timesMs;
}

describe('ramps and bursts', () => {
  const burst = { every: '30s', for: '4s', rate: 900 };

  // Each row gives the rate that is meant, by the seconds since the load began.
  it.each([
    [{ rate: { from: 0, to: 1000 } }, (second) => 10 * second],
    [{ rate: { from: 800, to: 0 } }, (second) => 800 - 8 * second],
    [{ rate: 200, burst }, (second) => (second % 30 < 4 ? 900 : 200)],
    [{ rate: 0, burst }, (second) => (second % 30 < 4 ? 900 : 0)],
    [{ rate: { from: 100, to: 500 }, burst }, (second) => (second % 30 < 4 ? 900 : 100 + 4 * second)],
  ])('%j has the mean and the spread of a Poisson process in each second', (changes, rateAt) => {
    const timesMs = timesOf(changes);
    expect(timesMs.every((atMs, index) => atMs >= (timesMs[index - 1] ?? 10_000) && atMs < 110_000)).toBe(true);
    const counts = new Array(100).fill(0);
    for (const atMs of timesMs) counts[Math.floor(atMs / 1000) - 10]++;
    const seconds = counts.map((count, second) => ({ count, mean: rateAt(second + 0.5) }));
    expect(seconds.filter(({ count, mean }) => mean === 0 && count > 0)).toEqual([]);
    const squares = seconds.filter(({ mean }) => mean > 0).map(({ count, mean }) => (count - mean) ** 2 / mean);
    const chiSquared = squares.reduce((a, b) => a + b);
    expect(Math.abs(chiSquared - squares.length)).toBeLessThan(3 * Math.sqrt(2 * squares.length));
  });

  it.each([{ rate: { from: 20, to: 20 } }, { rate: 20, burst: { ...burst, rate: 20 } }])(
    '%j gives the very arrivals of a steady rate',
    (changes) => {
      expect(timesOf(changes)).toEqual(timesOf({ rate: 20 }).map((atMs) => expect.closeTo(atMs, 5)));
    },
  );

  it.each([
    [{ rate: 0 }, 'load[0].rate: must be above 0'],
    [{ rate: 'fast' }, 'load[0].rate: expected a number, {from, to} or {file}, got "fast"'],
    [{ rate: { from: 0, to: 0 } }, 'load[0].rate.to: must be above 0 when from is 0'],
    [{ rate: { from: 1 } }, 'load[0].rate.to: is required'],
    [{ rate: 1, burst: { ...burst, for: '30s' } }, 'load[0].burst.for: must be shorter than every'],
    [{ concurrency: 1, burst }, 'load[0].burst: goes with rate, not with concurrency'],
  ])('refuses %j', (changes, message) => {
    expect(() => timesOf(changes)).toThrow(message);
  });
});
