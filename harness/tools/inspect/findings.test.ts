import { expect, test } from 'vitest';
import { CAPACITY_ANNOTATION } from '../../../platform/annotations/capacity.ts';
import {
  analyzer,
  application,
  codesOf,
  inspectObjects,
  object,
  pod,
  route,
  service,
  slice,
  withMetadata,
} from '../../../testing/inspect/dumps.ts';

const [A1, A2, B1, B2] = ['10.0.0.1', '10.0.0.2', '10.0.1.1', '10.0.1.2'];
const EVEN = { a: 1, b: 1 };
const WEIGHTS = { a: { [A1]: 25, [A2]: 25 }, b: { [B1]: 50 } };
const [chat, a, b] = [route(EVEN, WEIGHTS), slice('a', [A1, A2]), slice('b', [B1])];
const weighted = (changes) => route(EVEN, { ...WEIGHTS, ...changes });
const reduced = (text) =>
  withMetadata(chat, { annotations: { ...chat.metadata.annotations, [CAPACITY_ANNOTATION]: text } });
const scripted = analyzer('x', {
  script: { type: 'custom', custom: { configMapRef: { name: 'py', key: 'main.py' } } },
});
const configMap = (name, key) => object('v1', 'ConfigMap', name, { data: { [key]: 'pass' } });
const instance = (intelligentLB) => object('k8s.f5.com/v1', 'CNEInstance', 'bnk', { spec: { intelligentLB } });
const deleted = (it, finalizers) => withMetadata(it, { deletionTimestamp: '2025-01-02T03:04:05Z', finalizers });
const ghost = analyzer('x', { applications: [application('chat'), application('ghost')] });
const judged = (it, type, reason, message = '') => {
  const conditions = [{ type, status: 'False', reason, message, observedGeneration: 1 }];
  return { ...it, status: { parents: [{ parentRef: { name: 'gw' }, conditions }] } };
};
const reporting = (...conditions) => ({ ...analyzer('x'), status: { observedGeneration: 1, conditions } });
const reading = (source) =>
  analyzer('x', { script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: [source] } } });
const running = (image) => ({ ...pod('a-0', 'a', A1), spec: { containers: [{ image }] } });
const ported = route({ a: 1 });
ported.spec.rules[0].backendRefs[0].port = 8000;
const pooled = structuredClone(chat);
const imported = structuredClone(chat);
imported.spec.rules[0].backendRefs.push({ kind: 'ServiceImport', name: 'far' });
pooled.spec.rules[0].backendRefs.push({ kind: 'InferencePool', name: 'gpus' });

