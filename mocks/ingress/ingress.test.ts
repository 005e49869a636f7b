import { expect, test } from 'vitest';
import { CAPACITY_ANNOTATION } from '../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { putService, routeObject } from '../../platform/testing/objects.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import { Ingress } from './ingress.ts';
import { ingressStyle } from './settings.ts';

const weights = (a, b) => `{"a":{"10.0.0.1":${a}},"b":{"10.0.0.2":${b}}}`;

function setUp(declared, settings = {}) {
  const time = new VirtualTime();
  const clock = time.clock('ingress');
  const cluster = new MemoryCluster(clock);
  const route = routeObject('chat', [declared]);
  putService(cluster, 'a', { a0: '10.0.0.1' });
  putService(cluster, 'b', { b0: '10.0.0.2' });
  cluster.put(route);
  const warnings = [];
  const listener = { changed() {}, warned: (_, code, message) => warnings.push(`${code}: ${message}`) };
  const all = { ...ingressStyle.parse({}), policy: 'analyzer', annotationDelayMs: 1000, ...settings };
  const pool = new Ingress(cluster, clock, all, listener).pool(
    { kind: 'HTTPRoute', namespace: 'default', name: 'chat' },
    0,
  );
  const wait = (durationMs = 1000) => time.runUntil(clock.nowMs() + durationMs);
  const annotate = async (value, name = WEIGHTS_ANNOTATION, waitMs = 1000) => {
    await cluster.patch(route, { metadata: { annotations: { [name]: value } } });
    await wait(waitMs);
  };
  const send = (connections, counts = {}) => {
    for (let sent = 0; sent < connections; sent++) {
      const upstream = pool.connect();
      const name = upstream.member?.pod ?? upstream;
      counts[name] = (counts[name] ?? 0) + 1;
    }
    return counts;
  };
  return { cluster, pool, warnings, wait, annotate, send };
}

test('70/30 gives exactly 14 and 6 of every 20', () => {
  const { send } = setUp({ a: 70, b: 30 });
  for (let round = 0; round < 100; round++) expect(send(20)).toEqual({ a0: 14, b0: 6 });
});

test.each([1, 7, 50])('99:1 stays 99:1 when applied again every %i connections', async (interval) => {
  const { annotate, send } = setUp({ a: 1, b: 1 });
  const counts = {};
  for (let round = 0; round < 700 / interval; round++) {
    await annotate(round % 2 ? weights(99, 1) : weights(990, 10));
    send(interval, counts);
  }
  expect(counts).toEqual({ a0: 693, b0: 7 });
});

test('an annotation takes effect after the delay', async () => {
  const { annotate, send, wait } = setUp({ a: 1, b: 1 });
  await annotate(weights(100, 0), WEIGHTS_ANNOTATION, 999);
  expect(send(10)).toEqual({ a0: 5, b0: 5 });
  await wait(1);
  expect(send(10)).toEqual({ a0: 10 });
});

test.each(['{oops', weights(101, -1)])(
  '%s keeps the last good weights, and removal restores the declared',
  async (text) => {
    const { annotate, send, warnings } = setUp({ a: 1, b: 1 });
    await annotate(weights(90, 10));
    await annotate(text);
    expect(send(10)).toEqual({ a0: 9, b0: 1 });
    expect(warnings).toEqual([expect.stringContaining(text)]);
    await annotate(null);
    expect(send(10)).toEqual({ a0: 5, b0: 5 });
  },
);

test('a stale address and an omitted member are reported', async () => {
  const { annotate, warnings } = setUp({ a: 1, b: 1 });
  await annotate('{"a":{"10.0.0.1":50,"10.0.0.9":50}}');
  expect(warnings).toEqual([
    expect.stringMatching(/^stale-address.*10.0.0.9/),
    expect.stringMatching(/^missing-member.*b0/),
  ]);
});

test('replicas divide the limit, and a closed connection frees its place', async () => {
  const { annotate, pool, send } = setUp({ a: 1 }, { replicas: 3 });
  const early = pool.connect();
  await annotate('{"percent":50,"connectionLimit":10}', CAPACITY_ANNOTATION);
  expect(send(30)).toEqual({ a0: 9, 'over-limit': 21 });
  pool.disconnect(early);
  expect(send(3)).toEqual({ a0: 1, 'over-limit': 2 });
  await annotate(null, CAPACITY_ANNOTATION);
  expect(send(30)).toEqual({ a0: 30 });
});

test('least-outstanding ignores weights and avoids the busy pod', async () => {
  const { annotate, pool, send } = setUp({ a: 99, b: 1 }, { policy: 'least-outstanding' });
  await annotate(weights(100, 0));
  const open = Array.from({ length: 10 }, () => pool.connect());
  for (const upstream of open) if (upstream.backend === 'b') pool.disconnect(upstream);
  expect(send(7)).toEqual({ a0: 1, b0: 6 });
});

test.each([
  ['standard', { a0: 10 }],
  ['bnk-2.3', { a0: 5, b0: 5 }],
])('a declared weight of 0 on %s', (profile, counts) => {
  expect(setUp({ a: 1, b: 0 }, { profile }).send(10)).toEqual(counts);
});

test.each([
  ['standard', ['a1']],
  ['bnk-2.3', ['a0', 'a1']],
])('a replaced pod on %s, until the spec changes', async (profile, pods) => {
  const { cluster, send, wait } = setUp({ a: 1 }, { profile });
  putService(cluster, 'a', { a1: '10.0.0.3' });
  await wait();
  expect(Object.keys(send(10)).sort()).toEqual(pods);
  cluster.put(routeObject('chat', [{ a: 2 }]));
  await wait();
  expect(send(10)).toEqual({ a1: 10 });
});

test('a rule with no usable member refuses', () => {
  expect(setUp({ a: 0, missing: 1 }).send(1)).toEqual({ 'no-member': 1 });
});

test("a route follows its own Services' pods, and is left alone by a change to another's", async () => {
  const { annotate, cluster, send, wait, warnings } = setUp({ a: 1 });
  await annotate('{"a":{"10.0.0.1":50,"10.0.0.9":50}}');
  putService(cluster, 'b', { b1: '10.0.0.3' });
  await wait();
  expect(warnings).toHaveLength(1);
  putService(cluster, 'a', { a9: '10.0.0.9' });
  await wait();
  expect(send(2)).toEqual({ a9: 2 });
});
