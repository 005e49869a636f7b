import { expect, test } from 'vitest';
import { behavior } from '../../input/scenario/backends/autoscalers.ts';
import { Hpa, SYNC_PERIOD_MS } from './hpa.ts';

const metric = (type = 'AverageValue') => ({ query: '', target: 10, type, activation: 0, isEmptyZero: false });

/** The replicas after each sync. Each reading holds the values of each metric. */
function replicasFor(start, readings, plan = {}) {
  const hpa = new Hpa({ min: 1, max: 100, metrics: [metric()], ...plan });
  let replicas = start;
  return readings.map((values, sync) => {
    replicas = hpa.sync({ replicas, pods: replicas, ready: replicas }, values, sync * SYNC_PERIOD_MS);
    return replicas;
  });
}
const totals = (...values) => values.map((value) => [[value]]);

test('stays within a tenth of the target, and rounds up beyond it', () => {
  expect(replicasFor(10, totals(109, 91, 111))).toEqual([10, 10, 12]);
});

test('adds the greater of four pods and 100% in a period', () => {
  expect(replicasFor(1, totals(500, 500, 500, 500, 500), { behavior: behavior.parse({}) })).toEqual([
    5, 10, 20, 40, 50,
  ]);
});

test('comes down only to the highest recommendation of the last five minutes', () => {
  const seen = replicasFor(8, totals(80, 50, ...Array(21).fill(10)));
  expect(seen).toEqual([...Array(20).fill(8), 5, 1, 1]);
});

test('the largest metric wins, and one that cannot be read stops only a fall', () => {
  const plan = {
    metrics: [metric(), metric()],
    behavior: behavior.parse({ scaleDown: { stabilizationWindowSeconds: 0 } }),
  };
  expect(
    replicasFor(
      4,
      [
        [[20], [60]],
        [[20], undefined],
        [[80], undefined],
        [[20], [10]],
      ],
      plan,
    ),
  ).toEqual([6, 6, 8, 2]);
});

test('a pod with no metric counts as idle on the way up, and as on target on the way down', () => {
  const plan = {
    metrics: [metric('Pods')],
    behavior: behavior.parse({ scaleDown: { stabilizationWindowSeconds: 0 } }),
  };
  expect(replicasFor(4, [[[20, 20]], [[30, 30]], [[0, 0, 0]]], plan)).toEqual([4, 6, 3]);
});
