import { describe, expect, test } from 'vitest';
import {
  BUG_REPORT,
  codesOf,
  F5_DOCS,
  inspectFiles,
  inspectObjects,
  inspectText,
  object,
  pod,
  route,
  service,
  slice,
  splitOfRule,
  withMetadata,
} from '../../../testing/inspect/dumps.ts';

const [A1, A2, B1, B2, C1] = ['10.0.0.1', '10.0.0.2', '10.0.1.1', '10.0.1.2', '10.0.2.1'];
const first = (...objects) => inspectObjects(...objects).routes[0];
const podSplit = ({ backends }) => backends.flatMap(({ members }) => members.map((member) => member.effectivePercent));

describe('the public values', () => {
  test("that of F5's docs, alone", () => {
    const [bare] = inspectText(F5_DOCS).routes;
    expect(bare).toMatchObject({ name: null, keys: 'undetermined', scope: 'undetermined', numberTypes: ['integer'] });
    expect(podSplit(bare)).toEqual([null, null, null]);
    expect(bare.readings.map(({ backends }) => backends[0].members)).toEqual([
      [33, 34, 33],
      [null, null, null],
    ]);
  });

  test.each([
    ['no endpoints', [], null],
    ['endpoints', [slice('nim', ['10.244.114.53', '10.244.114.54', '10.244.99.91'])], 'nim-0'],
  ])("that of F5's docs, on a route with %s", (_, more, firstPod) => {
    const result = inspectObjects(route({ nim: 1 }, F5_DOCS), ...more);
    expect(result.routes[0]).toMatchObject({ annotation: F5_DOCS, keys: 'other', scope: 'undetermined' });
    expect(result.routes[0].backends[0].members[0].pod).toBe(firstPod);
    expect([splitOfRule(result.routes[0]), podSplit(result.routes[0])]).toEqual([[100], [33, 34, 33]]);
    expect(codesOf(result)).toEqual(['undetermined']);
  });

  test('that of the bug report, alone', () => {
    const [bare] = inspectText(BUG_REPORT).routes;
    expect(bare).toMatchObject({ keys: 'undetermined', scope: 'route', numberTypes: ['integer'] });
    expect(splitOfRule(bare)).toEqual([99, 1]);
  });

  test('that of the bug report, on its route', () => {
    const declared = route({ 'p-vlm-vllm-agg-vlmfrontend': 50, 'vlm-vllm-agg-vlmfrontend': 50 }, BUG_REPORT);
    const result = inspectObjects({ ...declared, apiVersion: 'gateway.k8s.f5net.com/v1', kind: 'L4Route' });
    expect(result.routes[0]).toMatchObject({ kind: 'L4Route', keys: 'service', scope: 'route' });
    expect(result.routes[0].backends).toMatchObject([
      { declaredPercent: 50, effectivePercent: 1 },
      { declaredPercent: 50, effectivePercent: 99, members: [{ address: '10.244.123.12', pod: null, weight: 99 }] },
    ]);
    expect(codesOf(result)).toEqual(['differs-from-declared', 'differs-from-declared']);
  });
});

test.each([
  [[[60, 20], [20]], 'route'],
  [[[33, 33], [33]], 'route'],
  [[[33.3, 33.3], [33.3]], 'route'],
  [[[600, 200], [200]], 'route'],
  [[[100], [0]], 'route'],
  [[[50, 50], [100]], 'backend'],
  [
    [
      [33, 33, 33],
      [500, 500],
    ],
    'backend',
  ],
  [[[99]], 'undetermined'],
  [[[50, 50]], 'undetermined'],
  [[[60], [37]], 'undetermined'],
  [[[0.99], [0.01]], 'undetermined'],
  [[[0], [0]], 'undetermined'],
  [[[1.7e308], [1.7e308]], 'undetermined'],
  [[[100], [70]], 'undetermined'],
  [Array(10).fill([100]), 'undetermined'],
  [[Array(40).fill(1), Array(30).fill(1)], 'undetermined'],
])('the scope of %j is %s', (pools, scope) => {
  const pool = (weights, key) => [`k${key}`, Object.fromEntries(weights.map((it, at) => [`10.0.${key}.${at}`, it]))];
  expect(inspectText(JSON.stringify(Object.fromEntries(pools.map(pool)))).routes[0].scope).toBe(scope);
});

