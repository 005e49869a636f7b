import { expect, test } from 'vitest';
import { Goodput, isWithin } from './tally.ts';

const start = () => new Goodput({ fromMs: 5000, untilMs: 30_000 });

test.each([
  ['at both limits', 'completed', 100, 200, 11, { good: 1 }],
  ['with one token, and so no gap', 'completed', 100, 100, 1, { good: 1 }],
  ['with a late first token', 'completed', 101, 111, 11, { crowdedOut: 1 }],
  ['with slow tokens', 'completed', 10, 120, 11, { crowdedOut: 1 }],
  ['that was quick but timed out', 'timed-out', 10, 20, 11, { crowdedOut: 1 }],
  ['that was refused', 'rejected', Number.NaN, 0, 0, { rejected: 1, crowdedOut: 1 }],
  ['that failed', 'failed', 10, 20, 11, {}],
])('judges a request %s', (_, outcome, firstTokenMs, endMs, tokens, counts) => {
  const goodput = start();
  const isQuick = isWithin({ ttftMs: 100, itlMs: 10 }, 5000, 5000 + firstTokenMs, 5000 + endMs, tokens);
  goodput.count(outcome, 5000, outcome === 'completed' && isQuick);
  expect(goodput.slices[0]).toEqual({ requests: 1, rejected: 0, good: 0, crowdedOut: 0, ...counts });
});

test('a request belongs to the slice in which it arrived, and to none outside the window', () => {
  const goodput = start();
  for (const atMs of [4999, 5000, 14_999, 15_000, 29_999, 30_000]) goodput.count('completed', atMs, true);
  expect(goodput.slices.map(({ requests }) => requests)).toEqual([2, 1, 1]);
});
