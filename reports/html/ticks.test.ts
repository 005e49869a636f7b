import { expect, test } from 'vitest';
import { logTicksOver } from './ticks.ts';

test.each([
  [2.4, 40, [2, 5, 10, 20, 50]],
  [1, 20, [1, 2, 5, 10, 20]],
  [0.05, 40, [0.01, 0.1, 1, 10, 100]],
])('a logarithmic axis from %d to %d ends at the nearest round values', (low, high, ticks) => {
  expect(logTicksOver(low, high)).toEqual(ticks);
});
