import { expect, it } from 'vitest';
import { ownersAmong, timeInPath } from './attribute-series.ts';

const pods = [
  { pod: 'a', name: 'web-1', namespace: 'prod', address: '10.0.0.1' },
  { pod: 'b', name: 'web-1-canary', namespace: 'prod', address: '10.0.0.12' },
  { pod: 'c', name: undefined, namespace: 'prod', address: 'fd00::3' },
  { pod: 'd', name: 'twin', namespace: 'prod', address: '10.0.0.4' },
  { pod: 'e', name: 'twin', namespace: 'test', address: '10.0.0.5' },
];
const gpu = { __name__: 'DCGM_FI_DEV_GPU_UTIL' };

it.each([
  [{ pod: 'web-1' }, 'web-1-canary.json', 'a'],
  [{ instance: '10.0.0.12:8000' }, 'x', 'b'],
  [{ instance: '[FD00:0::3]:8000', pod: 'unknown' }, 'x', 'c'],
  [{ instance: '10.0.0.1:8000', pod: 'earlier-tenant' }, 'x', /no pod/],
  [{ pod: 'web-1', namespace: 'test' }, 'x', /no pod/],
  [{ pod: 'twin' }, 'x', /several/],
  [{ pod: 'twin', namespace: 'test' }, 'x', 'e'],
  [{ ...gpu, pod: 'exporter', namespace: 'gpu', exported_pod: 'web-1', exported_namespace: 'prod' }, 'x', 'a'],
  [{ ...gpu, instance: '10.0.0.1:9400' }, 'x', /no pod/],
  [gpu, 'web-1.prom', /no pod/],
  [{}, 'dump/metrics-web-1.txt', 'a'],
  [{}, 'web-1-canary.prom', 'b'],
  [{}, 'web-1/metrics.txt', 'a'],
  [{}, '10.0.0.12.prom', 'b'],
  [{}, '10-0-0-1_8000.prom', 'a'],
  [{}, 'test/twin.prom', 'e'],
  [{}, 'twin.prom', /several/],
  [{}, 'web-10.prom', /no pod/],
  [{}, 'standard input', /no pod/],
])('attributes %j in %s', (labels, file, expected) => {
  const owners = ownersAmong(pods)({ labels, points: [], place: { file } });
  if (typeof expected === 'string') expect(owners.map(({ pod }) => pod)).toEqual([expected]);
  else expect(owners).toMatch(expected);
});

it.each([
  ['a.1767225600.prom', 1_767_225_600_000],
  ['1767225600500/a.prom', 1_767_225_600_500],
  ['a-2026-01-01T00:00:01Z.prom', 1_767_225_601_000],
  ['20260101-000002/a.prom', 1_767_225_602_000],
  ['web-1767225600-x.prom', undefined],
  ['a.2.prom', undefined],
])('dates %s', (path, timeMs) => expect(timeInPath(path, 'web-1767225600-x')).toBe(timeMs));
