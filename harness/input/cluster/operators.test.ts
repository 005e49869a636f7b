import { expect, test } from 'vitest';
import { deployment, loadCluster, object, route, runCluster, service, warningsOn } from '../../../testing/manifests.ts';
import { load } from '../../../testing/run-sketch.ts';

const KSERVE = 'serving.kserve.io';
const nodeSelector = { 'nvidia.com/gpu.product': 'NVIDIA-H200' };
const gpus = (count) => ({ resources: { limits: { 'nvidia.com/gpu': count } } });
const on = (name) => ({ analyzer: 'none', load: [load({ route: name, rate: 5 })] });
const ON_LLM = on('chat-kserve-route');

const llm = (more, container) =>
  object(`${KSERVE}/v1alpha2`, 'LLMInferenceService', 'chat', {
    model: { uri: 'hf://Qwen/Qwen3-32B', name: 'assistant' },
    replicas: 3,
    router: { scheduler: {}, route: {} },
    template: { nodeSelector, containers: [{ name: 'main', ...gpus(1), ...container }] },
    ...more,
  });
const isvc = (predictor, model, annotations = { [`${KSERVE}/deploymentMode`]: 'Standard' }) => {
  const own = { modelFormat: { name: 'huggingface' }, storageUri: 'hf://Qwen/Qwen3-32B', ...gpus(1), ...model };
  const spec = { predictor: { nodeSelector, minReplicas: 2, model: own, ...predictor } };
  return object(`${KSERVE}/v1beta1`, 'InferenceService', 'qwen', spec, { annotations });
};
const routesOf = ({ objects }) => objects.filter(({ kind }) => kind === 'HTTPRoute');

test('an LLMInferenceService alone is served by its pods, through the pool and the route of its operator', async () => {
  const objects = [
    llm({ parallelism: { tensor: 2 }, rolloutStrategy: { maxSurge: 0 } }, { args: ['--max-num-seqs 8'], ...gpus(2) }),
  ];
  expect(loadCluster(objects, ON_LLM).backends).toMatchObject([
    {
      name: 'chat-inference-pool',
      pods: 3,
      modelName: 'assistant',
      keys: { model: 'qwen3-32b', gpu: 'h200', gpusPerPod: 2, maxRunning: 8 },
      strategy: { maxSurge: 0, maxUnavailable: '25%' },
    },
  ]);
  const { passed, summary } = await runCluster(objects, ON_LLM);
  expect([passed, summary.completed > 200]).toEqual([true, true]);
});

test('the model is the one that is fetched, whatever it is served as', () => {
  const model = { uri: 'hf://org/Other:main', name: 'Qwen/Qwen3-32B' };
  expect(() => loadCluster([llm({ model })], ON_LLM)).toThrow(/"org\/Other" is not built in/);
});

test('with no scheduler, its route leads to its Service', () => {
  const [made] = routesOf(loadCluster([llm({ router: { route: {} } })], ON_LLM));
  expect(made.spec.rules[0].backendRefs).toEqual([{ name: 'chat-kserve-workload-svc', port: 8000 }]);
});

test('its own settings win over those of its configs, and a later config over an earlier one', () => {
  const config = (name, replicas, seqs) => {
    const env = [
      { name: 'VLLM_ADDITIONAL_ARGS', value: `--max-num-seqs ${seqs} --served-model-name {{ .Spec.Model.Name }}-b` },
    ];
    return object(`${KSERVE}/v1alpha2`, 'LLMInferenceServiceConfig', name, {
      replicas,
      template: { containers: [{ name: 'main', env }] },
    });
  };
  const objects = [
    config('a', 7, 4),
    config('b', 8, 5),
    llm({ baseRefs: [{ name: 'a' }, { name: 'b' }] }, { env: [{ name: 'HF_HOME', value: '/c' }] }),
  ];
  expect(loadCluster(objects, ON_LLM).backends).toMatchObject([
    { pods: 3, modelName: 'assistant-b', keys: { maxRunning: 5 } },
  ]);
  expect(warningsOn(objects, ON_LLM)).toEqual([]);
});

test('the objects that an operator has made already are not made again', () => {
  const labels = {
    'app.kubernetes.io/name': 'chat',
    'app.kubernetes.io/part-of': 'llminferenceservice',
    'kserve.io/component': 'workload',
  };
  expect(loadCluster([llm(), deployment('chat-kserve', 5, { labels })], ON_LLM).backends).toMatchObject([{ pods: 5 }]);
});

test('a route of an operator is left out when nothing asks for it, so its model need not be known', () => {
  const objects = [
    llm({ model: { uri: 'hf://org/unknown' } }),
    deployment('llm', 2),
    service('llm'),
    route('chat', 'llm'),
  ];
  expect(routesOf(loadCluster(objects)).map(({ metadata }) => metadata.name)).toEqual(['chat']);
});

