import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CAPACITY_ANNOTATION } from '../../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import {
  analyzer,
  application,
  inspectText,
  listOf,
  object,
  queuePage,
  route,
  service,
  slice,
  withMetadata,
} from '../../../testing/inspect/dumps.ts';
import { reproduced } from '../../../testing/reproduce/dumps.ts';

/** Equal pods, with weights and declared shares to match. `pick` chooses where a fault goes. */
const cluster = fc.record({
  sizes: fc.array(fc.integer({ min: 2, max: 3 }), { minLength: 1, maxLength: 3 }),
  hasPoolKeys: fc.boolean(),
  hasTwoRules: fc.boolean(),
  pick: fc.nat(),
});

function healthy({ sizes, hasPoolKeys, hasTwoRules, pick }) {
  const pods = sizes.reduce((total, size) => total + size);
  const backends = sizes.map((size, net) => {
    const addresses = Array.from({ length: size }, (_, host) => `10.0.${net}.${host + 1}`);
    const weights = Object.fromEntries(addresses.map((address) => [address, Math.round(10_000 / pods) / 100]));
    return { name: `llm${net}`, key: hasPoolKeys ? `pool-${net + 1}` : `llm${net}`, exists: true, addresses, weights };
  });
  const target = backends[pick % backends.length];
  return {
    backends,
    target,
    hasTwoRules,
    address: target.addresses[0],
    loads: {},
    spec: {},
    more: [],
    annotations: {},
  };
}

function textOf({ backends, hasTwoRules, loads, spec, more, annotations, conditions }) {
  const rule = Object.fromEntries(backends.map(({ name, weights }) => [name, Object.keys(weights).length]));
  const chat = route(
    hasTwoRules ? [rule, rule] : rule,
    Object.fromEntries(backends.map(({ key, weights }) => [key, weights])),
  );
  const objects = [
    {
      ...withMetadata(chat, { annotations: { ...chat.metadata.annotations, ...annotations } }),
      status: { parents: [{ conditions: conditions ?? [{ type: 'Accepted', status: 'True' }] }] },
    },
    ...backends.flatMap(({ name, exists, addresses }) => (exists ? [service(name), slice(name, addresses)] : [])),
    ...[service('kubernetes'), object('v1', 'ConfigMap', 'kube-root-ca.crt'), analyzer('x', spec), ...more],
  ];
  const addresses = backends.flatMap(({ exists, addresses }) => (exists ? addresses : []));
  return [
    listOf(objects),
    ...addresses.map((at) => queuePage(at.replace('!', ''), loads[at] ?? { waiting: [0, 0], running: 3 })),
  ].join('\n');
}

const everyWeight = ({ backends }, weight) => {
  for (const { weights } of backends) for (const address in weights) weights[address] = weight;
};

/** The error, whether a scenario can fail for it, and how it is planted. */
const FAULTS = [
  ['bad-annotation', true, (it) => (it.annotations[WEIGHTS_ANNOTATION] = '{"pool-1":')],
  ['bad-weight', true, (it) => (it.target.weights[it.address] = -1)],
  ['stale-address', true, (it) => it.target.addresses.shift()],
  [
    'unattributed-key',
    true,
    (it) =>
      (it.annotations[WEIGHTS_ANNOTATION] = JSON.stringify({
        ...Object.fromEntries(it.backends.map(({ key, weights }) => [key, weights])),
        old: { '10.9.9.9': 1 },
      })),
  ],
  ['no-usable-member', true, (it) => everyWeight(it, 0)],
  [
    'no-usable-member',
    true,
    (it) => it.backends.map((each) => (each.addresses = each.addresses.map((at) => `!${at}`))),
  ],
  ['missing-service', true, (it) => (it.target.exists = false)],
  [
    'overloaded-favourite',
    true,
    (it) => {
      const [first, second] = it.target.addresses;
      Object.assign(it.target.weights, { [first]: 2 * it.target.weights[first] - 1, [second]: 1 });
      it.loads[first] = { waiting: [90, 120], running: 256 };
    },
  ],
  ['bad-annotation', false, (it) => (it.annotations[CAPACITY_ANNOTATION] = 'lots')],
  ['route-not-accepted', false, (it) => (it.conditions = [{ type: 'Accepted', status: 'False' }])],
  ['invalid-analyzer', false, (it) => (it.spec.schedule = '1s')],
  ['missing-route', false, (it) => (it.spec.applications = [application('chat'), application('gone')])],
  [
    'missing-configmap',
    false,
    (it) => (it.spec.script = { type: 'custom', custom: { configMapRef: { name: 'py', key: 'a.py' } } }),
  ],
  ['claimed-twice', false, (it) => it.more.push(analyzer('y'))],
];

