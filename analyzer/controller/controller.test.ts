import { expect, test, vi } from 'vitest';
import { CAPACITY_ANNOTATION, readCapacityReduction } from '../../platform/annotations/capacity.ts';
import { readWeights, WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { KubeError } from '../../platform/kube/kube-error.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { putService, routeObject } from '../../platform/testing/objects.ts';
import { VirtualTime } from '../../platform/virtual-time.ts';
import { analyzerSettings } from '../settings.ts';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../spec.ts';
import { samplesOf, steadyReading } from '../testing/readings.ts';
import { application, builtinScript, validSpec } from '../testing/specs.ts';
import { startController } from './controller.ts';

const EVEN = '{"a":{"10.0.0.1":50,"10.0.0.2":50}}';
const THROTTLING = {
  script: builtinScript(['vLLM'], { dynamicCapacityReduction: { enabled: true, aggressiveness: 'high' } }),
};
const resource = (name, changes = {}) => ({
  apiVersion: ANALYZER_API_VERSION,
  kind: ANALYZER_KIND,
  metadata: { name },
  spec: validSpec(changes),
});

function setUp(changes = {}, loads = [{}, {}]) {
  const time = new VirtualTime();
  const clock = time.clock('analyzer');
  const cluster = new MemoryCluster(clock);
  putService(cluster, 'a', { a0: '10.0.0.1', a1: '10.0.0.2' });
  for (const name of ['chat', 'code']) cluster.put(routeObject(name, [{ a: 1 }], { theirs: 'kept' }));
  cluster.put(resource('main', changes));
  const source = { isDown: false, frozenAtMs: undefined, askedAtMs: [] };
  const warnings = [];
  const log = ({ code }) => code && warnings.push(code);
  const query = async (_, atMs) => {
    source.askedAtMs.push(atMs);
    if (source.isDown) throw new Error('connection refused');
    return loads.flatMap((load, index) =>
      samplesOf(steadyReading(source.frozenAtMs ?? atMs, load), { instance: `10.0.0.${index + 1}:8000` }),
    );
  };
  const start = () =>
    startController({ cluster, clock, connect: () => query, log, settings: analyzerSettings.parse({}) });
  const annotations = (name = 'chat') => cluster.get('HTTPRoute', 'default', name).metadata.annotations;
  return {
    cluster,
    source,
    warnings,
    start,
    annotations,
    controller: start(),
    until: (seconds) => time.runUntil(seconds * 1000),
    weights: (name = 'chat') => annotations(name)[WEIGHTS_ANNOTATION],
    percent: () => readCapacityReduction(annotations()[CAPACITY_ANNOTATION] ?? '')?.percent ?? 0,
    reasons: (name = 'main') =>
      cluster.get(ANALYZER_KIND, 'default', name).status.conditions.map(({ reason }) => reason),
  };
}

test('analyzers whose cycles fall together share one query, and each reports its failure', async () => {
  const { cluster, source, until, weights, reasons } = setUp();
  cluster.put(resource('other', { applications: [application('code')] }));
  await until(5);
  expect([weights('chat'), weights('code')]).toEqual([EVEN, EVEN]);
  source.isDown = true;
  await until(15);
  expect(source.askedAtMs).toEqual([0, 10_000]);
  for (const name of ['main', 'other']) expect(reasons(name)).toContain('DataSourceFailed');
});

test('annotates each application that exists, and releases one that is dropped', async () => {
  const { cluster, until, weights, reasons } = setUp({ applications: ['chat', 'absent', 'code'].map(application) });
  await until(5);
  expect([weights('chat'), weights('code')]).toEqual([EVEN, EVEN]);
  expect(reasons()).toContain('RouteNotFound');
  cluster.put(resource('main'));
  await until(5);
  expect([weights('chat'), weights('code')]).toEqual([EVEN, undefined]);
});

test('writes nothing while nothing changes', async () => {
  const { cluster, until } = setUp();
  const written = [];
  cluster.watch(({ kind }) => written.push(kind));
  await until(0);
  expect(written.splice(0)).toContain('HTTPRoute');
  await until(300);
  expect(written).toEqual([]);
});

test('deletion waits while the controller is down, and the annotations go first', async () => {
  const { cluster, controller, start, until, annotations, percent } = setUp(THROTTLING, [
    { waiting: 50 },
    { waiting: 50 },
  ]);
  await until(10);
  await controller.stop();
  await cluster.delete(resource('main'));
  await until(60);
  expect([cluster.list(ANALYZER_KIND).length, percent()]).toEqual([1, 20]);
  const order = [];
  cluster.watch(({ kind }) => order.push(kind));
  start();
  await until(60);
  expect([order, cluster.list(ANALYZER_KIND), annotations()]).toEqual([
    ['HTTPRoute', ANALYZER_KIND],
    [],
    { theirs: 'kept' },
  ]);
});

test('the older claim wins, until it is deleted', async () => {
  const { cluster, until, weights, reasons } = setUp();
  await until(5);
  for (const name of ['heir', 'passing']) cluster.put(resource(name));
  await until(6);
  await cluster.delete(resource('passing'));
  await until(7);
  expect([weights(), reasons('heir')[1], reasons()[1]]).toEqual([EVEN, 'RouteClaimed', 'Resolved']);
  await cluster.delete(resource('main'));
  await until(20);
  expect([weights(), reasons('heir')[1]]).toEqual([EVEN, 'Resolved']);
});

test.each([
  [true, EVEN],
  [{ enabled: true }, EVEN],
  [{ enabled: false }, undefined],
  [undefined, undefined],
])('follows intelligentLB: %j', async (intelligentLB, expected) => {
  const { cluster, until, weights } = setUp();
  await until(5);
  cluster.put({ apiVersion: 'k8s.f5.com/v1', kind: 'CNEInstance', metadata: { name: 'bnk' }, spec: { intelligentLB } });
  await until(6);
  expect(weights()).toBe(expected);
});

test('a restart moves neither the weights nor the ladder', async () => {
  const { controller, start, until, annotations, weights, percent } = setUp(THROTTLING, [
    { waiting: 90, gapSeconds: 0.06 },
    { waiting: 10 },
  ]);
  await until(25);
  const before = annotations();
  expect(readWeights(weights()).entries[0].weight).toBeLessThan(50);
  await controller.stop();
  start();
  await until(34);
  expect([annotations(), percent()]).toEqual([before, 50]);
  await until(35);
  expect(percent()).toBe(80);
});

test('an edit does not hurry the ladder', async () => {
  const { cluster, until, percent } = setUp(THROTTLING, [{ waiting: 50 }, { waiting: 50 }]);
  await until(11);
  cluster.put(resource('main', { ...THROTTLING, name: 'edited' }));
  await until(19);
  expect(percent()).toBe(20);
});

test('a dead data source is reported, keeps the weights and releases the ladder', async () => {
  const { source, until, weights, percent, reasons } = setUp(THROTTLING, [
    { waiting: 90, gapSeconds: 0.06 },
    { waiting: 10 },
  ]);
  await until(20);
  const before = weights();
  source.isDown = true;
  await until(300);
  expect([weights(), percent(), reasons()[2]]).toEqual([before, 0, 'DataSourceFailed']);
});

test('an invalid spec is reported and writes no weights', async () => {
  const { until, weights, reasons } = setUp({ schedule: '5s' });
  await until(30);
  expect([weights(), reasons()]).toEqual([undefined, ['InvalidSpec']]);
});

test('metrics that stay stale are reported once', async () => {
  const { cluster, source, until, warnings } = setUp();
  source.frozenAtMs = 0;
  await until(400);
  const written = [];
  cluster.watch(({ kind }) => written.push(kind));
  await until(900);
  expect([warnings, written]).toEqual([['MetricsMissing'], []]);
});

test.each([
  ['prunes the status', undefined, []],
  ['has no status subresource', new KubeError(404, 'not found'), ['StatusRefused']],
  ['refuses the status', new KubeError(422, 'invalid'), ['StatusRefused']],
])('a CRD that %s causes no repeated writes', async (_, refusal, expected) => {
  const { cluster, until, weights, warnings } = setUp({ applications: ['chat', 'code'].map(application) });
  const patch = cluster.patch.bind(cluster);
  let statusWrites = 0;
  cluster.patch = async (object, change, subresource) => {
    if (!subresource) return patch(object, change);
    statusWrites++;
    if (refusal) throw refusal;
  };
  await until(300);
  expect([statusWrites, cluster.list('Event').length, weights('code')]).toEqual([1, 5, EVEN]);
  cluster.put(resource('main'));
  await until(600);
  expect([statusWrites, weights('chat'), weights('code'), warnings]).toEqual([2, EVEN, undefined, expected]);
});

test.each([
  [409, 1, []],
  [500, 10, ['ReconcileFailed']],
])('a finalizer that meets a %i is retried in %is, whatever the schedule', async (status, seconds, expected) => {
  const { cluster, until, annotations, weights, warnings } = setUp({ schedule: '1d' });
  vi.spyOn(cluster, 'patch').mockRejectedValueOnce(new KubeError(status, 'failed'));
  await until(seconds - 0.5);
  expect(annotations()).toEqual({ theirs: 'kept' });
  await until(seconds);
  expect([weights(), warnings]).toEqual([EVEN, expected]);
});
