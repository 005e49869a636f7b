import { expect, test } from 'vitest';
import { courseOf, isOverloaded, recoveryOf, throttledSecondsOf, turnsOf } from './measurement.ts';

const SLICES = {
  '.': { requests: 100, rejected: 0, good: 90, crowdedOut: 10 },
  x: { requests: 100, rejected: 0, good: 40, crowdedOut: 60 },
  r: { requests: 100, rejected: 40, good: 60, crowdedOut: 40 },
  _: { requests: 0, rejected: 0, good: 0, crowdedOut: 0 },
};
const slicesOf = (picture) => [...picture].map((mark) => SLICES[mark]);
const historyOf = (...percents) => percents.map((percent, index) => ({ atMs: index * 10_000, percent }));

test.each([
  ['..__..', 0, true],
  ['.xxx..', 30, true],
  ['.xxrrrr.', 20, true],
  ['x.....x.', 70, true],
  ['x......xx.', 20, true],
  ['..xx', 20, false],
])('%s takes %i seconds to recover', (picture, recoverySeconds, hasRecovered) => {
  expect(recoveryOf(slicesOf(picture), picture.length * 10)).toEqual({ recoverySeconds, hasRecovered });
});

test('a few slow requests under light load are no overload', () => {
  const light = { requests: 4, rejected: 0, good: 0, crowdedOut: 4 };
  expect([SLICES.x, SLICES['.'], light].map(isOverloaded)).toEqual([true, false, false]);
});

test("the throttle's rejections are no overload, and hide none", () => {
  const throttled = { requests: 100, rejected: 70, good: 30, crowdedOut: 70 };
  const slowToo = { requests: 100, rejected: 70, good: 10, crowdedOut: 90 };
  expect([throttled, slowToo].map(isOverloaded)).toEqual([false, true]);
});

test('a turn is a change of direction', () => {
  expect(turnsOf(historyOf(0, 10, 10, 25))).toBe(0);
  expect(turnsOf(historyOf(0, 10, 25, 25, 10, 0))).toBe(1);
  expect(turnsOf(historyOf(50, 20, 50, 20))).toBe(2);
});

test('a throttle that is still on counts until the end', () => {
  expect(throttledSecondsOf(historyOf(0, 20, 0, 50), { fromMs: 0, untilMs: 45_000 })).toBe(25);
});

test('a long run is drawn in wider steps', () => {
  const course = courseOf(slicesOf(`__.x${'.'.repeat(96)}`), [historyOf(0, 0, 20, 50, 0)], { fromMs: 0, untilMs: 1e6 });
  expect(course.stepSeconds).toBe(20);
  expect(course.goodputPercent.slice(0, 3)).toEqual([null, 65, 90]);
  expect(course.reductionPercent.slice(0, 3)).toEqual([0, 50, 0]);
});
