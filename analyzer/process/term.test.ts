import { HttpResponse, http } from 'msw';
import { setupServer } from 'msw/node';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { realClock, wallNowMs } from '../../platform/real-clock.ts';
import { putService, routeObject } from '../../platform/testing/objects.ts';
import { analyzerSettings } from '../settings.ts';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../spec.ts';
import { application, validSpec } from '../testing/specs.ts';
import { ProcessMetrics } from './telemetry.ts';
import { startTerm } from './term.ts';

const urlOf = (name) => `http://127.0.0.1:1/${name}`;
const ECHO = 'import json, sys\nsys.exit("{endpoint} as {username}".format(**json.load(sys.stdin)["data_source"]))';
let requests = [];
const server = setupServer(
  http.post(urlOf(':name/api/v1/query'), ({ request, params: { name } }) => {
    requests.push([name, request.headers.get('authorization')]);
    if (name === 'hung') return new Promise(() => {});
    if (name === 'echo') return HttpResponse.json({ status: 'error', error: 'hunter2 is wrong' }, { status: 401 });
    return HttpResponse.json({ status: 'success', data: { resultType: 'vector', result: [] } });
  }),
);
beforeAll(() => server.listen({ onUnhandledRequest: 'error' }));
afterAll(() => server.close());

/** One route and one resource for each name, which is also the path of its data source. */
function setUp(names, options = {}) {
  requests = [];
  const clock = realClock(wallNowMs, (error) => expect.unreachable(String(error)));
  const cluster = new MemoryCluster(clock);
  putService(cluster, 'a', { a0: '10.0.0.1' });
  cluster.put({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'scripted' }, data: { 'echo.py': ECHO } });
  for (const name of names) {
    const dataSources = [{ name, endpoint: urlOf(name), username: 'u', password: 'hunter2' }];
    const spec = validSpec({ applications: [application(name)], dataSources, ...(name === 'bad' && { schedule: 1 }) });
    if (name === 'scripted') spec.script = { type: 'custom', custom: { configMapRef: { name, key: 'echo.py' } } };
    cluster.put(routeObject(name, [{ a: 1 }]));
    cluster.put({ apiVersion: ANALYZER_API_VERSION, kind: ANALYZER_KIND, metadata: { name }, spec });
  }
  const [written, logged] = [[], []];
  cluster.watch((object) => written.push(object));
  const metrics = new ProcessMetrics({ isLeading: () => true, areWatchesHealthy: () => true });
  const ports = { cluster, clock, log: (entry) => logged.push(entry), settings: analyzerSettings.parse({}) };
  const term = startTerm({ ...ports, metrics, mayWrite: () => true, ...options });
  onTestFinished(() => term.stop());
  const weighed = () => written.filter(({ kind }) => kind === 'HTTPRoute').map(({ metadata }) => metadata.name);
  const warned = (code) => vi.waitUntil(() => logged.find((entry) => entry.code === code), { timeout: 20_000 });
  return { term, written, logged, metrics, weighed, warned };
}

test('a hung source and a bad resource delay no other, and a cycle cut short leaves no trace', async () => {
  const { term, logged, metrics, weighed, warned } = setUp(['hung', 'bad', 'good']);
  await warned('MetricsMissing');
  await term.stop();
  expect(weighed()).toEqual(['good']);
  expect(new Set(logged.map(({ analyzer }) => analyzer))).toEqual(new Set(['default/bad', 'default/good']));
  const page = await metrics.registry.metrics();
  expect(page).toContain('weighbridge_analyzer_decisions_total 1\n');
  expect(page).toContain('weighbridge_analyzer_warnings_total{code="InvalidSpec"} 1\n');
  expect(page).toContain('weighbridge_analyzer_query_duration_seconds_count{result="success"} 1\n');
});

test('a dry run decides and writes nothing', async () => {
  const { written, logged, warned } = setUp(['good'], { mayWrite: undefined });
  await warned('MetricsMissing');
  expect([logged[0].type, written]).toEqual(['decision', []]);
});

test('a replica whose Lease is in doubt writes nothing', async () => {
  const { written, warned } = setUp(['good'], { mayWrite: () => false });
  expect([(await warned('ReconcileFailed')).message, written]).toEqual(['this replica no longer leads', []]);
});

test("another Prometheus does not get the source's credentials", async () => {
  await setUp(['good'], { prometheusUrl: urlOf('other') }).warned('MetricsMissing');
  expect(requests).toEqual([['other', null]]);
});

test('a password in an error reaches neither the status nor an Event', async () => {
  const { written, warned } = setUp(['echo']);
  await warned('DataSourceFailed');
  const text = JSON.stringify(written.map(({ status, message }) => [status, message]));
  expect(text).toContain('[redacted] is wrong');
  expect(text).not.toContain('hunter2');
});

test('no script runs unless it is allowed', async () => {
  const { logged, warned } = setUp(['scripted']);
  await warned('UnsupportedScript');
  expect(logged).toHaveLength(1);
});

test('a script is sent to the other Prometheus, with its credentials', async () => {
  const { warned } = setUp(['scripted'], { scripts: 'here', prometheusUrl: 'http://other:secret@127.0.0.1:1/' });
  expect((await warned('ScriptFailed')).message).toMatch(/\nhttp:\/\/127.0.0.1:1 as other$/);
});
