import { HttpResponse, http } from 'msw';
import { setupServer } from 'msw/node';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { prometheusSource } from './prometheus-source.ts';

const ENDPOINT = 'http://127.0.0.1:1/prometheus';
const server = setupServer();
beforeAll(() => server.listen({ onUnhandledRequest: 'error' }));
afterAll(() => server.close());

function answerWith(respond) {
  const requests = [];
  server.resetHandlers(
    http.all('*', async ({ request }) => {
      const { method, url, headers } = request;
      const form = Object.fromEntries(new URLSearchParams(await request.text()));
      requests.push({ method, url, form, authorization: headers.get('authorization') });
      return respond(requests.at(-1));
    }),
  );
  return requests;
}

const success = (resultType, result) => () => HttpResponse.json({ status: 'success', data: { resultType, result } });
const failure = (status, errorType, error) => () =>
  HttpResponse.json({ status: 'error', errorType, error }, { status });
const ask = (source = {}, options = {}) =>
  prometheusSource({ endpoint: ENDPOINT, username: '', password: '', ...source }, options)('up{job="a&b"}', 0);

test('posts the query for the instant that was asked, also time 0', async () => {
  const requests = answerWith(success('vector', [{ metric: { __name__: 'up', job: 'a' }, value: [0, '1'] }]));
  expect(await ask()).toEqual([{ labels: { __name__: 'up', job: 'a' }, value: 1 }]);
  const form = { query: 'up{job="a&b"}', time: '0', timeout: '5000ms' };
  expect(requests).toEqual([{ method: 'POST', url: `${ENDPOINT}/api/v1/query`, form, authorization: null }]);
});

test.each([
  ['NaN', Number.NaN],
  ['+Inf', Number.POSITIVE_INFINITY],
  ['-Inf', Number.NEGATIVE_INFINITY],
  ['-1.5e-07', -1.5e-7],
])('reads %s in a vector and as a scalar', async (text, value) => {
  for (const answer of [success('vector', [{ metric: {}, value: [0, text] }]), success('scalar', [0, text])]) {
    answerWith(answer);
    expect(await ask()).toStrictEqual([{ labels: {}, value }]);
  }
});

test('an empty result is no failure', async () => {
  answerWith(success('vector', []));
  expect(await ask()).toEqual([]);
});

test.each([
  [{ username: 'u', password: 'pä:ss' }, 'u:pä:ss'],
  [{ username: 'token' }, 'token:'],
  [{ endpoint: 'http://u:p%40ss@127.0.0.1:1' }, 'u:p@ss'],
  [{ endpoint: 'http://old:old@127.0.0.1:1', username: 'new', password: 'new' }, 'new:new'],
])('sends %j as basic auth', async (source, pair) => {
  const requests = answerWith(success('vector', []));
  await ask(source);
  expect(requests[0].authorization).toBe(`Basic ${Buffer.from(pair).toString('base64')}`);
});

test.each([
  ['HTTP 401 Unauthorized', () => HttpResponse.text('Unauthorized\n', { status: 401 })],
  ['HTTP 400 Bad Request: parse error', failure(400, 'bad_data', 'parse error')],
  ['HTTP 422 Unprocessable Entity: too many samples', failure(422, 'execution', 'too many samples')],
  ['HTTP 503 Service Unavailable: query timed out', failure(503, 'timeout', 'query timed out')],
  ['HTTP 503 Service Unavailable', () => HttpResponse.text('Service Unavailable', { status: 503 })],
  ['HTTP 307 Temporary Redirect: redirects are not followed', () => HttpResponse.redirect(`${ENDPOINT}/other`, 307)],
  ['Network error', () => HttpResponse.error()],
])('reports %s, after one request', async (message, answer) => {
  const requests = answerWith(answer);
  await expect(ask({ username: 'u', password: 'secret' })).rejects.toStrictEqual(new Error(message));
  expect(requests).toHaveLength(1);
});

test.each([
  ['a login page', () => HttpResponse.html('<h1>Sign in</h1>')],
  ['half an answer', () => HttpResponse.text('{"status":"success","data":{"resultType":"vec')],
  ['no data', () => HttpResponse.json({ status: 'success' })],
  ['a matrix', success('matrix', [])],
  ['a null result', success('vector', null)],
  ['a sample without labels', success('vector', [{ value: [0, '1'] }])],
  ['a value that is no number', success('vector', [{ metric: {}, value: [0, '1oops'] }])],
])('refuses %s', async (_, answer) => {
  answerWith(answer);
  await expect(ask()).rejects.toThrow('not the result of a Prometheus instant query');
});

test.each([
  ['never begins', () => new Promise(() => {})],
  ['never ends', () => new HttpResponse(new ReadableStream({ start: (body) => body.enqueue(Buffer.from('{')) }))],
])('gives up on an answer that %s', async (_, answer) => {
  answerWith(answer);
  await expect(ask({}, { timeoutMs: 100 })).rejects.toThrow('no answer within 100ms');
});

test('stops waiting when it is told to', async () => {
  const requests = answerWith(() => new Promise(() => {}));
  const stopping = new AbortController();
  const asked = ask({}, { timeoutMs: 3_600_000, signal: stopping.signal });
  await vi.waitUntil(() => requests.length > 0, 20_000);
  stopping.abort();
  await expect(asked).rejects.toThrow('no answer');
});

test('hides a password that the server repeats', async () => {
  answerWith(({ authorization }) => failure(403, 'denied', `${authorization} is s"cret, or s%22cret`)());
  await expect(ask({ username: 'u', password: 's"cret' })).rejects.toThrow(
    'HTTP 403 Forbidden: Basic [redacted] is [redacted], or [redacted]',
  );
});

test.each(['u:secret@127.0.0.1:1', 'http://u:sec/ret@127.0.0.1:1', 'ftp://127.0.0.1:1'])(
  'refuses the endpoint %s without quoting it',
  async (endpoint) => {
    await expect(ask({ endpoint })).rejects.toStrictEqual(new Error('its endpoint is not an http:// or https:// URL'));
  },
);
