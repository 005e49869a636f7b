import { expect, test } from 'vitest';
import { MemoryCluster } from './memory-cluster.ts';
import { routeObject } from './testing/objects.ts';

function setUp(route) {
  const cluster = new MemoryCluster({ nowMs: () => 0 });
  cluster.put(route);
  return { cluster, route, metadata: () => cluster.get('HTTPRoute', 'default', 'chat')?.metadata };
}

test('the generation follows the spec alone, and an apply replaces only what an apply set', async () => {
  const { cluster, route, metadata } = setUp(routeObject('chat', [{ a: 1 }], { applied: '1' }));
  await cluster.patch(route, { metadata: { annotations: { patched: '2' } } });
  expect([metadata().generation, metadata().annotations]).toEqual([1, { applied: '1', patched: '2' }]);
  cluster.put(routeObject('chat', [{ a: 2 }]));
  expect([metadata().generation, metadata().annotations]).toEqual([2, { patched: '2' }]);
});

test('deletion waits for finalizers, and a new object has a new identity', async () => {
  const { cluster, route, metadata } = setUp({
    ...routeObject('chat', []),
    metadata: { name: 'chat', finalizers: ['x'] },
  });
  await cluster.delete(route);
  const { uid, deletionTimestamp } = metadata();
  expect(deletionTimestamp).toBe('1970-01-01T00:00:00Z');
  await cluster.patch(route, { metadata: { finalizers: [] } });
  await expect(cluster.patch(route, {})).rejects.toThrow('HTTPRoute default/chat was not found');
  cluster.put(route);
  expect(metadata().uid).not.toBe(uid);
});

test('a watcher sees the cluster after each change, until it cancels', async () => {
  const { cluster, route } = setUp(routeObject('chat', []));
  const counts = [];
  const cancel = cluster.watch(({ kind }) => counts.push(cluster.list(kind).length));
  cluster.put(routeObject('other', []));
  await cluster.delete(route);
  cancel();
  cluster.put(route);
  expect(counts).toEqual([2, 1]);
});