describe('the effective split', () => {
  const both = [slice('a', [A1, A2]), slice('b', [B1])];
  const pools = { 'pool-0': { [B1]: 10 }, 'pool-1': { [A1]: 60, [A2]: 30 } };
  const AB = { a: 3, b: 1 };

  test.each([
    ['pool keys go by address', [route(AB, pools), ...both], [90, 10]],
    ['so do keys with the wrong names', [route(AB, { a: pools['pool-0'], b: pools['pool-1'] }), ...both], [90, 10]],
    ['one pool is left for one backend', [route(AB, pools), both[0]], [90, 10]],
    ['pool keys with no endpoints', [route(AB, pools)], [null, null]],
    ['backend scope', [route(AB, { a: { [A1]: 50, [A2]: 50 }, b: { [B1]: 100 } }), ...both], [75, 25]],
    ['backend scope, whichever pool is whose', [route(AB, { x: { [A1]: 100 }, y: { [B1]: 100 } })], [75, 25]],
    ['a single key at 99', [route(AB, { a: { [A1]: 99 } })], [null, null]],
    ['odd totals', [route(AB, { a: { [A1]: 1, [A2]: 1 }, b: { [B1]: 2 } }), ...both], [null, null]],
    ['odd totals that agree', [route(AB, { a: { [A1]: 1, [A2]: 2 }, b: { [B1]: 1 } }), ...both], [75, 25]],
    ['an unreadable weight', [route(AB, { a: { [A1]: 50, [A2]: 50 }, b: { [B1]: true } }), ...both], [null, null]],
    ['no annotation', [route(AB)], [75, 25]],
    ['no annotation and no ready pod', [route(AB), slice('a', [`!${A1}`])], [0, 100]],
    ['a drained backend', [route({ a: 0, b: 1 }, pools), ...both], [0, 100]],
    ['only some Pods', [route(AB, pools), service('a'), pod('a-0', 'a', A1), both[1]], [null, null]],
    ['all the Pods', [route(AB, pools), service('a'), pod('x', 'a', A1), pod('y', 'a', A2), both[1]], [90, 10]],
    [
      'Endpoints',
      [route(AB, pools), object('v1', 'Endpoints', 'b', { subsets: [{ addresses: [{ ip: B1 }] }] })],
      [90, 10],
    ],
  ])('%s', (_, objects, split) => {
    expect(splitOfRule(first(...objects))).toEqual(split);
  });

  test('when it is open, there is each reading and a command', () => {
    const { readings, gaps, findings } = first(route(AB, pools));
    expect(readings.map(({ assumes, backends }) => [assumes[0], backends[0].percent])).toEqual([
      ['"pool-0" is a', 10],
      ['"pool-0" is b', 90],
    ]);
    expect(gaps[0].command).toBe(
      "kubectl get endpointslices -n default -l 'kubernetes.io/service-name in (a,b)' -o json",
    );
    expect(findings.map(({ code }) => code)).toEqual(['undetermined']);
  });

  test('a single key at 99 has a reading for each scope, with and without pods in the other backend', () => {
    const { readings } = first(route(AB, { a: { [A1]: 99 } }));
    expect(readings.map(({ scope, backends }) => `${scope} ${backends[0].percent}`)).toEqual([
      'route 100',
      'backend 100',
      'route 50',
      'backend 75',
    ]);
  });

  test('rules are judged apart, unless they share a backend', () => {
    const weights = { a: { [A1]: 70 }, b: { [B1]: 30 }, c: { [C1]: 100 } };
    const apart = inspectObjects(route([{ a: 1, b: 1 }, { c: 1 }], weights)).routes;
    expect(apart.map((rule) => [rule.rule, rule.scope, splitOfRule(rule)])).toEqual([
      [0, 'route', [70, 30]],
      [1, 'undetermined', [100]],
    ]);
    const shared = { a: { [A1]: 60 }, b: { [B1]: 20 }, c: { [C1]: 20 } };
    const linked = inspectObjects(
      route(
        [
          { a: 1, b: 1 },
          { b: 9, c: 1 },
        ],
        shared,
      ),
    ).routes;
    expect(linked.map(splitOfRule)).toEqual([
      [75, 25],
      [50, 50],
    ]);
  });

  test('a backend in another namespace is not its namesake', () => {
    const crossing = route({ a: 1, b: 1 }, pools);
    crossing.spec.rules[0].backendRefs[1] = { name: 'a', namespace: 'far' };
    expect(first(crossing, both[0], slice('a', [B1], { namespace: 'far' })).backends).toMatchObject([
      { namespace: 'default', effectivePercent: 90 },
      { namespace: 'far', effectivePercent: 10 },
    ]);
  });

  test('a dual-stack pod counts once, however its address is spelt', () => {
    const sixes = slice('a', ['fd00::1', 'fd00:0:0::2'], { name: 'a6', addressType: 'IPv6' });
    const weights = { a: { 'FD00:0::1': '45', 'fd00::0002': 45.5 }, b: { [B1]: 9.5 } };
    const inspected = first(route({ a: 9, b: 1 }, weights), ...both, sixes);
    expect([podSplit(inspected), inspected.findings]).toEqual([[45, 45.5, 9.5], []]);
    expect(inspected.numberTypes).toEqual(['float', 'string']);
  });
});

describe('several dumps', () => {
  const at = (resourceVersion, address, weight) =>
    withMetadata(route({ a: 1, b: 1 }, { a: { [address]: weight }, b: { [B2]: 100 - weight } }), { resourceVersion });

  test('are ordered by resourceVersion, as numbers', () => {
    const [inspected] = inspectFiles([at('100', A1, 80)], [at('99', A1, 50)], [at('100', A1, 80)]).routes;
    expect(inspected.history.map(({ weights }) => weights[0].weight)).toEqual([50, 80]);
    expect(splitOfRule(inspected)).toEqual([80, 20]);
  });

  test('or else as given', () => {
    expect(splitOfRule(inspectFiles([at(undefined, A1, 80)], [at(undefined, A1, 50)]).routes[0])).toEqual([50, 50]);
  });

  test('a pod that only the earlier one holds has gone', () => {
    const later = [at('2', A2, 50), service('a'), pod('new', 'a', A2), slice('b', [B2])];
    expect(codesOf(inspectFiles(later, [at('1', A1, 50), service('a'), pod('old', 'a', A1)]))).toEqual([]);
  });

  test('old endpoints do not make a new address stale', () => {
    expect(codesOf(inspectFiles([at('1', A1, 50), slice('a', [A1])], [at('2', A2, 50)]))).not.toContain(
      'stale-address',
    );
  });
});
