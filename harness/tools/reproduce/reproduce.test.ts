import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { analyzer, reproduced, route, slice } from '../../../testing/reproduce/dumps.ts';
import { kindRefusals } from '../../environments/kind/refusals.ts';
import { loadScenario } from '../../input/scenario/load-scenario.ts';

const [A1, A2, B1, B2] = ['10.0.0.1', '10.0.0.2', '10.0.1.1', '10.0.1.2'];
const [a, b] = [{ name: 'a' }, { name: 'b' }];
const SLICES = [slice('a', [A1, A2]), slice('b', [B1, B2])];
const EVEN = { a: { [A1]: 25, [A2]: 25 }, b: { [B1]: 25, [B2]: 25 } };
const FROM_DOCS = '{"pool-3":{"10.244.114.53":33,"10.244.114.54":34,"10.244.99.91":33}}';
const FROM_REPORT =
  '{"vlm-vllm-agg-vlmfrontend":{"10.244.123.12":99},"p-vlm-vllm-agg-vlmfrontend":{"10.244.139.205":1}}';
const FRONTENDS = [{ name: 'vlm-vllm-agg-vlmfrontend' }, { name: 'p-vlm-vllm-agg-vlmfrontend' }];

/** With each rule's percents, worked out by hand. */
const SPLITS = {
  'the value in the docs, bare': [FROM_DOCS, [[33, 34, 33]]],
  'the value in the docs, on a route alone': [[route(FROM_DOCS, [[a]])], [[33, 34, 33]]],
  'the value in the bug report, bare': [FROM_REPORT, [[99, 1]]],
  'the value in the bug report, on an L4Route': [[route(FROM_REPORT, [FRONTENDS], 'vlm', 'L4Route')], [[99, 1]]],
  'pool keys with no endpoints': [[route({ 'pool-1': { [A1]: 70 }, 'pool-2': { [B1]: 30 } }, [[a, b]])], [[70, 30]]],
  'pool keys out of order': [
    [route({ 'pool-1': { [B1]: 10, [B2]: 20 }, 'pool-2': { [A1]: 30, [A2]: 40 } }, [[a, b]]), ...SLICES],
    [[30, 40, 10, 20]],
  ],
  'backend scope, in strings': [
    [route({ a: { [A1]: '75', [A2]: '25' }, b: { [B1]: '50', [B2]: '50' } }, [[{ ...a, weight: 4 }, b]]), ...SLICES],
    [[60, 20, 10, 10]],
  ],
  'an unready pod': [
    [route({ a: { [A1]: 20, [A2]: 50, [B1]: 30 } }, [[a]]), slice('a', [A1, `!${A2}`, B1])],
    [[40, 60]],
  ],
  'several rules, one a redirect': [
    [route({ a: { [A1]: 10, [A2]: 30 }, b: { [B1]: 45, [B2]: 15 } }, [[a], [], [a, b]]), ...SLICES],
    [
      [25, 75],
      [10, 30, 45, 15],
    ],
  ],
  'one Service name in two namespaces': [
    [
      route({ a: { [A1]: 80, [B1]: 20 } }, [[a, { ...a, namespace: 'old' }]]),
      slice('a', [A1]),
      slice('a', [B1], 'old'),
    ],
    [[80, 20]],
  ],
  'one pod behind two Services': [
    [route({ a: { [A1]: 70 }, b: { [A1]: 30 } }, [[a, b]]), slice('a', [A1]), slice('b', [A1])],
    [[70, 30]],
  ],
  'a dual-stack Service, weighed by its second family': [
    [route({ a: { [A1]: 70, [A2]: 30 } }, [[a]]), slice('a', ['fd00::1', 'fd00::2']), slice('a', [A1, A2])],
    [[70, 30]],
  ],
  'an invalid analyzer': [[route(EVEN, [[a, b]]), ...SLICES, analyzer({ schedule: '1s' })], [[25, 25, 25, 25]]],
  'an unreadable annotation': [[route('{"a":', [[{ ...a, weight: 3 }, b]]), ...SLICES], [[37.5, 37.5, 12.5, 12.5]]],
  'an unreadable bare value': ['{"a":{"10.0.0.1":-1}}', [[100]]],
  'no annotation and no endpoints': [[route(undefined, [[{ ...a, weight: 3 }, b]])], [[75, 25]]],
  'no ready pod': [[route({ a: { [A1]: 100 } }, [[a]]), slice('a', [`!${A1}`])], [[]]],
  'thirty pods': [
    [
      route(undefined, [[a, b]]),
      ...['a', 'b'].map((name, net) =>
        slice(
          name,
          Array.from({ length: 10 + 10 * net }, (_, host) => `10.1.${net}.${host}`),
        ),
      ),
    ],
    [[...Array(10).fill(5), ...Array(20).fill(2.5)]],
  ],
};

const percentsOf = ({ timeline }) =>
  timeline
    .filter(({ atSeconds }) => atSeconds === timeline.at(-1).atSeconds)
    .map(({ weights }) => Object.values(weights).filter(Boolean));

