import { expect, test } from 'vitest';
import { Histogram } from './histogram.ts';

test('a value on a bound belongs below it, whatever came before', () => {
  const histogram = new Histogram([1, 2, 5]);
  for (const value of [9, 1, 5, 0, 2, 2.5]) histogram.observe(value);
  histogram.observe(6, 10);
  expect([...histogram.counts]).toEqual([2, 1, 2, 11]);
  expect(histogram).toMatchObject({ count: 16, sum: 79.5 });
});

test('a ramp is split at every bound that it crosses', () => {
  const histogram = new Histogram([1, 2, 2.25, 5]);
  // 1, 1.5, ... 6, three times each.
  histogram.countRamp(0, 0.5, 2, 13, 3);
  expect([...histogram.counts]).toEqual([3, 6, 0, 18, 6]);
  expect(histogram.count).toBe(33);
});
