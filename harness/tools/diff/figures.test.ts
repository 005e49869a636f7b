import { expect, test } from 'vitest';
import { compareFigures, DEFAULT_TOLERANCE } from './figures.ts';

const steady = (value) => Array(5).fill(value);

test.each([
  ['TTFT p99', 'ms', steady(100), steady(120), 'worse'],
  ['TTFT p99', 'ms', steady(100), steady(80), 'better'],
  ['TTFT p99', 'ms', steady(1000), steady(1050), 'same'],
  ['TTFT p99', 'ms', steady(100), [50, 400, 60, 300, 200], 'unclear'],
  // No request was served.
  ['TTFT p99', 'ms', steady(100), steady(null), 'worse'],
  ['goodput', 'percent', steady(99), steady(90), 'worse'],
  ['goodput', 'percent', steady(90), steady(99), 'better'],
  ['rejected', 'percent', steady(0), steady(1), 'worse'],
  ['weight moved a minute', 'points', steady(5), steady(50), 'worse'],
  ['weight moved a minute', 'points', steady(50), steady(0), 'same'],
  ['check: new', 'check', steady(null), steady(100), 'worse'],
  ['check: taken away', 'check', steady(100), steady(null), 'same'],
])('%s in %s, from %j to %j, is %s', (name, unit, before, after, verdict) => {
  const pairs = before.map((from, seed) => [from, after[seed]].map((value) => new Map([[name, { unit, value }]])));
  expect(compareFigures(pairs, DEFAULT_TOLERANCE, true)).toMatchObject([{ name, verdict }]);
});
