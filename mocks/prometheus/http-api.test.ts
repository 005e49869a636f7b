import { PrometheusDriver } from 'prometheus-query';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { servePrometheus } from './http-api.ts';
import { Prometheus } from './prometheus.ts';

const prometheus = new Prometheus({ retentionMs: 3_600_000 });
const families = [{ name: 'queue', type: 'gauge' as const, help: '', series: [{ name: 'queue', labels: {} }] }];
const first = prometheus.addTarget({ pod: 'a', zone: 'east' });
const second = prometheus.addTarget({ pod: 'b' });
for (const seconds of [10, 20, 30]) {
  first.record(seconds * 1000, { families, values: Float64Array.of(seconds) });
  if (seconds > 10) second.record(seconds * 1000, { families, values: Float64Array.of(0.5) });
}
const options = { prometheus, nowMs: () => 30_500, isUp: () => true };
const { url, close } = await servePrometheus(options);
afterAll(close);

const A = { __name__: 'queue', pod: 'a', zone: 'east' };
const B = { __name__: 'queue', pod: 'b' };

test('an answer is dated by the given clock', async () => {
  expect((await fetch(`${url}/-/ready`)).headers.get('date')).toBe('Thu, 01 Jan 1970 00:00:30 GMT');
});

describe.each(['GET', 'POST'])('by %s', (method) => {
  async function ask(path: string, form: string) {
    const body = new URLSearchParams(form.replaceAll('+', '%2B'));
    const at = `${url}/api/v1/${path}`;
    const response = await (method === 'GET' ? fetch(`${at}?${body}`) : fetch(at, { method, body }));
    expect(response.headers.get('content-type')).toBe('application/json');
    return [response.status, await response.json()];
  }
  const vector = (metric: object, ...value: unknown[]) => ({ resultType: 'vector', result: [{ metric, value }] });
  const matrix = (...result: object[]) => ({ resultType: 'matrix', result });

  // biome-ignore format: a case a line
  test.each([
    ['query', 'query=queue{pod="a"}', vector(A, 30.5, '30')],
    ['query', 'query=queue&time=10.25', vector(A, 10.25, '10')],
    ['query', 'query=queue&time=1970-01-01T01:00:15.5+01:00', vector(A, 15.5, '10')],
    ['query', 'query=nothing', { resultType: 'vector', result: [] }],
    ['query', 'query=vector(1e-7)', vector({}, 30.5, '1e-07')],
    ['query', 'query=vector(1e21)', vector({}, 30.5, '1e+21')],
    ['query', 'query=vector(1/0)', vector({}, 30.5, '+Inf')],
    ['query', 'query=vector(0/0)', vector({}, 30.5, 'NaN')],
    ['query', 'query=1e-7', { resultType: 'scalar', result: [30.5, '0.0000001'] }],
    ['query', 'query="text"', { resultType: 'string', result: [30.5, 'text'] }],
    ['query', 'query=queue{pod="a"}[15s]', matrix({ metric: A, values: [[20, '20'], [30, '30']] })],
    ['query_range', 'query=queue&start=-15&end=30&step=15s', matrix({ metric: A, values: [[15, '10'], [30, '30']] }, { metric: B, values: [[30, '0.5']] })],
    ['query_range', 'query=time()&start=1&end=2.2&step=0.5', matrix({ metric: {}, values: [[1, '1'], [1.5, '1.5'], [2, '2']] })],
    ['query_range', 'query=nothing&start=0&end=11000&step=1', matrix()],
    ['series', 'match[]=queue{pod="b"}&match[]=queue', [A, B]],
    ['series', 'match[]=queue&start=10&end=10', [A]],
    ['labels', '', ['__name__', 'pod', 'zone']],
    ['labels', 'match[]={pod="b"}', ['__name__', 'pod']],
    ['label/__name__/values', '', ['queue', 'up']],
    ['label/zone/values', '', ['east']],
    ['label/constructor/values', '', []],
  ])('%s?%s', async (path, form, data) => {
    expect(await ask(path, form)).toEqual([200, { status: 'success', data }]);
  });

  test('a limit truncates, and says so', async () => {
    const warnings = ['results truncated due to limit'];
    expect(await ask('label/pod/values', 'limit=1')).toEqual([200, { status: 'success', data: ['a'], warnings }]);
  });

  test.each([
    ['query', '', 400, '"query": the query is empty'],
    ['query', 'query=sum(', 400, 'invalid parameter "query"'],
    ['query', 'query=up&time=yesterday', 400, '"time": cannot parse "yesterday"'],
    ['query', 'query=up&time=1970-01-01T00:00:10', 400, '"time"'],
    ['query', 'query=up&time=1970-02-30T00:00:10Z', 400, '"time"'],
    ['query', 'query=up&timeout=soon', 400, '"timeout"'],
    ['query', 'query=up&limit=-1', 400, '"limit"'],
    ['query', 'query=queue + on() queue', 422, 'pod'],
    ['query_range', 'query=up&end=1&step=1', 400, '"start"'],
    ['query_range', 'query=up&start=2&end=1&step=1', 400, '"end"'],
    ['query_range', 'query=up&start=0&end=1&step=0', 400, '"step"'],
    ['query_range', 'query=up&start=0&end=1&step=1.5s', 400, '"step"'],
    ['query_range', 'query=up&start=0&end=11001&step=1', 400, '11,000 points'],
    ['query_range', 'query=up[1m]&start=0&end=1&step=1', 400, 'not a range vector'],

    ['series', '', 400, 'match[]'],
    ['series', 'match[]=sum(up)', 400, 'expected a series selector'],
  ])('%s?%s is refused', async (path, form, status, cause) => {
    const errorType = status === 400 ? 'bad_data' : 'execution';
    expect(await ask(path, form)).toEqual([
      status,
      { status: 'error', errorType, error: expect.stringContaining(cause) },
    ]);
  });
});

