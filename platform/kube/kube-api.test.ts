import { HttpResponse } from 'msw';
import { describe, expect, test } from 'vitest';
import { KubeApi } from './kube-api.ts';
import { KubeError } from './kube-error.ts';
import {
  answer,
  configFor,
  conflict,
  failure,
  mockApiServer,
  never,
  notServed,
  page,
  pod,
  throttled,
} from './testing/mock-api-server.ts';

const server = mockApiServer();
const newApi = (options?) => new KubeApi(configFor(), options);
const PODS = '/api/v1/namespaces/default/pods';
const getPod = (api = newApi()) => api.get('v1', 'Pod', 'default', 'a');
const absent = failure(404, 'NotFound', 'pods "a" not found');

describe('reads', () => {
  test('an object is plain JSON, and an absent one is undefined', async () => {
    const stored = pod('a', '1', { creationTimestamp: '2025-01-01T00:00:00Z' });
    server.on(`GET ${PODS}/a`, answer(stored), absent);
    expect(await getPod()).toEqual(stored);
    expect(await getPod()).toBeUndefined();
    expect(server.seen(`GET ${PODS}/a`)[0].headers.authorization).toBe('Bearer test-token');
  });

  test('a list follows its pages, and gives the items their kind', async () => {
    server.on(`GET ${PODS}`, page('9', [pod('a', '1')], 'next'), page('9', [pod('b', '2')]));
    const labelSelector = 'app in (a,b)';
    expect(await newApi().list('v1', 'Pod', { namespace: 'default', labelSelector })).toEqual([
      pod('a', '1'),
      pod('b', '2'),
    ]);
    expect(server.seen(`GET ${PODS}`).map(({ query }) => query)).toEqual([
      { limit: '500', labelSelector },
      { limit: '500', labelSelector, continue: 'next' },
    ]);
  });

  test('an expired continue token starts the list again, without the pages read so far', async () => {
    const expired = failure(410, 'Expired', 'The provided continue parameter is too old');
    server.on('GET /api/v1/pods', page('9', [pod('a', '1')], 'next'), expired, page('20', [pod('b', '2')]));
    expect(await newApi().list('v1', 'Pod')).toEqual([pod('b', '2')]);
    expect(server.seen('GET /api/v1/pods')[2].query).toEqual({});
  });

  test('a log comes as text', async () => {
    server.on(`GET ${PODS}/a/log`, () => HttpResponse.text('naïve\n'));
    expect(await newApi().text(`${PODS}/a/log?tailLines=5`)).toBe('naïve\n');
  });

  test('an answer from something else is an error, not an empty list', async () => {
    server.on('GET /api/v1/pods', () => HttpResponse.html('<h1>Sign in</h1>'), answer({}));
    await expect(newApi().list('v1', 'Pod')).rejects.toThrow('did not answer with JSON: <h1>Sign in');
    await expect(newApi().list('v1', 'Pod')).rejects.toThrow('is not a list');
  });
});

describe('writes', () => {
  test.each([
    ['create', `POST ${PODS}`, 'application/json', {}],
    ['replace', `PUT ${PODS}/a`, 'application/json', {}],
    ['apply', `PATCH ${PODS}/a`, 'application/apply-patch+yaml', { force: 'true' }],
  ])('%s sends %s and returns what was stored', async (verb, route, type, query) => {
    server.on(route, answer(pod('a', '2')));
    expect(await newApi()[verb](pod('a', '1'))).toEqual(pod('a', '2'));
    expect(server.seen(route)).toMatchObject([
      { body: pod('a', '1'), headers: { 'content-type': type }, query: { fieldManager: 'weighbridge', ...query } },
    ]);
  });

  test('a merge patch is retried after a conflict', async () => {
    server.on(`PATCH ${PODS}/a/status`, conflict, answer(pod('a', '2')));
    expect(await newApi().patch(pod('a', '1'), { status: { phase: null } }, 'status')).toEqual(pod('a', '2'));
    expect(server.seen(`PATCH ${PODS}/a/status`)[1]).toMatchObject({
      body: { status: { phase: null } },
      headers: { 'content-type': 'application/merge-patch+json' },
    });
  });

  test.each([
    ['at once with a resourceVersion', { metadata: { resourceVersion: '1' } }, 1],
    ['in the end without one', {}, 5],
  ])('a conflict is thrown %s', async (_, patch, attempts) => {
    server.on(`PATCH ${PODS}/a`, conflict);
    const error = await newApi()
      .patch(pod('a'), patch)
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(KubeError);
    expect(error).toMatchObject({ status: 409, message: expect.stringMatching(/^Operation cannot be fulfilled/) });
    expect(server.seen(`PATCH ${PODS}/a`)).toHaveLength(attempts);
  });

  test('deletion passes on the grace period, and accepts absence but not refusal', async () => {
    server.on(`DELETE ${PODS}/a`, absent, failure(403, 'Forbidden', 'pods "a" is forbidden'));
    await newApi().delete(pod('a'), { graceSeconds: 0 });
    expect(server.seen(`DELETE ${PODS}/a`)[0].body.gracePeriodSeconds).toBe(0);
    await expect(newApi().delete(pod('a'))).rejects.toMatchObject({ status: 403 });
    expect(server.seen(`DELETE ${PODS}/a`)).toHaveLength(2);
  });

  test.each(['', '.', '..'])('the name "%s" is refused, since it would address more than one object', async (name) => {
    await expect(newApi().delete(pod(name))).rejects.toThrow('is not a Kubernetes name');
  });
});