test('an InferenceService has the pods, the Service and the timeout that KServe gives it', () => {
  const scenario = loadCluster([isvc({}, { args: ['--max_model_len=4096'], ...gpus(2) })], on('qwen'));
  expect(scenario.backends).toMatchObject([
    {
      name: 'qwen-predictor',
      pods: 2,
      modelName: 'qwen',
      keys: { server: 'vllm', model: 'qwen3-32b', gpusPerPod: 2, maxContextTokens: 4096 },
    },
  ]);
  expect(routesOf(scenario)[0].spec.rules).toMatchObject([{ timeouts: { request: '60s' } }]);
  expect(scenario.notes.filter(({ level }) => level === 'warning')).toEqual([]);
});

test.each([
  [isvc(), 'qwen', { path: '/openai/v1/completions', model: 'qwen' }],
  [llm(), 'chat-kserve-route', { path: '/default/chat/v1/completions', model: 'assistant' }],
  [llm(), 'chat-kserve-route', { headers: { 'X-Gateway-Model-Name': 'publishers/default/models/assistant' } }],
])("serves a request as KServe's clients send it (%#)", async (resource, name, request) => {
  const { summary } = await runCluster([resource], { ...on(name), load: [load({ route: name, request, rate: 1 })] });
  expect([summary.failed, summary.completed > 0]).toEqual([0, true]);
});

test("a runtime's arguments come before those of the InferenceService", () => {
  const containers = [
    {
      name: 'kserve-container',
      image: 'vllm/vllm-openai',
      args: ['--port=8080', '--max-num-seqs=4', '--max-model-len=999'],
    },
  ];
  const runtime = object(`${KSERVE}/v1alpha1`, 'ClusterServingRuntime', 'own', { containers });
  const { backends } = loadCluster([runtime, isvc({}, { runtime: 'own', args: ['--max-num-seqs=6'] })], on('qwen'));
  expect(backends).toMatchObject([{ keys: { maxRunning: 6, maxContextTokens: 999 } }]);
});

const query = 'sum(vllm:num_requests_waiting)';
test.each([
  [
    'chat-kserve-route',
    llm({
      scaling: {
        minReplicas: 2,
        maxReplicas: 6,
        keda: { triggers: [{ type: 'prometheus', metadata: { query, threshold: '5' } }] },
      },
    }),
  ],
  [
    'qwen',
    isvc(
      {
        maxReplicas: 6,
        autoScaling: {
          metrics: [
            {
              type: 'External',
              external: { metric: { backend: 'prometheus', query }, target: { type: 'Value', value: '5' } },
            },
          ],
        },
      },
      {},
      { [`${KSERVE}/deploymentMode`]: 'Standard', [`${KSERVE}/autoscalerClass`]: 'keda' },
    ),
  ],
])('KEDA scales the pods behind %s', (name, resource) => {
  const { backends, notes } = loadCluster([resource], on(name));
  expect(backends).toMatchObject([{ pods: 2, autoscaler: { min: 2, max: 6, metrics: [{ query, target: 5 }] } }]);
  expect(notes.filter(({ level }) => level === 'warning')).toEqual([]);
});

test('a NIMService has the route that it asks its operator for', () => {
  const nim = object('apps.nvidia.com/v1alpha1', 'NIMService', 'nim', {
    image: { repository: 'nvcr.io/nim/meta/llama-3.1-8b-instruct', tag: '1.8' },
    nodeSelector,
    expose: {
      service: { port: 9000 },
      router: { hostDomainName: 'example.com', gateway: { name: 'edge', namespace: 'f5' } },
    },
  });
  expect(routesOf(loadCluster([nim], on('nim')))).toMatchObject([
    { spec: { hostnames: ['nim.default.example.com'], rules: [{ backendRefs: [{ name: 'nim', port: 9000 }] }] } },
  ]);
});

test.each([
  [llm({ baseRefs: [{ name: 'elsewhere' }] }), 'spec.baseRefs={"name":"elsewhere"}'],
  [llm({ worker: {} }), 'spec.worker={}'],
  [llm({ prefill: { replicas: 2 } }), 'spec.prefill={"replicas":2}'],
  [llm({ router: { route: {}, scheduler: { config: { inline: {} } } } }), 'spec.router.scheduler.config={"inline":{}}'],
  [llm({}, { env: [{ name: 'VLLM_ADDITIONAL_ARGS', value: '--enforce-eager' }] }), '--enforce-eager'],
  [isvc({}, {}, {}), 'deploymentMode"]=unset'],
  [isvc({}, {}, { [`${KSERVE}/deploymentMode`]: 'Knative' }), 'deploymentMode"]=Knative'],
  [isvc({ canaryTrafficPercent: 10 }), 'spec.predictor.canaryTrafficPercent=10'],
  [isvc({}, { runtime: 'elsewhere' }), 'runtime=elsewhere'],
  [isvc({ maxReplicas: 4 }), 'spec.metrics={"resource":{"name":"cpu"},"type":"Resource"}'],
])('names what a run cannot follow (%#)', (resource, end) => {
  const warnings = warningsOn([resource], resource.kind === 'InferenceService' ? on('qwen') : ON_LLM);
  expect(warnings.filter((each) => each.startsWith('not-modelled') && each.endsWith(end))).toHaveLength(1);
});