test.each([
  ['GET', '/-/healthy', 200],
  ['HEAD', '/-/ready', 200],
  ['GET', '/api/v1/status/buildinfo', 200],
  ['GET', '//api/v1/labels', 200],
  ['GET', '/api/v2/query', 404],
  ['PUT', '/api/v1/query', 405],
])('%s %s gives %d', async (method, path, status) => {
  expect((await fetch(url + path, { method })).status).toBe(status);
});

test('too long a body is refused', async () => {
  const body = new URLSearchParams({ query: 'up', padding: 'x'.repeat(2 ** 21) });
  const response = await fetch(`${url}/api/v1/query`, { method: 'POST', body });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('the body is over')]);
});

test('it drops connections while it is down', async () => {
  let isUp = false;
  const server = await servePrometheus({ ...options, isUp: () => isUp });
  onTestFinished(server.close);
  await expect(fetch(`${server.url}/-/ready`)).rejects.toThrow('fetch failed');
  isUp = true;
  expect((await fetch(`${server.url}/-/ready`)).status).toBe(200);
});

test('a client library reads it, with the right password only', async () => {
  const server = await servePrometheus({ ...options, accepts: (name, word) => name === 'reader' && word === 'a:b' });
  onTestFinished(server.close);
  const refusal = await fetch(`${server.url}/api/v1/labels`);
  expect([refusal.status, refusal.headers.get('www-authenticate')]).toEqual([401, 'Basic']);
  const client = (password: string) =>
    new PrometheusDriver({ endpoint: server.url, auth: { username: 'reader', password } });
  await expect(client('a').instantQuery('up')).rejects.toBeDefined();

  const driver = client('a:b');
  const [start, end] = [new Date(10_000), new Date(30_000)];
  expect((await driver.instantQuery('sum(queue)', end)).result).toMatchObject([{ value: { time: end, value: 30.5 } }]);
  const { result } = await driver.rangeQuery('queue{pod="a"}', start, end, 10);
  expect(result).toMatchObject([{ values: [{ value: 10 }, { value: 20 }, { value: 30 }] }]);
  expect(await driver.series('queue', start, end)).toMatchObject([{ labels: { pod: 'a' } }, { labels: { pod: 'b' } }]);
  expect(await driver.labelValues('pod')).toEqual(['a', 'b']);
});