const troublesOf = (text) => {
  const { routes, findings } = inspectText(text);
  return [...routes.flatMap((each) => each.findings), ...findings].filter(({ severity }) => severity !== 'info');
};

test('an untouched dump is clean in both commands', async () => {
  const isClean = fc.asyncProperty(cluster, async (drawn) => {
    const text = textOf(healthy(drawn));
    const { stdout, run } = await reproduced(text, '--expect', 'healthy');
    expect([troublesOf(text), (await run('--fail-on', 'warning')).failures]).toEqual([[], []]);
    expect(stdout).not.toContain('Not reproduced');
  });
  await fc.assert(isClean, { numRuns: 6 });
});

test.each(FAULTS)('both commands catch a planted %s (a check can fail: %s)', async (code, canFail, plant) => {
  const isCaught = fc.asyncProperty(cluster, async (drawn) => {
    const state = healthy(drawn);
    plant(state);
    const text = textOf(state);
    expect(troublesOf(text)).toContainEqual(expect.objectContaining({ code, severity: 'error' }));
    const { stdout, run } = await reproduced(text, '--expect', 'healthy');
    const { failures } = await run();
    expect(stdout.includes(`cannot express ${code}`)).toBe(!canFail);
    expect(failures.map((failure) => failure.startsWith('not-modelled'))).toContain(!canFail);
  });
  await fc.assert(isCaught, { numRuns: 3 });
});

test('a Service that the dump shows to be missing gets no pod', async () => {
  const state = healthy({ sizes: [2, 2], pick: 1 });
  state.target.exists = false;
  expect((await reproduced(textOf(state))).text).toMatch(/name: llm1, pods: 0/);
});

test('an overloaded favourite passes once the analyzer runs', async () => {
  const state = healthy({ sizes: [3], pick: 0 });
  FAULTS.find(([code]) => code === 'overloaded-favourite')[2](state);
  const { run } = await reproduced(textOf(state), '--expect', 'healthy', '--continue');
  expect((await run()).failures).toEqual([]);
});

test("a route's timeouts are carried over, and what else it says is named", async () => {
  const chat = route({ a: 1 });
  Object.assign(chat.spec.rules[0], {
    timeouts: { request: '50ms' },
    retry: {},
    filters: [{ type: 'RequestMirror' }, { type: 'ResponseHeaderModifier' }, { type: 'URLRewrite' }],
  });
  const sticky = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' }, spec: { sessionAffinity: 'ClientIP' } };
  const { stdout, run } = await reproduced([chat, sticky, slice('a', ['10.0.0.1'])], '--expect', 'healthy');
  expect(stdout.match(/(?<=Not reproduced: ).*/g)).toEqual([
    'HTTPRoute default/chat spec.rules.retry={}',
    'HTTPRoute default/chat spec.rules.filters={"type":"RequestMirror"}',
    expect.stringContaining('Service a spec.sessionAffinity='),
    'the URLRewrite filter of HTTPRoute default/chat',
  ]);
  const { notices, failures } = await run();
  expect(notices.map(({ code }) => code)).toEqual(expect.arrayContaining(['not-modelled', 'route-timeout']));
  expect(failures).toEqual([expect.stringContaining('failed requests')]);
});
