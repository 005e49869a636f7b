import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { EnvironmentError } from '../problems.ts';
import { watchCluster } from './kube-cluster.ts';
import {
  answer,
  configFor,
  conflict,
  failure,
  mockApiServer,
  never,
  notServed,
  openWatch,
  page,
  pod,
  statusOf,
  throttled,
} from './testing/mock-api-server.ts';

const server = mockApiServer();
const LIST = 'GET /api/v1/pods';
const WATCH = 'WATCH /api/v1/pods';
const POD = '/api/v1/namespaces/default/pods/a';
const TOO_OLD = [410, 'Expired', 'too old resource version: 10 (25)'];

const versioned = ({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`;
const eventually = (read) => expect.poll(read, { timeout: 10_000, interval: 5 });

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  // Fake timers reach only the global setTimeout.
  vi.spyOn(timers, 'setTimeout').mockImplementation((ms) => new Promise((resolve) => setTimeout(resolve, ms)));
  syncBuiltinESMExports();
}
afterEach(() => {
  vi.useRealTimers().restoreAllMocks();
  syncBuiltinESMExports();
});

async function start(options = {}) {
  const errors = [];
  const heard = [];
  const cluster = await watchCluster(configFor(), { kinds: ['Pod'], onError: (text) => errors.push(text), ...options });
  onTestFinished(() => cluster.close());
  cluster.watch((object) => heard.push(versioned(object)));
  return { cluster, errors, heard, pods: () => cluster.list('Pod').map(versioned).sort() };
}

describe('the start', () => {
  test('lists each namespace, and drops managedFields', async () => {
    server.on('GET /api/v1/namespaces/default/pods', page('10', [pod('a', '1', { managedFields: [{}] })]));
    server.on('GET /api/v1/namespaces/other/pods', page('10', [pod('a', '2', { namespace: 'other' })]));
    const { cluster, pods } = await start({ namespaces: ['default', 'other'] });
    expect(pods()).toEqual(['a@1', 'a@2']);
    expect(cluster.get('Pod', 'default', 'a')).toEqual(pod('a', '1'));
    expect(cluster.isHealthy).toBe(true);
  });

  test('a refusal says what to grant, without waiting for the other lists', async () => {
    server.on('GET /api/v1/services', never);
    server.on(LIST, failure(403, 'Forbidden', 'pods is forbidden: User "u" cannot list resource "pods"'));
    const error = await start({ kinds: ['Service', 'Pod'] }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(EnvironmentError);
    expect(error.message).toMatch(/Pod \(v1\) in all namespaces: pods is forbidden.*Grant list and watch on pods/);
  });

  test('an unknown kind is refused', async () => {
    await expect(start({ kinds: ['Pods'] })).rejects.toThrow('cannot watch Pods: the kinds are HTTPRoute, L4Route');
  });

  test('an L4Route in both groups is the one of the newer group', async () => {
    server.on('GET /apis/gateway.k8s.f5net.com/v1/l4routes', page('9', [pod('a', '3'), pod('b', '4')]));
    server.on('GET /apis/gateway.k8s.f5.com/v1/l4routes', page('9', [pod('a', '1')]));
    const { cluster } = await start({ kinds: ['L4Route'] });
    expect(cluster.list('L4Route').map(versioned)).toEqual(['a@1', 'b@4']);
    expect(cluster.get('L4Route', 'default', 'a').apiVersion).toBe('gateway.k8s.f5.com/v1');
  });

  test('a missing CRD is empty until it is installed, and again once it is removed', async () => {
    useFakeTimers();
    const path = '/apis/k8s.f5net.com/v1alpha1/f5-big-analyzers';
    server.on(`GET ${path}`, notServed, page('9', [pod('a', '1')]), notServed);
    server.on(`WATCH ${path}`, openWatch, notServed);
    const { cluster, errors, heard } = await start({ kinds: ['F5BigAnalyzer'] });
    await vi.advanceTimersByTimeAsync(20_000);
    expect(cluster.list('F5BigAnalyzer')).toEqual([]);
    await vi.advanceTimersByTimeAsync(10_000);
    await eventually(() => heard).toEqual(['a@1']);
    (await server.request(`WATCH ${path}`)).end();
    await eventually(() => cluster.list('F5BigAnalyzer')).toEqual([]);
    expect([errors, cluster.isHealthy]).toEqual([[], true]);
  });
});

describe('a watch', () => {
  test('follows changes, whatever another listener throws', async () => {
    server.on(LIST, page('10', [pod('a', '1')]));
    const { cluster, errors, heard, pods } = await start();
    const cancel = cluster.watch(() => {
      cancel();
      throw new Error('oops');
    });
    const watch = await server.request(WATCH);
    expect(watch.query).toMatchObject({ resourceVersion: '10', allowWatchBookmarks: 'true' });
    watch.send('ADDED', pod('b', '11'));
    watch.send('MODIFIED', pod('b', '12'));
    watch.send('DELETED', pod('a', '13'));
    await eventually(() => heard).toEqual(['b@11', 'b@12', 'a@13']);
    expect(pods()).toEqual(['b@12']);
    expect(errors).toEqual(['cannot handle a change to Pod default/b: oops']);
  });

  test('resumes from its last bookmark when it ends in the middle of a line', async () => {
    server.on(LIST, page('10', []));
    const { errors, heard } = await start();
    const watch = await server.request(WATCH);
    watch.write(
      `${JSON.stringify({ type: 'ADDED', object: pod('a', '11') })}\n` +
        '{"type":"BOOKMARK","object":{"kind":"Pod","apiVersion":"v1","metadata":{"resourceVersion":"40"}}}\n{"type":"MOD',
    );
    await eventually(() => heard).toEqual(['a@11']);
    watch.end();
    expect((await server.request(WATCH, 2)).query.resourceVersion).toBe('40');
    expect([server.seen(LIST).length, errors, heard]).toEqual([1, [], ['a@11']]);
  });

  const goneEvent = (seen) => {
    const response = openWatch(seen);
    seen.send('ERROR', statusOf(...TOO_OLD));
    seen.end();
    return response;
  };

  test.each([
    ['an HTTP status', failure(...TOO_OLD)],
    ['an ERROR event', goneEvent],
  ])('lists again after 410 Gone as %s, and tells only of the differences', async (_, gone) => {
    server.on(
      LIST,
      page('10', [pod('same', '1'), pod('edited', '2'), pod('vanished', '3')]),
      page('30', [pod('same', '1'), pod('edited', '21'), pod('new', '22')]),
    );
    server.on(WATCH, gone, openWatch);
    const { cluster, errors, heard, pods } = await start();
    const same = cluster.get('Pod', 'default', 'same');
    expect((await server.request(WATCH, 2)).query.resourceVersion).toBe('30');
    expect(heard).toEqual(['vanished@3', 'edited@21', 'new@22']);
    expect(pods()).toEqual(['edited@21', 'new@22', 'same@1']);
    expect(cluster.get('Pod', 'default', 'same')).toBe(same);
    expect(errors).toEqual([]);
  });

  test('reports failures and backs off, and is healthy once it opens', async () => {
    server.on(LIST, page('10', []));
    server.on(WATCH, failure(503, 'ServiceUnavailable', 'shutting down'), throttled(1), openWatch);
    const { cluster, errors } = await start();
    await eventually(() => cluster.isHealthy).toBe(false);
    await eventually(() => cluster.isHealthy).toBe(true);
    const prefix = 'cannot watch Pod (v1) in all namespaces, and will try again';
    expect(errors).toEqual([
      `${prefix}: shutting down`,
      expect.stringMatching(/will try again: .* 429: Too many requests/),
    ]);
    const [first, second, third] = server.seen(WATCH).map(({ timeMs }) => timeMs);
    expect(second - first).toBeGreaterThan(90);
    expect(third - second).toBeGreaterThan(1000);
  });

  test('is opened again when it falls silent', async () => {
    useFakeTimers();
    server.on(LIST, page('10', []));
    const { errors, heard } = await start();
    (await server.request(WATCH)).send('ADDED', pod('a', '11'));
    await eventually(() => heard).toEqual(['a@11']);
    await vi.advanceTimersByTimeAsync(90_000);
    expect((await server.request(WATCH, 2)).query.resourceVersion).toBe('11');
    expect(errors).toEqual([]);
  });

  test('is opened again when it gets no answer', async () => {
    useFakeTimers();
    server.on(LIST, page('10', []));
    server.on(WATCH, never, openWatch);
    const { errors } = await start();
    await server.request(WATCH);
    await vi.advanceTimersByTimeAsync(30_000);
    await server.request(WATCH, 2);
    expect(errors).toEqual([expect.stringContaining('no answer within 30000 ms')]);
  });
});

describe('our own writes', () => {
  test('are in the cache at once, and the watch neither undoes nor repeats them', async () => {
    server.on(LIST, page('10', [pod('a', '1')]));
    server.on(`PATCH ${POD}`, conflict, answer(pod('a', '12')), answer(pod('a', '13')));
    const { cluster, heard, pods } = await start();
    await cluster.patch(pod('a'), { metadata: { labels: { x: 'y' } } });
    expect(pods()).toEqual(['a@12']);
    await cluster.apply(pod('a'));
    const watch = await server.request(WATCH);
    for (const version of ['11', '12', '13', '14']) watch.send('MODIFIED', pod('a', version));
    await eventually(() => heard).toEqual(['a@12', 'a@13', 'a@14']);
  });

  test('a deleted object stays while it terminates, and then goes at once', async () => {
    server.on(LIST, page('10', [pod('a', '1')]));
    const terminating = pod('a', '11', { deletionTimestamp: '2025-01-01T00:00:30Z', deletionGracePeriodSeconds: 30 });
    server.on(`DELETE ${POD}`, answer(terminating));
    server.on(`GET ${POD}`, answer(terminating), failure(404, 'NotFound', 'pods "a" not found'));
    const { cluster, pods } = await start();
    await cluster.delete(pod('a'));
    expect(pods()).toEqual(['a@11']);
    await cluster.delete(pod('a'));
    expect(pods()).toEqual([]);
  });

  test('an Event is created, not applied', async () => {
    const event = { ...pod('a.1'), kind: 'Event' };
    server.on('POST /api/v1/namespaces/default/events', answer(event));
    await (await start({ kinds: [] })).cluster.apply(event);
    expect(server.seen('POST /api/v1/namespaces/default/events')).toHaveLength(1);
  });
});