describe('the split that a dump shows', () => {
  it.each(Object.entries(SPLITS))('comes back for %s', async (_, [dump, percents]) => {
    const { run, out } = await reproduced(dump);
    const result = await run();
    expect(result.failures).toEqual([]);
    expect(percentsOf(result)).toEqual(percents);
    expect(kindRefusals(loadScenario(out))).toEqual([]);
    expect(result.durationSeconds).toBeLessThanOrEqual(60);
  });

  it('is pinned as raw text, and its checks fail without it', async () => {
    const annotation = `{ "a": {"${A1}": 90.0, "${A2}": 10.0} }`;
    const { run } = await reproduced([route(annotation, [[a]]), ...SLICES, analyzer()]);
    expect(new Set((await run()).timeline.map((entry) => entry.annotation))).toEqual(new Set([annotation]));
    expect((await run('--policy', 'round-robin')).failures).toHaveLength(4);
  });

  it('is where an analyzer that continues starts, in the same style', async () => {
    const dump = [route({ 'pool-1': { [A1]: '90', [A2]: '10' } }, [[a]]), ...SLICES, analyzer()];
    const { timeline, failures } = await (await reproduced(dump, '--continue')).run();
    expect(failures).toEqual([]);
    expect(timeline[0].weights).toEqual({ 'a-0': 90, 'a-1': 10 });
    expect(timeline.at(-1).weights['a-0']).toBeLessThan(60);
    expect(timeline.at(-1).annotation).toMatch(/^{"pool-1":{"10.0.0.1":"\d+"/);
  });

  it('keeps IPv6 addresses in sim, and has stand-ins for kind', async () => {
    const dump = [route({ a: { 'FD00:0::1': 80, 'fd00::2': 20 } }, [[a]]), slice('a', ['fd00::1', 'fd00::2'])];
    const [kept, mapped] = [await reproduced(dump), await reproduced(dump, '--ipv4')];
    expect(parse(kept.text)).toMatchObject({
      environments: ['sim'],
      backends: [{ addresses: ['fd00::1', 'fd00::2'] }],
    });
    expect(loadScenario(mapped.out).environments).toContain('kind');
    expect(kindRefusals(loadScenario(mapped.out))).toEqual([]);
    for (const { run } of [kept, mapped]) expect(percentsOf(await run())).toEqual([[80, 20]]);
  });

  it('has an assumed scope where the dump leaves that open, or the chosen one', async () => {
    const dump = [route({ a: { [A1]: 6 }, b: { [B1]: 2 } }, [[a, b]])];
    const [assumed, chosen] = [await reproduced(dump), await reproduced(dump, '--scope', 'backend')];
    expect(assumed.stdout).toContain('assumed: route scope');
    expect(percentsOf(await assumed.run())).toEqual([[75, 25]]);
    expect(chosen.stdout).not.toContain('scope');
    expect(percentsOf(await chosen.run())).toEqual([[50, 50]]);
  });

  it('keeps routes of different scopes, each with its own', async () => {
    const dump = [
      route({ a: { [A1]: 99 }, b: { [B1]: 1 } }, [[a, b]]),
      route({ a: { [A1]: 100 }, b: { [B1]: 100 } }, [[{ ...a, weight: 9 }, b]], 'canary'),
    ];
    expect(percentsOf(await (await reproduced(dump)).run())).toEqual(
      expect.arrayContaining([
        [99, 1],
        [90, 10],
      ]),
    );
    expect(percentsOf(await (await reproduced(dump, '--route', 'llm/canary')).run())).toEqual([[90, 10]]);
    expect((await reproduced(dump, '--route', 'canery')).stderr).toContain('did you mean "canary"');
  });
});

const BUGS = {
  'a stale address': [{ ...EVEN, b: { ...EVEN.b, '10.0.9.9': 5 } }, /^stale addresses/],
  'a missing member': [{ ...EVEN, b: { [B1]: 25 } }, /^missing members/],
  'a bad weight': [{ ...EVEN, b: { [B1]: 25, [B2]: -25 } }, /^(annotations|stale addresses|missing members)/],
  'an unreadable annotation': ['{"a"', /^(annotations|stale addresses|missing members)/],
  'a split far from the declared one': [{ a: { [A1]: 49, [A2]: 49 }, b: { [B1]: 1, [B2]: 1 } }, /^weight of/],
  'weight on a drained backend': [EVEN, /^annotation weight of b/, [a, { ...b, weight: 0 }]],
  'weight on an unready pod': [
    EVEN,
    /^stale addresses/,
    [a, b],
    [slice('a', [A1, A2]), slice('b', [B1, B2, '!10.0.1.3'])],
    { '10.0.1.3': 5 },
  ],
};

describe('--expect healthy', () => {
  it.each(Object.entries(BUGS))(
    'fails on %s, until the analyzer fixes it',
    async (_, [weights, failure, refs = [a, b], slices = SLICES, extra]) => {
      const annotation = extra ? { ...weights, b: { ...weights.b, ...extra } } : weights;
      const { run } = await reproduced([route(annotation, [refs]), ...slices, analyzer()], '--expect', 'healthy');
      const { failures } = await run();
      expect(failures).not.toEqual([]);
      for (const description of failures) expect(description).toMatch(failure);
      expect((await run('--set', 'pinned=false')).failures).toEqual([]);
    },
  );

  it.each([
    ['even weights', [route(EVEN, [[a, b]]), ...SLICES, analyzer()]],
    ['no annotation', [route(undefined, [[a, b]]), ...SLICES]],
    ['the value in the docs', FROM_DOCS],
    ['a pod that is rightly left out', [route({ a: { [A1]: 100 } }, [[a]]), slice('a', [A1, `!${A2}`])]],
  ])('passes on %s', async (_, dump) => {
    const { run } = await reproduced(dump, '--expect', 'healthy');
    expect((await run()).failures).toEqual([]);
    expect((await run('--set', 'pinned=false')).failures).toEqual([]);
  });
});
