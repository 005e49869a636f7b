import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { FINALIZER } from '../../../analyzer/controller/resource-loop.ts';
import { LEASE_NAME, LEASE_SECONDS } from '../../../analyzer/process/election.ts';
import { runAnalyzer } from '../../../analyzer/process/run-analyzer.ts';
import { analyzerSettings } from '../../../analyzer/settings.ts';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { validSpec } from '../../../analyzer/testing/specs.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { packagePath } from '../../../platform/installation.ts';
import { endpoint, sliceObject } from '../../../platform/testing/objects.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';

// The tests of this file follow one deployment through its life, in order.

const namespace = `controller-${randomUUID().slice(0, 8)}`;
const PASSWORD = 'correct-horse';
const EVEN = '{"a":{"10.0.0.1":50,"10.0.0.2":50}}';
const PLACES = { HTTPRoute: 'gateway.networking.k8s.io', L4Route: 'gateway.k8s.f5.com' };

const objectOf = (apiVersion, kind, name, spec?) => ({ apiVersion, kind, metadata: { namespace, name }, spec });
const route = (kind) => ({
  ...objectOf(`${PLACES[kind]}/v1`, kind, 'chat', { rules: [{ backendRefs: [{ name: 'a', port: 8000 }] }] }),
  metadata: { namespace, name: 'chat', annotations: { theirs: 'kept' } },
});
const analyzer = (name) =>
  objectOf(
    ANALYZER_API_VERSION,
    ANALYZER_KIND,
    name,
    validSpec({
      applications: Object.entries(PLACES).map(([kind, group]) => ({ kind, group, namespace, name: 'chat' })),
      // Nothing listens there, so every pod gets the same weight.
      dataSources: [{ name: 'dead', endpoint: `http://reader:${PASSWORD}@127.0.0.1:1` }],
    }),
  );

let kind: KindCluster;
let shipped: Record<string, KubeObject>;
const logs = [];
const live = ({ apiVersion, kind: name, metadata }) => kind.api.get(apiVersion, name, namespace, metadata.name);
const list = (name) => kind.api.list('v1', name, { namespace });
const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 200 });
const annotations = () =>
  Promise.all(Object.keys(PLACES).map(async (name) => (await live(route(name))).metadata.annotations));
const BARE = [{ theirs: 'kept' }, { theirs: 'kept' }];
const WEIGHED = BARE.map((theirs) => ({ ...theirs, [WEIGHTS_ANNOTATION]: EVEN }));
const reasons = async (name) => (await live(analyzer(name))).status?.conditions.map(({ reason }) => reason);
const lease = async () => (await live(objectOf('coordination.k8s.io/v1', 'Lease', LEASE_NAME)))?.spec;
const scale = (replicas) => kind.api.patch(shipped.Deployment, { spec: { replicas } });
const fromPod = (name, path) => kind.api.text(`/api/v1/namespaces/${namespace}/pods/${name}/${path}`);
const podNames = async () => (await list('Pod')).map(({ metadata }) => metadata.name);

async function logOf(pod) {
  const entries = (await fromPod(pod, 'log?container=analyzer')).trim().split('\n').map(JSON.parse);
  logs.push(...entries);
  return entries;
}

/** deploy/analyzer.yaml in a namespace of its own, which is all that it may watch. */
function readShipped() {
  const text = readFileSync(packagePath('deploy/analyzer.yaml'), 'utf8').replaceAll('weighbridge-system', namespace);
  const objects = Object.fromEntries(parseAllDocuments(text).map((each) => [each.get('kind'), each.toJS()]));
  const { ClusterRole, ClusterRoleBinding, Deployment } = objects;
  ClusterRole.metadata.name = ClusterRoleBinding.roleRef.name = namespace;
  Object.assign(ClusterRoleBinding, { kind: 'RoleBinding', metadata: { namespace, name: namespace } });
  Deployment.spec.replicas = 0;
  const args = ['--write', '--namespace', namespace];
  const { containers } = Deployment.spec.template.spec;
  for (const container of containers) container.image = kind.images.weighbridge;
  containers[0].args = args;
  return objects;
}

beforeAll(async () => {
  kind = await testCluster();
  shipped = readShipped();
  const objects = [
    ...Object.values(shipped),
    objectOf('v1', 'Service', 'a', { clusterIP: 'None', ipFamilies: ['IPv4'] }),
    sliceObject('a', [endpoint('a0', '10.0.0.1'), endpoint('a1', '10.0.0.2')], { namespace }),
    ...Object.keys(PLACES).map(route),
    analyzer('main'),
  ];
  for (const object of objects) await kind.api.apply(object);
});