test.each([
  ['stale-address', 'error', '10.0.1.2 has weight 1 under "b"', [weighted({ b: { [B1]: 49, [B2]: 1 } }), a, b]],
  ['stale-address', 'error', "the dump's Pods", [chat, service('a'), pod('p', 'a', A1), pod('q', 'other', A2)]],
  ['missing-member', 'warning', 'b-1 (10.0.1.2)', [chat, a, slice('b', [B1, B2])]],
  ['unattributed-key', 'error', '"old"', [weighted({ old: { [B2]: 1 } }), a, b]],
  ['unattributed-key', 'error', '10.0.1.2 at 50', [route(EVEN, { a: WEIGHTS.a, old: { [B2]: 50 } })]],
  ['bad-weight', 'error', 'has -5', [weighted({ b: { [B1]: -5 } }), a, b]],
  ['bad-weight', 'error', 'declared with weight -1', [route({ a: -1, b: 1 }, WEIGHTS)]],
  ['bad-annotation', 'error', 'not JSON', [route(EVEN, '{"a":'), a, b]],
  ['bad-annotation', 'error', 'holds lots', [reduced('lots')]],
  ['undetermined', 'warning', 'depends on it', [route(EVEN, { a: { [A1]: 99 } })]],
  ['undetermined', 'warning', 'ServiceImport', [imported]],
  ['endpoint-picker', 'info', 'InferencePool', [pooled]],
  ['differs-from-declared', 'info', 'b gets 50%, where the route declares 5%', [route({ b: 5, a: 95 }, WEIGHTS)]],
  ['weight-on-drained-backend', 'warning', 'b is drained', [route({ a: 1, b: 0 }, WEIGHTS), a, b]],
  ['weight-on-unready-pod', 'warning', 'a-1 (10.0.0.2)', [chat, slice('a', [A1, `!${A2}`]), b]],
  ['weight-on-unready-pod', 'warning', 'lone (10.0.0.2)', [chat, pod('lone', 'a', A2, 'False')]],
  ['misleading-key', 'warning', 'holds pods of b', [route(EVEN, { a: WEIGHTS.b, b: WEIGHTS.a }), a, b]],
  ['no-usable-member', 'error', 'every request fails', [route({ a: 1 }), slice('a', [])]],
  ['no-usable-member', 'error', 'every request fails', [route({ a: 1 }, { a: { [A1]: 0, [A2]: 0 } }), a]],
  ['no-usable-member', 'error', 'every request fails', [route({ a: 1 }, '{"a":'), slice('a', [`!${A1}`])]],
  ['no-usable-member', 'error', 'every request fails', [route({ a: 0, b: 0 })]],
  ['no-usable-member', 'error', 'every request fails', [route({ a: 1 }), service('a'), pod('p', 'typo', A1)]],
  ['empty-backend', 'warning', 'b has no ready pod', [route(EVEN), a, slice('b', [])]],
  ['undetermined', 'info', 'the same split', [route({ a: 1 }, { a: { [A1]: 50, [A2]: 50 } }), a]],
  ['route-not-accepted', 'warning', 'lists no parent', [{ ...chat, status: { parents: [] } }, a, b]],
  [
    'missing-service',
    'warning',
    'listens on port 8000, and the traffic uses 8080',
    [ported, a, { ...service('a'), spec: { ports: [{ port: 8000, targetPort: 8080 }] } }, running('vllm/vllm-openai')],
  ],
  ['missing-service', 'error', 'default/gren (did you mean green?)', [route({ a: 1, gren: 1 }), a, service('green')]],
  ['missing-service', 'warning', 'default/old', [route({ a: 1, old: 0 }), service('a')]],
  [
    'missing-service',
    'error',
    'no Service default/b,',
    [judged(route(EVEN), 'ResolvedRefs', 'BackendNotFound', 'service "b" not found')],
  ],
  ['missing-service', 'error', 'its status for gw says', [judged(route(EVEN), 'ResolvedRefs', 'BackendNotFound')]],
  ['missing-service', 'error', 'no port 8000, only 80', [ported, { ...service('a'), spec: { ports: [{ port: 80 }] } }]],
  [
    'route-not-accepted',
    'error',
    'Accepted is False (NoMatchingParent)',
    [judged(chat, 'Accepted', 'NoMatchingParent')],
  ],
  ['route-not-accepted', 'error', 'RefNotPermitted', [judged(chat, 'ResolvedRefs', 'RefNotPermitted')]],
  [
    'route-not-accepted',
    'warning',
    'has changed since',
    [withMetadata(judged(chat, 'Accepted', 'Pending'), { generation: 2 })],
  ],
  ['analyzer-not-ready', 'warning', 'Ready is False', [chat, reporting({ type: 'Ready', status: 'False' })]],
  ['analyzer-not-ready', 'warning', 'Degraded is True', [chat, reporting({ type: 'Degraded', status: true })]],
  ['analyzer-not-ready', 'warning', 'generation 3', [chat, withMetadata(reporting(), { generation: 3 })]],
  [
    'metrics-unseen',
    'warning',
    'no vLLM metrics from the pods of a, which run nim',
    [chat, a, b, reading('vLLM'), running('nvcr.io/nim/meta/llama:1.8')],
  ],
  ['metrics-unseen', 'warning', 'which run ollama', [chat, a, b, reading('NIM'), running('ollama/ollama')]],
  ['metrics-unseen', 'warning', 'ask for no GPU', [chat, a, b, reading('DCGM'), running('vllm/vllm-openai')]],
  ['no-annotation', 'info', 'default/x should write one', [route(EVEN), analyzer('x')]],
  ['capacity-reduced', 'info', '25% less', [reduced('{"percent":25,"connectionLimit":576}')]],
  ['missing-route', 'error', 'HTTPRoute default/ghost', [chat, ghost]],
  ['missing-configmap', 'error', 'ConfigMap default/py', [chat, scripted, configMap('other', 'main.py')]],
  ['missing-configmap', 'error', '"main.py"', [chat, scripted, configMap('py', 'other.py')]],
  ['invalid-analyzer', 'error', 'spec.schedule: must be at least 10s', [chat, analyzer('x', { schedule: '5s' })]],
  ['invalid-analyzer', 'error', 'spec.script: is required', [chat, analyzer('x', { script: undefined })]],
  ['invalid-analyzer', 'error', 'apiVersion', [chat, { ...analyzer('x'), apiVersion: 'k8s.f5.com/v1' }]],
  ['unknown-field', 'warning', '"shedule"', [chat, analyzer('x', { shedule: '5s' })]],
  ['claimed-twice', 'error', 'default/x and default/y', [chat, analyzer('x'), analyzer('y')]],
  ['weights-left-behind', 'warning', 'no analyzer', [route(EVEN, WEIGHTS, 'other'), chat, analyzer('x')]],
  ['intelligent-lb-off', 'warning', 'not enabled', [chat, instance({ enabled: false })]],
  ['stuck-deletion', 'warning', 'f5.com/hold', [chat, deleted(analyzer('x'), ['f5.com/hold'])]],
  ['stuck-deletion', 'warning', '2025-01-02', [deleted(chat, ['f5.com/hold'])]],
])('%s is a(n) %s that says %s', (code, severity, words, objects) => {
  const { routes, findings } = inspectObjects(...objects);
  const all = [...routes.flatMap((each) => each.findings), ...findings];
  expect(all).toContainEqual({
    ...all.find((each) => each.code === code),
    code,
    severity,
    message: expect.stringContaining(words),
  });
  if (severity !== 'error') expect(all.filter((each) => each.severity === 'error')).toEqual([]);
});

