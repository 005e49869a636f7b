import { expect, test } from 'vitest';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { putService, routeObject } from '../../platform/testing/objects.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import { startController } from '../controller/controller.ts';
import { analyzerSettings } from '../settings.ts';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../spec.ts';
import { application, validSpec } from '../testing/specs.ts';

const SOURCE = { name: 'main', endpoint: 'http://prometheus.invalid', username: 'me', password: 'hunter2' };
const GOOD = '{"10.0.0.1":7,"10.0.0.2":0,"fd00::3":2}';
const WRITTEN = '{"a":{"10.0.0.1":7,"10.0.0.2":0},"b":{"fd00::3":2}}';
const success = (weights) => ({ stdout: `{"status":"success","weights":${weights}}` });
const configMap = (source) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'c' },
  data: { 'w.py': source },
});
const resource = (changes = {}) => ({
  apiVersion: ANALYZER_API_VERSION,
  kind: ANALYZER_KIND,
  metadata: { name: 'main' },
  spec: validSpec({
    dataSources: [SOURCE],
    script: {
      type: 'custom',
      custom: { configMapRef: { name: 'c', key: 'w.py' }, parameters: [{ key: 'k', value: 'v' }] },
    },
    ...changes,
  }),
});

function setUp(settings = {}, ports = {}) {
  const time = new VirtualTime();
  const clock = time.clock('analyzer');
  const cluster = new MemoryCluster(clock);
  putService(cluster, 'a', { a0: '10.0.0.1', a1: '10.0.0.2' });
  putService(cluster, 'b', { b0: 'fd00::3' });
  for (const name of ['chat', 'code']) cluster.put(routeObject(name, [{ a: 1, b: 1 }]));
  cluster.put(configMap('first'));
  cluster.put(resource());
  const script = { ending: success(GOOD) };
  const jobs = [];
  const entries = [];
  const runScript = async ({ source, input }) => {
    jobs.push({ source, ...JSON.parse(input) });
    return { stdout: '', stderr: '', exitCode: 0, ...script.ending };
  };
  const log = (entry) => entries.push(entry);
  const connect = () => async () => [];
  startController({ cluster, clock, connect, log, settings: analyzerSettings.parse(settings), runScript, ...ports });
  return {
    cluster,
    script,
    jobs,
    entries,
    until: (seconds) => time.runUntil(seconds * 1000),
    weights: () => cluster.get('HTTPRoute', 'default', 'chat').metadata.annotations?.[WEIGHTS_ANNOTATION],
    complaint: () =>
      cluster.get(ANALYZER_KIND, 'default', 'main').status.conditions.find(({ status }) => status === 'False'),
  };
}

test('gives it members, sources, parameters and its last state', async () => {
  const { script, jobs, until } = setUp();
  await until(0);
  script.ending = { stdout: `{"status":"success","weights":${GOOD},"state":{"custom_plugin_state":{"n":"1"}}}` };
  await until(20);
  const source = { ...SOURCE, type: 'prometheus' };
  expect(jobs[0].state).toEqual({});
  expect(jobs.at(-1)).toEqual({
    source: 'first',
    action: 'run',
    pool_member_ips: { a: { member_ips: ['10.0.0.1', '10.0.0.2'] }, b: { member_ips: ['fd00::3'] } },
    pod_ip_mapping: { a0: '10.0.0.1', a1: '10.0.0.2', b0: 'fd00::3' },
    data_source: source,
    data_sources: { main: source },
    parameters: { k: 'v' },
    state: { custom_plugin_state: { n: '1' } },
  });
});

test('gives the members as a list by an assumption', async () => {
  const { jobs, until } = setUp({ assumptions: { scriptMembers: 'list' } });
  await until(0);
  expect(jobs[0].pool_member_ips).toEqual(['10.0.0.1', '10.0.0.2', 'fd00::3']);
});

test('follows edits, routes and deletion, with a cleanup for every init', async () => {
  const { cluster, jobs, until, weights } = setUp();
  const calls = async (seconds) => {
    await until(seconds);
    return jobs.splice(0).map(({ source, action }) => `${source} ${action}`);
  };
  expect(await calls(10)).toEqual(['first init', 'first run', 'first run']);
  cluster.put(configMap('second'));
  expect(await calls(20)).toEqual(['first cleanup', 'second init', 'second run']);
  cluster.put(resource({ applications: ['chat', 'code'].map(application) }));
  expect(await calls(20)).toEqual(['second run', 'second init', 'second run']);
  await cluster.delete(resource());
  expect(await calls(60)).toEqual(['second cleanup', 'second cleanup']);
  expect(weights()).toBeUndefined();
});

