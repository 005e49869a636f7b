import { expect, test } from 'vitest';
import { rulesOf } from './members.ts';
import { MemoryCluster } from './memory-cluster.ts';
import { endpoint, putService, routeObject, sliceObject } from './testing/objects.ts';

const slice = (name, endpoints, more = {}) => sliceObject('a', endpoints, { name, ...more });
const dualStack = (pod) => [
  slice('four', [endpoint(pod, '10.0.0.1')]),
  slice('six', [endpoint(pod, 'FD00:0::1')], { addressType: 'IPv6' }),
];

test.each([
  [
    'only ready endpoints count',
    'IPv4',
    [slice('x', [endpoint('p', '10.0.0.1', false), endpoint('q', '10.0.0.2', true), endpoint('r', '10.0.0.3')])],
    ['10.0.0.2', '10.0.0.3'],
  ],
  [
    'slices are joined',
    'IPv4',
    [slice('x', [endpoint('p', '10.0.0.1')]), slice('y', [endpoint('p', '10.0.0.1'), endpoint('q', '10.0.0.2')])],
    ['10.0.0.1', '10.0.0.2'],
  ],
  ['another namespace is left out', 'IPv4', [slice('x', [endpoint('p', '10.0.0.1')], { namespace: 'other' })], []],
  [
    'an address counts once',
    'IPv4',
    [slice('x', [endpoint('p', '10.0.0.1'), endpoint('q', '10.0.0.1')])],
    ['10.0.0.1'],
  ],
  ['a dual-stack pod counts under the first family', 'IPv6', dualStack('p'), ['fd00::1']],
  ['so does a dual-stack endpoint with no pod', 'IPv4', dualStack(undefined), ['10.0.0.1']],
])('%s', (_, family, slices, addresses) => {
  const cluster = new MemoryCluster({ nowMs: () => 0 });
  putService(cluster, 'a', {}, [family]);
  for (const one of slices) cluster.put(one);
  const [[backend]] = rulesOf(routeObject('chat', [{ a: undefined }]), cluster);
  expect([backend.weight, backend.members.map(({ address }) => address)]).toEqual([1, addresses]);
});