afterAll(async () => {
  await scale(0);
  for (const object of await kind.api.list(ANALYZER_API_VERSION, ANALYZER_KIND, { namespace })) {
    await kind.api.patch(object, { metadata: { finalizers: null } });
  }
  await Promise.all([shipped.Namespace, shipped.ClusterRole].map((object) => kind.api.delete(object)));
});

test('a dry run decides, and changes nothing', async () => {
  const state = async () => [await live(analyzer('main')), await annotations(), await lease()];
  const before = await state();
  const entries = [];
  const stopping = new AbortController();
  const writeLine = (line) => entries.push(JSON.parse(line));
  const options = { config: kind.config, namespaces: [namespace], settings: analyzerSettings.parse({}), writeLine };
  const running = runAnalyzer(options, stopping.signal);
  await eventually(() => entries.map(({ type }) => type)).toEqual(expect.arrayContaining(['decision', 'warning']));
  stopping.abort();
  await running;
  expect(await state()).toEqual(before);
  expect((await list('Event')).filter(({ source }) => source.component === 'weighbridge')).toEqual([]);
});

test('of two ready replicas one leads, and writes weights, a finalizer, a status and Events', async () => {
  await scale(2);
  await eventually(async () => (await live(shipped.Deployment)).status.readyReplicas).toBe(2);
  await eventually(() => reasons('main')).toEqual([
    'Accepted',
    'Resolved',
    'DataSourceFailed',
    'NotReduced',
    'PodsServing',
  ]);
  expect(await annotations()).toEqual(WEIGHED);
  expect((await live(analyzer('main'))).metadata.finalizers).toEqual([FINALIZER]);
  await eventually(async () => (await list('Event')).map(({ reason }) => reason)).toContain('DataSourceFailed');
  const { holderIdentity } = await lease();
  expect(await podNames()).toContain(holderIdentity);
  for (const pod of await podNames()) {
    const isLeader = pod === holderIdentity;
    expect((await logOf(pod)).some(({ type }) => type === 'decision')).toBe(isLeader);
    expect(await fromPod(`${pod}:8080`, 'proxy/metrics')).toContain(
      `\nweighbridge_analyzer_leader ${Number(isLeader)}`,
    );
  }
});

test('a leader that is stopped hands over its Lease without letting it lapse', async () => {
  const before = await lease();
  await kind.api.delete(objectOf('v1', 'Pod', before.holderIdentity));
  await eventually(async () => (await lease()).leaseTransitions).toBe(before.leaseTransitions + 1);
  expect(Date.parse((await lease()).acquireTime) - Date.parse(before.renewTime)).toBeLessThan(LEASE_SECONDS * 1000);
});

test('the older claim wins', async () => {
  await kind.api.apply(analyzer('heir'));
  await eventually(() => reasons('heir')).toContain('RouteClaimed');
  await kind.api.delete(analyzer('heir'));
  await eventually(() => live(analyzer('heir'))).toBeUndefined();
  expect([await annotations(), await reasons('main')]).toEqual([WEIGHED, expect.arrayContaining(['Resolved'])]);
});

test('intelligentLB turns it off and on', async () => {
  const turn = (intelligentLB) => kind.api.apply(objectOf('k8s.f5.com/v1', 'CNEInstance', 'bnk', { intelligentLB }));
  await turn({ enabled: false });
  await eventually(() => reasons('main')).toEqual(['IntelligentLBOff']);
  expect(await annotations()).toEqual(BARE);
  await turn(true);
  await eventually(annotations).toEqual(WEIGHED);
});

test('nothing was forbidden to it, and it wrote no password', async () => {
  await logOf((await lease()).holderIdentity);
  const troubles = logs.filter(({ level }) => level !== 'info').map(({ code }) => code);
  expect(new Set(troubles)).toEqual(new Set(['DataSourceFailed', 'RouteClaimed', 'IntelligentLBOff']));
  expect(JSON.stringify([logs, await list('Event'), (await live(analyzer('main'))).status])).not.toContain(PASSWORD);
});

test('deletion waits while the controller is down, and then takes the annotations with it', async () => {
  await scale(0);
  await vi.waitUntil(async () => (await podNames()).length === 0, { timeout: 60_000, interval: 200 });
  await kind.api.delete(analyzer('main'));
  expect((await live(analyzer('main'))).metadata.deletionTimestamp).toBeDefined();
  expect(await annotations()).toEqual(WEIGHED);
  await scale(1);
  await eventually(() => live(analyzer('main'))).toBeUndefined();
  expect(await annotations()).toEqual(BARE);
});