test.each([
  [{}, GOOD, WRITTEN],
  [{}, '{"10.0.0.1":"3","FD00:0::3":1.0}', '{"a":{"10.0.0.1":3},"b":{"fd00::3":1}}'],
  [{}, '{"10.0.0.1":0.75,"10.0.0.2":0,"fd00::3":0.25}', '{"a":{"10.0.0.1":75,"10.0.0.2":0},"b":{"fd00::3":25}}'],
  [{}, '{"10.0.0.1":1e308,"10.0.0.2":1e308}', '{"a":{"10.0.0.1":50,"10.0.0.2":50}}'],
  [
    { numbers: 'float', keys: 'pool' },
    '{"10.0.0.1":0.75,"fd00::3":2}',
    '{"pool-1":{"10.0.0.1":0.75},"pool-2":{"fd00::3":2.0}}',
  ],
  [
    { scope: 'backend' },
    '{"10.0.0.1":0.1,"10.0.0.2":0.3,"fd00::3":0.6}',
    '{"a":{"10.0.0.1":25,"10.0.0.2":75},"b":{"fd00::3":100}}',
  ],
])('with %j, writes %s as %s', async (annotation, given, written) => {
  const { script, until, weights } = setUp({ annotation });
  script.ending = success(given);
  await until(0);
  expect(weights()).toBe(written);
});

test.each([
  [{ stopped: 'timeout', exitCode: null }, 'timed out after 10s'],
  [{ stopped: 'flood', exitCode: null }, 'flooded its output'],
  [{ exitCode: null }, 'was ended by a signal'],
  [{ ...success(GOOD), exitCode: 1, stderr: 'KeyError: hunter2' }, 'exited with code 1\nKeyError: [redacted]'],
  [{}, 'printed nothing'],
  [{ stdout: `hello\n${success(GOOD).stdout}` }, 'something other than one JSON object'],
  [{ stdout: '{"status":"error","message":"no hunter2"}' }, 'reported an error: no [redacted]'],
  [{ stdout: `{"weights":${GOOD}}` }, 'gave nothing as its status'],
  [success(`${GOOD},"state":3`), 'gave 3 as its state'],
  [success('[1]'), 'gave a list as its weights'],
  [success('{}'), 'gave no weights'],
  [success('{"10.0.0.1":-2}'), 'the negative weight -2'],
  [success('{"10.0.0.1":NaN}'), '"NaN" as its weight'],
  [success('{"10.0.0.1":1e999}'), 'Infinity as its weight'],
  [success('{"10.0.0.1":true}'), 'true as its weight'],
  [success('{"10.0.0.1":0}'), 'all zero'],
  [success('{"10.0.0.9":1}'), 'the unknown address 10.0.0.9'],
  [success('{"10.0.0.1:8000":1}'), 'not an IP address'],
])('%j keeps the last good weights, and says why', async (ending, cause) => {
  const { script, entries, until, weights, complaint } = setUp();
  await until(0);
  script.ending = ending;
  await until(20);
  expect(weights()).toBe(WRITTEN);
  expect(complaint()).toMatchObject({ reason: 'ScriptFailed', message: expect.stringContaining(cause) });
  expect(entries.filter(({ code }) => code === 'ScriptFailed')).toHaveLength(2);
  expect(entries.at(-1).scriptCalls[0].failure).toContain(cause);
  expect(JSON.stringify(entries)).not.toContain('hunter2');
  script.ending = success('{"10.0.0.1":1}');
  await until(30);
  expect(weights()).toBe('{"a":{"10.0.0.1":1}}');
});

test('a failed init is tried again before any run', async () => {
  const { script, jobs, until, weights } = setUp();
  script.ending = { exitCode: 1 };
  await until(10);
  expect([jobs.map(({ action }) => action), weights()]).toEqual([['init', 'init'], undefined]);
});

test('a ConfigMap that goes leaves the weights', async () => {
  const { cluster, until, weights, complaint } = setUp();
  await until(0);
  await cluster.delete(configMap(''));
  await until(10);
  expect([weights(), complaint().message]).toEqual([WRITTEN, "the script's ConfigMap default/c was not found"]);
});

test.each([
  [undefined, 'no runner is configured'],
  [() => Promise.reject(new Error('refused')), 'could not run: refused'],
])('the status tells of a runner that is absent or broken', async (runScript, cause) => {
  const { until, complaint } = setUp({}, { runScript });
  await until(0);
  expect(complaint().message).toContain(cause);
});
