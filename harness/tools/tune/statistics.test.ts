import seedrandom from 'seedrandom';
import { expect, test } from 'vitest';
import { estimate, pairedDifference } from './statistics.ts';

// Student's sleep data, for which R's paired t.test gives 1.58, from 0.7001142 to 2.4598858.
const FIRST_DRUG = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2];
const SECOND_DRUG = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];

test('a paired difference equals the textbook one', () => {
  expect(pairedDifference(SECOND_DRUG, FIRST_DRUG)).toEqual({ mean: 1.58, low: 0.7001, high: 2.4599 });
});

test.each([
  [2, 12.706],
  [3, 4.303],
  [5, 2.776],
  [10, 2.262],
  [31, 2.042],
  [121, 1.98],
])('with %i values the interval reaches %f standard errors, as tables of t say', (count, t) => {
  const values = Array.from({ length: count }, (_, index) => index * index);
  const mean = values.reduce((a, b) => a + b) / count;
  const error = Math.sqrt(values.reduce((total, value) => total + (value - mean) ** 2, 0) / (count - 1) / count);
  expect((estimate(values).high - mean) / error).toBeCloseTo(t, 3);
});

test('the interval holds the true mean 95 times in 100', () => {
  const random = seedrandom('coverage');
  const normal = () => 7 + Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  const intervals = Array.from({ length: 4000 }, () => estimate(Array.from({ length: 4 }, normal)));
  const covered = intervals.filter(({ low, high }) => low <= 7 && high >= 7).length / intervals.length;
  expect(Math.abs(covered - 0.95)).toBeLessThan(0.012);
});

test('one value gives no interval, and none gives no mean', () => {
  expect(estimate([3, null])).toEqual({ mean: 3, low: null, high: null });
  expect(estimate([null])).toEqual({ mean: null, low: null, high: null });
  expect(pairedDifference([5, null, 9], [1, 2, 5])).toEqual({ mean: 4, low: 4, high: 4 });
});

test('an interval is cut to what the figure can be', () => {
  expect(estimate([10, 90], 0, 100)).toEqual({ mean: 50, low: 0, high: 100 });
});
