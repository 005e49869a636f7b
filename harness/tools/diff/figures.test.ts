import { expect, test } from 'vitest';
import { compareFigures, DEFAULT_TOLERANCE } from './figures.ts';

const steady = (value, seeds = 5) => Array(seeds).fill(value);
const times = (count, values) => steady(values, count).flat();

function verdictsOf(figures, judging = {}) {
  const seeds = figures[0][2].map((_, seed) =>
    [2, 3].map((side) => figures.map((figure) => ({ name: figure[0], unit: figure[1], value: figure[side][seed] }))),
  );
  return compareFigures(seeds, { tolerance: DEFAULT_TOLERANCE, isLastLook: true, ...judging }).map(
    ({ verdict }) => verdict,
  );
}

test.each([
  ['TTFT p99', 'ms', steady(1000), steady(1200), 'worse'],
  ['TTFT p99', 'ms', steady(1000), steady(800), 'better'],
  ['TTFT p99', 'ms', steady(1000), steady(1050), 'same'],
  // Under the floors of 50 ms and 2 ms, and over them.
  ['TTFT p99', 'ms', steady(40), steady(85), 'same'],
  ['TTFT p99', 'ms', steady(40), steady(95), 'worse'],
  ['ITL p99', 'ms', steady(7), steady(8.9), 'same'],
  ['ITL p99', 'ms', steady(7), steady(9.1), 'worse'],
  // Within the tolerance on average, but with room for more.
  ['TTFT p99', 'ms', steady(1000), [600, 1700, 700, 1500, 1000], 'unclear'],
  // A gain of unknown size leaves no room for a loss.
  ['TTFT p99', 'ms', steady(1000), [900, 200, 800, 100, 500], 'same'],
  // A tail that was as noisy before, and then one that was not.
  ['TTFT p99', 'ms', times(20, [600, 1700]), times(20, [1700, 600]), 'same'],
  ['TTFT p99', 'ms', steady(1000, 40), times(20, [1700, 600]), 'unclear'],
  ['TTFT p99', 'ms', times(2, [600, 1700]), times(2, [1700, 600]), 'unclear'],
  ['TTFT p99', 'ms', [1000], [1001], 'unclear'],
  ['goodput', 'percent', steady(99), steady(90), 'worse'],
  ['goodput', 'percent', steady(90), steady(99), 'better'],
  ['goodput', 'percent', [100, 100], [5, 15], 'unclear'],
  ['rejected', 'percent', steady(0), steady(1), 'worse'],
  // A few failures count where there were none, if every seed has them.
  ['failed or unfinished', 'percent', steady(0), steady(0.3), 'worse'],
  ['failed or unfinished', 'percent', steady(0.3), steady(0), 'better'],
  ['failed or unfinished', 'percent', steady(0.1), steady(0.3), 'same'],
  ['failed or unfinished', 'percent', steady(0), [0.1, 0, 0.1, 0.1, 0.1], 'same'],
  // A new route.
  ['failed or unfinished', 'percent', steady(null), steady(30), 'worse'],
  ['failed or unfinished', 'percent', steady(null), steady(0), 'same'],
  ['weight moved a minute', 'points', steady(5), steady(50), 'worse'],
  ['weight moved a minute', 'points', steady(50), steady(0), 'same'],
  ['GPU-hours', 'hours', steady(1), steady(9), 'same'],
  ['GPU-hours', 'hours', steady(9), steady(1), 'same'],
  ['check: new', 'check', steady(null), steady(100), 'worse'],
  ['check: taken away', 'check', steady(100), steady(null), 'same'],
  ['check: now fails at times', 'check', steady(0, 40), [...steady(100, 7), ...steady(0, 33)], 'unclear'],
])('%s in %s, case %#', (name, unit, before, after, verdict) => {
  expect(verdictsOf([[name, unit, before, after]])).toEqual([verdict]);
});

test('while seeds are left, a loss must be clearly beyond the tolerance', () => {
  const figures = [['goodput', 'percent', steady(100), [99.3, 99.4, 99.35, 99.45, 99.5]]];
  expect([false, true].flatMap((isLastLook) => verdictsOf(figures, { isLastLook }))).toEqual(['unclear', 'worse']);
});

test('latency that only follows from lost requests is neither gain nor loss', () => {
  const cut = (from, to) => ['failed or unfinished', 'percent', steady(from), steady(to)];
  const latency = (name, from, to) => [name, 'ms', steady(from), steady(to)];
  expect(verdictsOf([cut(0, 5), latency('latency p99', 9000, 3000)])).toEqual(['worse', 'same']);
  const mended = [cut(5, 0), latency('latency p99', 3000, 9000), latency('latency p50', 1000, 2000)];
  expect(verdictsOf(mended)).toEqual(['better', 'same', 'worse']);
});

test('weight may move more where the pods are others', () => {
  expect(verdictsOf([['weight moved a minute', 'points', steady(5), steady(50)]], { hasOtherPods: true })).toEqual([
    'same',
  ]);
});
