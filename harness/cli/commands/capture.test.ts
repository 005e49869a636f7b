import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HttpResponse } from 'msw';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import { mergePatch } from '../../../platform/json.ts';
import { collectionPath, WATCHABLE_RESOURCES } from '../../../platform/kube/kube-resource.ts';
import { answer, failure, mockApiServer, notServed, page } from '../../../platform/kube/testing/mock-api-server.ts';
import { matrixOf, OBJECTS, privateWordsIn, SERIES } from '../../../testing/capture/sample-cluster.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';

const KUBECONFIG = JSON.stringify({
  'current-context': 'prod',
  clusters: [{ name: 'prod', cluster: { server: 'https://127.0.0.1:1' } }],
  users: [{ name: 'me', user: { token: 'cluster-token' } }],
  contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'me' } }],
});
const PODS = 'GET /api/v1/namespaces/acme-llm/pods';
const ROUTES = 'GET /apis/gateway.networking.k8s.io/v1/httproutes';
const PROXY = 'GET /api/v1/namespaces/watch/services/prometheus:9090/proxy/api/v1';
const THROUGH_PROXY = ['--prometheus-service', 'watch/prometheus:9090'];
const forbidden = failure(403, 'Forbidden', 'User "me" cannot list this');

const server = mockApiServer();
const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);
const capture = (...flags) => weighbridge('capture', '--context', 'prod', ...flags);
const itemsOf = ({ stdout }) => JSON.parse(stdout).items;

function serve(answerFor) {
  server.on('GET /api/v1/nodes', answerFor(ofKind(OBJECTS, 'Node')));
  for (const resource of WATCHABLE_RESOURCES.filter(({ kind }) => kind !== 'L4Route')) {
    for (const namespace of [undefined, 'acme-llm']) {
      const objects = ofKind(OBJECTS, resource.kind).filter(
        ({ metadata }) => !namespace || metadata.namespace === namespace,
      );
      server.on(`GET ${collectionPath(resource, namespace)}`, answerFor(objects));
    }
  }
}

// The first import of the Kubernetes client is slow, and belongs to no one test.
await import('../../tools/capture/capture.ts');
beforeEach(() => {
  vi.stubEnv('KUBECONFIG', join(folderWith({ config: KUBECONFIG }), 'config'));
  serve((objects) => page('1', objects));
  for (const object of ofKind(OBJECTS, 'ConfigMap')) {
    server.on(`GET /api/v1/namespaces/acme-llm/configmaps/${object.metadata.name}`, answer(object));
  }
});
afterEach(() => vi.unstubAllEnvs());

test('only GETs, and neither asks for nor shows a secret or an unrelated object', async () => {
  server.on(`${PROXY}/query`, answer(matrixOf(SERIES)));
  const captured = await capture(...THROUGH_PROXY);
  expect(captured.code).toBe(0);
  expect(
    itemsOf(captured)
      .map(({ kind }) => kind)
      .join(' '),
  ).toBe(
    'Capture HTTPRoute F5BigAnalyzer F5BigAnalyzer Service Service EndpointSlice Pod Pod ConfigMap Node PrometheusResult',
  );
  expect(captured.stdout).not.toMatch(/hunter2|cluster-token|acme-other|acme-payroll/);
  const routes = server.requests.map(({ route }) => route);
  expect(routes.filter((route) => !route.startsWith('GET ') || /secret|acme-source|configmaps$/.test(route))).toEqual(
    [],
  );
});

test('stays in the namespaces that are named, and reads every page', async () => {
  const [first, second] = ofKind(OBJECTS, 'Pod');
  server.on(PODS, page('1', [first], 'more'), page('1', [second]));
  expect(ofKind(itemsOf(await capture('--namespace', 'acme-llm')), 'Pod')).toHaveLength(2);
  expect(server.seen(PODS).map(({ query }) => query)).toEqual([{ limit: '500' }, { limit: '500', continue: 'more' }]);
  expect(server.requests.filter(({ route }) => !route.includes('/namespaces/acme-llm/'))).toEqual([]);
});

test('tells a kind that is empty from one that is forbidden or not installed', async () => {
  server.on(PODS, forbidden);
  const captured = await capture();
  expect(captured).toMatchObject({
    code: 0,
    stderr: 'note: L4Route is not installed\nnote: this context may not read Pod in acme-llm\n',
  });
  const listOf = (kind) => ofKind(itemsOf(captured)[0].lists, kind)[0];
  expect(['CNEInstance', 'Pod', 'L4Route'].map(listOf)).toMatchObject([
    { outcome: 'listed', count: 0 },
    { outcome: 'forbidden', namespace: 'acme-llm' },
    { outcome: 'not-installed' },
  ]);
});

test.each([
  ['lists none', page('1', []), true],
  ['may not list them', forbidden, false],
])('lets inspect say that no analyzer is left only when it can know: it %s', async (_, reply, isKnown) => {
  server.on('GET /apis/k8s.f5net.com/v1alpha1/f5-big-analyzers', reply);
  const out = join(folderWith(), 'dump.json');
  await capture('--out', out);
  const [{ findings }] = JSON.parse((await weighbridge('inspect', out, '--json')).stdout).routes;
  expect(findings.some(({ code }) => code === 'weights-left-behind')).toBe(isKnown);
});

