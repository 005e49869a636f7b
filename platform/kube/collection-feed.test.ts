import { expect, test } from 'vitest';
import { ObjectCache } from './collection-feed.ts';
import { pod } from './testing/mock-api-server.ts';

const list =
  (resourceVersion, ...items) =>
  (cache) =>
    cache.listed({ items, resourceVersion });
const event = (type, object) => (cache) => cache.watched(type, object);
const write = (object) => (cache) => cache.written(object);
const finalized = pod('a', '1', { deletionTimestamp: '2025-01-01T00:00:00Z', deletionGracePeriodSeconds: 0 });
const successor = pod('a', '14', { uid: 'second' });

test.each([
  ['a late answer does not undo a newer event', [event('MODIFIED', pod('a', '100')), write(pod('a', '99'))], ['100']],
  ['a late answer does not revive a deleted object', [event('DELETED', pod('a', '12')), write(pod('a', '11'))], []],
  ['a list from before a write does not undo it', [write(pod('a', '12')), list('11', pod('a', '1'))], ['12']],
  ['a list from before a creation does not undo it', [write(pod('b', '12')), list('11')], ['12']],
  ['removing the last finalizer removes the object', [write(finalized), event('MODIFIED', pod('a', '11'))], []],
  ['a removed name can be used again', [write(finalized), event('ADDED', successor)], ['14']],
  ['a late deletion spares the successor', [write(successor), event('DELETED', pod('a', '13'))], ['14']],
  [
    'versions beyond 2^53 differ',
    [write(pod('a', '9007199254740993')), write(pod('a', '9007199254740992'))],
    ['9007199254740993'],
  ],
  [
    'a restored cluster is believed',
    [event('MODIFIED', pod('a', '20')), event('ADDED', pod('b', '21')), list('5', pod('a', '1'))],
    ['1'],
  ],
])('%s', (_, steps, versions) => {
  const cache = new ObjectCache(() => {});
  for (const step of [list('10', pod('a', '1')), ...steps]) step(cache);
  expect([...cache.byName.values()].map(({ metadata }) => metadata.resourceVersion)).toEqual(versions);
});

test('a write does not move the place from which a watch resumes', () => {
  const cache = new ObjectCache(() => {});
  list('10')(cache);
  cache.written(pod('a', '20'));
  expect(cache.resourceVersion).toBe('10');
});