describe('discovery', () => {
  test('is asked once, and knows which kinds have no namespace', async () => {
    const api = newApi();
    expect(await Promise.all([api.isNamespaced('v1', 'Pod'), api.isNamespaced('v1', 'Namespace')])).toEqual([
      true,
      false,
    ]);
    server.on('GET /api/v1/namespaces/a', answer({ kind: 'Namespace' }));
    expect(await api.get('v1', 'Namespace', undefined, 'a')).toEqual({ kind: 'Namespace' });
    expect(server.seen('GET /api/v1')).toHaveLength(1);
  });

  test('finds a CRD that was missing before', async () => {
    const api = newApi();
    const resources = [{ name: 'f5-big-analyzers', kind: 'F5BigAnalyzer', namespaced: true }];
    server.on('GET /apis/k8s.f5net.com/v1alpha1', notServed, answer({ resources }));
    server.on('GET /apis/k8s.f5net.com/v1alpha1/f5-big-analyzers', page('1', [{ metadata: { name: 'a' } }]));
    await expect(api.list('k8s.f5net.com/v1alpha1', 'F5BigAnalyzer')).rejects.toThrow('is its CRD installed?');
    expect(await api.list('k8s.f5net.com/v1alpha1', 'F5BigAnalyzer')).toHaveLength(1);
  });
});

describe('trouble', () => {
  const route = `GET ${PODS}/a`;

  test('a 429 waits as long as Retry-After says', async () => {
    server.on(route, throttled(1), answer(pod('a', '1')));
    expect(await getPod()).toEqual(pod('a', '1'));
    const [first, second] = server.seen(route);
    expect(second.timeMs - first.timeMs).toBeGreaterThan(950);
  });

  test('a Retry-After beyond the time-out is thrown', async () => {
    server.on(route, throttled(3600));
    await expect(getPod()).rejects.toMatchObject({
      status: 429,
      message: expect.stringContaining('Too many requests'),
    });
    expect(server.seen(route)).toHaveLength(1);
  });

  test('a 5xx is retried', async () => {
    server.on(route, failure(503, 'ServiceUnavailable', 'shutting down'), answer(pod('a', '1')));
    expect(await getPod()).toEqual(pod('a', '1'));
  });

  test('a lasting 5xx is thrown after six attempts, with growing waits', async () => {
    server.on(route, failure(500, 'InternalError', 'etcdserver: leader changed'));
    await expect(getPod()).rejects.toMatchObject({ status: 500, message: 'etcdserver: leader changed' });
    const times = server.seen(route).map(({ timeMs }) => timeMs);
    expect(times).toHaveLength(6);
    expect(times[5] - times[4]).toBeGreaterThan(1500);
  });

  test('a server that never answers is a time-out', async () => {
    server.on(`GET ${PODS}/a/log`, never);
    await expect(newApi({ timeoutMs: 50 }).text(`${PODS}/a/log`)).rejects.toMatchObject({
      status: 0,
      message: `GET https://127.0.0.1:1${PODS}/a/log got no answer within 50 ms`,
    });
  });
});