test.each([
  ['cannot be reached', () => server.on(ROUTES, () => HttpResponse.error()), 'failed'],
  ['refuses the credentials', () => server.on(ROUTES, failure(401, 'Unauthorized', 'Unauthorized')), 'Unauthorized'],
  ['is some other server', () => serve(() => notServed), 'no Kubernetes API'],
  ['forbids everything', () => serve(() => forbidden), '--namespace'],
])('gives 3 and writes nothing when the cluster %s', async (_, arrange, cause) => {
  arrange();
  const folder = folderWith();
  const stderr = expect.stringMatching(new RegExp(`^error: cannot read the cluster: .*${cause}`));
  expect(await capture('--out', join(folder, 'dump.json'))).toEqual({ code: 3, stdout: '', stderr });
  expect(readdirSync(folder)).toEqual([]);
});

test('overwrites a file only with --force', async () => {
  const out = join(folderWith({ 'dump.json': 'mine' }), 'dump.json');
  expect(await capture('--out', out)).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect(readFileSync(out, 'utf8')).toBe('mine');
  expect((await capture('--out', out, '--force')).code).toBe(0);
  expect(JSON.parse(readFileSync(out, 'utf8')).kind).toBe('List');
});

test.each([
  [[], '--context'],
  [['--context', 'other'], 'no context is named "other"'],
  [['--context', 'prod', '--namespace', '../secrets'], '--namespace'],
  [['--context', 'prod', '--prometheus', 'me:hunter2@127.0.0.1:1'], '--prometheus needs'],
  [['--context', 'prod', '--prometheus-service', 'a/b:1/../../secrets'], 'NAMESPACE/NAME:PORT'],
  [['--context', 'prod', '--span', '1h'], '--span needs'],
  [['--context', 'prod', '--span', '0s', ...THROUGH_PROXY], 'at least 1s'],
])('refuses %j before any request', async (flags, cause) => {
  const { code, stderr } = await weighbridge('capture', ...flags);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect(stderr).not.toContain('hunter2');
  expect(server.requests).toEqual([]);
});

describe('metrics', () => {
  const URL_FLAGS = ['--prometheus', 'https://me:hunter2@127.0.0.1:1/prom/'];

  test("come once each from a URL, with its credentials and not the cluster's", async () => {
    const elsewhere = { ...SERIES[0], metric: { ...SERIES[0].metric, namespace: 'acme-office' } };
    server.on('GET /prom/api/v1/query', answer(matrixOf([...SERIES, elsewhere])));
    expect(itemsOf(await capture(...URL_FLAGS, '--span', '5m')).at(-1).result).toEqual(matrixOf(SERIES));
    const [{ query, headers }] = server.seen('GET /prom/api/v1/query');
    expect(query.query).toMatch(/\[300s\]$/);
    expect(headers.authorization).toBe(`Basic ${btoa('me:hunter2')}`);
  });

  test('are thinned over a long span', async () => {
    server.on(`${PROXY}/query_range`, answer(matrixOf([])));
    expect((await capture(...THROUGH_PROXY, '--span', '1d')).stderr).toContain('note: Prometheus has no');
    const [{ query }] = server.seen(`${PROXY}/query_range`);
    expect([query.end - query.start, query.step]).toEqual([86_400, '240']);
  });

  test.each([
    [() => HttpResponse.redirect('https://127.0.0.1:1/elsewhere'), 'redirects are not followed'],
    [() => HttpResponse.text('hunter2 is wrong', { status: 401 }), 'HTTP 401: [redacted] is wrong'],
    [() => HttpResponse.html('<p>Sign in</p>'), 'not the result of a Prometheus query'],
  ])('that cannot be had give 3 (%#)', async (reply, cause) => {
    server.on('GET /prom/api/v1/query', reply);
    expect(await capture(...URL_FLAGS)).toEqual({ code: 3, stdout: '', stderr: expect.stringContaining(cause) });
  });
});

test('--anonymize leaves no name or address of the cluster', async () => {
  server.on(`${PROXY}/query`, answer(matrixOf(SERIES)));
  const captured = await capture('--anonymize', ...THROUGH_PROXY);
  expect(privateWordsIn(captured.stdout)).toEqual([]);
  const items = itemsOf(captured);
  const [{ metadata, status }] = ofKind(items, 'Pod');
  expect(items.at(-1).result.data.result).toMatchObject([
    {
      metric: { pod: metadata.name, namespace: metadata.namespace, instance: `${status.podIP}:8000` },
      values: SERIES[0].values,
    },
  ]);
  expect(ofKind(items[0].lists, 'Pod')).toMatchObject([{ namespace: metadata.namespace }]);
});

test('--watch keeps each version of the weights with its time, with reads only', async () => {
  const [route] = ofKind(OBJECTS, 'HTTPRoute');
  const changed = mergePatch(route, {
    metadata: { resourceVersion: '999999', annotations: { [WEIGHTS_ANNOTATION]: '{"a":{"10.0.0.1":7}}' } },
  });
  server.on(ROUTES, page('1', [route]), page('2', [changed]));
  const captured = await capture('--watch', '1s');
  const seen = ofKind(itemsOf(captured), 'HTTPRoute')
    .map(({ metadata }) => metadata.annotations)
    .filter((annotations) => annotations[OBSERVED_AT]);
  expect(seen.map((annotations) => annotations[WEIGHTS_ANNOTATION])).toEqual(
    [route, changed].map(({ metadata }) => metadata.annotations[WEIGHTS_ANNOTATION]),
  );
  expect(server.requests.filter(({ route }) => !route.startsWith('GET '))).toEqual([]);
});
