import { expect, test } from 'vitest';
import { backendOf } from '../testing/objects.ts';
import { splitOf } from './split.ts';

test.each([
  ['no annotation', [80, 20], {}, [40, 40, 20], [40, 40, 20]],
  ['every member', [80, 20], { 1: 10, 2: 30, 3: 60 }, [10, 30, 60], [20, 60, 20]],
  ['an omitted member', [80, 20], { 1: 10, 3: 30 }, [16.7, 33.3, 50], [40, 40, 20]],
  ['a stale address', [80, 20], { 1: 10, 2: 10, 3: 20, 9: 60 }, [25, 25, 50], [40, 40, 20]],
  ['only stale addresses', [80, 20], { 9: 100 }, [40, 40, 20], [40, 40, 20]],
  ['a drained backend', [1, 0], { 1: 10, 2: 30, 3: 60 }, [25, 75, 0], [25, 75, 0]],
  ['all zeros', [1, 1], { 1: 0, 2: 0, 3: 0 }, [0, 0, 0], [0, 0, 0]],
  ['huge numbers', [1, 1], { 1: 1e308, 2: 1e308, 3: 1e308 }, [33.3, 33.3, 33.3], [25, 25, 50]],
])('%s, under each scope', (_, declared, written, byRoute, byBackend) => {
  const rule = [backendOf('a', declared[0], ['10.0.0.1', '10.0.0.2']), backendOf('b', declared[1], ['10.0.0.3'])];
  const entries = Object.entries(written).map(([host, weight]) => ({
    key: 'pool-3',
    address: `10.0.0.${host}`,
    weight,
  }));
  const percents = (scope) => splitOf(rule, entries, scope).map(({ share }) => Math.round(share * 1000) / 10);
  expect([percents('route'), percents('backend')]).toEqual([byRoute, byBackend]);
});
