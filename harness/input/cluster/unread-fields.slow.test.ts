import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isObject } from '../../../platform/json.ts';
import { deployment, loadCluster, object, podTemplate, route, service } from '../../../testing/manifests.ts';
import { KNOWN_KINDS } from './known-fields.ts';

const H100 = { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' };
const GPU = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
const worker = {
  nodeSelector: H100,
  mainContainer: {
    command: ['python3', '-m', 'dynamo.vllm'],
    args: ['--model', 'Qwen/Qwen3-32B', '--max-model-len=8192'],
  },
  terminationGracePeriodSeconds: 90,
};

const probe = { httpGet: { path: '/health', port: 8000 }, periodSeconds: 5 };
const probed = {
  startupProbe: { tcpSocket: { port: 8000 }, failureThreshold: 60 },
  livenessProbe: { exec: { command: ['curl', '-f', 'localhost:8000/health'] } },
  lifecycle: { preStop: { sleep: { seconds: 5 } } },
};

/** One of each kind that a run reads. */
const WORKING = [
  object('gateway.networking.k8s.io/v1', 'Gateway', 'edge', {
    gatewayClassName: 'f5',
    listeners: [
      {
        name: 'http',
        port: 80,
        protocol: 'HTTP',
        allowedRoutes: {
          kinds: [{ kind: 'HTTPRoute' }],
          namespaces: { from: 'Selector', selector: { matchLabels: { a: 'b' } } },
        },
      },
      { name: 'tcp', port: 81, protocol: 'TCP' },
    ],
  }),
  {
    ...route('chat', 'llm', 'set', 'group', 'nim', 'graph-frontend', 'beta-frontend', 'ks-kserve-workload-svc'),
    metadata: { name: 'chat' },
  },
  object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'picked', {
    hostnames: ['picked.invalid'],
    rules: [
      {
        backendRefs: [{ group: 'inference.networking.k8s.io', kind: 'InferencePool', name: 'pool' }],
        timeouts: { request: '1m' },
        matches: [{ headers: [{ name: 'a', value: 'b' }], queryParams: [{ name: 'a', value: 'b' }] }],
        filters: [
          { type: 'URLRewrite', urlRewrite: { path: { type: 'ReplacePrefixMatch', replacePrefixMatch: '/' } } },
          { type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name: 'a', value: 'b' }] } },
        ],
      },
    ],
  }),
  deployment('llm', 2, {
    spec: { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } }, minReadySeconds: 5, paused: false },
    container: probed,
  }),
  object('v1', 'ResourceQuota', 'team', { hard: { 'requests.nvidia.com/gpu': '20', pods: 30, secrets: 9 } }),
  service('llm'),
  object('inference.networking.k8s.io/v1', 'InferencePool', 'pool', {
    selector: { matchLabels: { app: 'llm' } },
    targetPorts: [{ number: 8000 }],
    endpointPickerRef: { name: 'epp', port: { number: 9002 } },
  }),
  object('inference.k8s.f5.com/v1alpha1', 'F5EPP', 'epp', { poolRef: { name: 'pool' }, engine: 'vllm' }),
  object('monitoring.coreos.com/v1', 'Prometheus', 'main', {
    serviceMonitorSelector: { matchLabels: {} },
    podMonitorSelector: { matchLabels: {} },
  }),
  object('monitoring.coreos.com/v1', 'ServiceMonitor', 'llm', {
    selector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['llm', 'set'] }] },
    namespaceSelector: { any: true },
    endpoints: [{ port: 'http', metricRelabelings: [{ action: 'labeldrop', regex: 'engine' }] }],
  }),
  object('monitoring.coreos.com/v1', 'PodMonitor', 'group', {
    selector: { matchLabels: { app: 'group' } },
    podMetricsEndpoints: [{ port: 'http', relabelings: [{ targetLabel: 'team', replacement: 'a' }] }],
  }),
  object('apps.nvidia.com/v1alpha1', 'NIMCache', 'nim', { source: { ngc: { model: { precision: 'fp8' } } } }),
  object('apps/v1', 'StatefulSet', 'set', {
    selector: { matchLabels: { app: 'set' } },
    podManagementPolicy: 'Parallel',
    updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 1 } },
    template: podTemplate(
      { app: 'set' },
      { container: { lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } } } },
    ),
  }),
  service('set'),
  object('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', 'group', {
    rolloutStrategy: { type: 'RollingUpdate', rollingUpdateConfiguration: { maxSurge: 1, partition: 0 } },
    leaderWorkerTemplate: { size: 1, workerTemplate: podTemplate({ app: 'group' }) },
  }),
  service('group'),
  object('apps.nvidia.com/v1alpha1', 'NIMService', 'nim', {
    image: { repository: 'nvcr.io/nim/meta/llama-3.1-8b-instruct', tag: '1.8' },
    nodeSelector: H100,
    resources: { limits: { 'nvidia.com/gpu': 1 } },
    expose: { service: { port: 8000 } },
    storage: { nimCache: { name: 'nim' } },
    metrics: { enabled: true, serviceMonitor: { interval: '15s' } },
    livenessProbe: { enabled: false },
    startupProbe: { enabled: true, probe },
  }),
  object('nvidia.com/v1alpha1', 'DynamoGraphDeployment', 'graph', {
    services: {
      Frontend: { replicas: 1, livenessProbe: probe },
      Worker: { resources: { limits: { gpu: '1' } }, extraPodSpec: worker },
    },
  }),
  object('nvidia.com/v1beta1', 'DynamoGraphDeployment', 'beta', {
    components: [
      { name: 'Frontend', type: 'frontend' },
      {
        name: 'Worker',
        type: 'worker',
        podTemplate: { spec: { nodeSelector: H100, containers: [{ ...worker.mainContainer, ...GPU }] } },
      },
    ],
  }),
  object('serving.kserve.io/v1alpha2', 'LLMInferenceServiceConfig', 'base', { template: { nodeSelector: H100 } }),
  object('serving.kserve.io/v1alpha2', 'LLMInferenceService', 'ks', {
    baseRefs: [{ name: 'base' }],
    model: { uri: 'hf://meta-llama/Llama-3.1-8B' },
    parallelism: { tensor: 1 },
    rolloutStrategy: { maxSurge: 1 },
    router: { scheduler: {}, route: { http: {} }, gateway: {} },
    template: { containers: [{ name: 'main', ...GPU }] },
  }),
  object('serving.kserve.io/v1alpha1', 'ServingRuntime', 'own', {
    containers: [{ name: 'kserve-container', image: 'vllm/vllm-openai', args: ['--port=8080'] }],
  }),
  object('serving.kserve.io/v1beta1', 'InferenceService', 'isvc', {
    predictor: {
      nodeSelector: H100,
      model: { modelFormat: { name: 'vLLM' }, runtime: 'own', storageUri: 'hf://meta-llama/Llama-3.1-8B', ...GPU },
    },
  }),
  object('serving.kserve.io/v1alpha1', 'ClusterServingRuntime', 'kserve-huggingfaceserver', {
    containers: [{ name: 'kserve-container', image: 'kserve/huggingfaceserver', ...GPU }],
  }),
  object('serving.kserve.io/v1beta1', 'InferenceService', 'hf', {
    predictor: { nodeSelector: H100, huggingface: { storageUri: 'hf://meta-llama/Llama-3.1-8B' } },
  }),
  object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'predicted', {
    hostnames: ['predicted.invalid'],
    rules: ['isvc', 'hf'].map((name) => ({
      matches: [{ path: { value: `/${name}` } }],
      backendRefs: [{ name: `${name}-predictor`, port: 80 }],
    })),
  }),
  object('gateway.k8s.f5net.com/v1', 'L4Route', 'plain', {
    protocol: 'TCP',
    rules: [{ backendRefs: [{ name: 'llm', port: 8000 }] }],
  }),
  object('v1', 'Namespace', 'default', {}, { labels: { a: 'b' } }),
  object('networking.k8s.io/v1', 'NetworkPolicy', 'open', { ingress: [{ ports: [{ protocol: 'TCP' }] }] }),
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'llm', {
    scaleTargetRef: { kind: 'Deployment', name: 'llm' },
    maxReplicas: 4,
    metrics: [
      {
        type: 'Pods',
        pods: { metric: { name: 'vllm_num_requests_waiting' }, target: { type: 'AverageValue', averageValue: 5 } },
      },
    ],
    behavior: { scaleDown: { stabilizationWindowSeconds: 60 } },
  }),
  object('keda.sh/v1alpha1', 'ScaledObject', 'set', {
    scaleTargetRef: { kind: 'StatefulSet', name: 'set' },
    minReplicaCount: 1,
    maxReplicaCount: 4,
    fallback: { failureThreshold: 3, replicas: 2 },
    advanced: { horizontalPodAutoscalerConfig: { behavior: {} } },
    triggers: [{ type: 'prometheus', metadata: { query: 'sum(vllm:num_requests_waiting)', threshold: '5' } }],
  }),
].map((each) =>
  each.kind.endsWith('Route') ? { ...each, spec: { ...each.spec, parentRefs: [{ name: 'edge' }] } } : each,
);
const QUIET = { analyzer: 'none' };