test.each([
  ['a whole, healthy cluster', [chat, a, b, scripted, configMap('py', 'main.py'), instance(true)]],
  ['an unready pod with no weight', [chat, a, slice('b', [B1, `!${B2}`])]],
  ['a drained backend with no weight', [route({ ...EVEN, c: 0 }, WEIGHTS), a, b, slice('c', [B2])]],
  ['an analyzer that is reducing nothing', [chat, reporting({ type: 'CapacityReduced', status: 'False' })]],
  ['a Service that only its endpoints show', [chat, a, b, service('a')]],
  ['vLLM under the default source', [chat, a, b, analyzer('x'), running('vllm/vllm-openai:v0.14.0')]],
  ['NIM 2 under the vLLM source', [chat, a, b, reading('vLLM'), running('nvcr.io/nim/meta/llama:2.0')]],
  ['an image of unknown contents', [chat, a, b, reading('vLLM'), running('registry.example/ours:1')]],
  ['a deletion that nothing holds', [chat, deleted(analyzer('x'), [])]],
])('nothing is found in %s', (_, objects) => {
  expect(codesOf(inspectObjects(...objects))).toEqual([]);
});

test.each([
  ['kubectl get endpointslices -n default -l kubernetes.io/service-name=b -o json', [chat, a]],
  ['kubectl get f5-big-analyzers -A -o json', [chat]],
  ['kubectl get cneinstances -A -o json', [chat]],
  ['kubectl get httproutes/ghost -n default -o json', [ghost]],
  ['kubectl get configmaps/py -n default -o json', [chat, scripted]],
])('a kind that the dump lacks is no finding, and asks for %s', (command, objects) => {
  const result = inspectObjects(...objects);
  expect(codesOf(result)).toEqual([]);
  expect([...result.gaps, ...result.routes.flatMap(({ gaps }) => gaps)].map((gap) => gap.command)).toContain(command);
});

test('an unreadable weight is not also a pod left out, and counts once for all rules', () => {
  const result = inspectObjects(route([EVEN, EVEN], { ...WEIGHTS, b: { [B1]: null } }), a, b);
  expect([codesOf(result), result.counts]).toEqual([['bad-weight', 'bad-weight'], { error: 1, warning: 0, info: 0 }]);
});