/** The keys of these are the user's own words, and no fields. */
const FREE_KEYS = ['labels', 'matchLabels', 'nodeSelector', 'services'];

function mapsIn(value, path = []) {
  if (typeof value !== 'object' || FREE_KEYS.slice(0, -1).includes(path.at(-1))) return [];
  const inner = Object.entries(value).flatMap(([key, each]) => mapsIn(each, [...path, key]));
  return isObject(value) && !FREE_KEYS.includes(path.at(-1)) ? [path, ...inner] : inner;
}

function saidOf(objects) {
  try {
    return loadCluster(objects, QUIET).notes.flatMap(({ level, message }) => (level === 'warning' ? message : []));
  } catch (error) {
    return error.problems.map(({ field, message }) => `${field} ${message}`);
  }
}

test('a made-up field is named, wherever it is in a working set of manifests', () => {
  expect([...KNOWN_KINDS].filter((kind) => !WORKING.some((each) => each.kind === kind))).toEqual([]);
  expect(saidOf(WORKING)).toEqual([]);
  const values = fc.sample(fc.constantFrom(7, 'text', false, {}, [], { deeper: 1 }, ['a']), { seed: 1, numRuns: 500 });
  const paths = mapsIn(WORKING);
  const silent = paths.filter((path, at) => {
    const objects = JSON.parse(JSON.stringify(WORKING));
    path.reduce((value, key) => value[key], objects).madeUp = values[at];
    return !saidOf(objects).some((message) => message.includes('madeUp'));
  });
  expect(paths.length).toBeGreaterThan(100);
  expect(silent.map(([index, ...path]) => `${WORKING[index].kind} ${path.join('.')}`)).toEqual([]);
});
