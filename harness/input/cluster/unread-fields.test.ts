import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { isObject } from '../../../platform/json.ts';
import {
  deployment,
  loadCluster,
  podTemplate,
  route,
  runCluster,
  service,
  warningsOn,
} from '../../../testing/manifests.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';

const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
const H100 = { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' };
const worker = {
  nodeSelector: H100,
  mainContainer: { command: ['python3', '-m', 'dynamo.vllm'], args: ['--model', 'Qwen/Qwen3-32B'] },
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
    ],
  }),
  { ...route('chat', 'llm', 'set', 'group', 'nim', 'graph-frontend'), metadata: { name: 'chat' } },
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
  deployment('llm', 2, { spec: { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } } } }),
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
    template: podTemplate({ app: 'set' }),
  }),
  service('set'),
  object('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', 'group', {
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
  }),
  object('nvidia.com/v1alpha1', 'DynamoGraphDeployment', 'graph', {
    services: { Frontend: { replicas: 1 }, Worker: { resources: { limits: { gpu: '1' } }, extraPodSpec: worker } },
  }),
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
  each.kind === 'HTTPRoute' ? { ...each, spec: { ...each.spec, parentRefs: [{ name: 'edge' }] } } : each,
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
}, 60_000);

const llm = (more) => [deployment('llm', 2, more), service('llm'), route('chat', 'llm')];
const limits = (more) => ({ container: { resources: { limits: { 'nvidia.com/gpu': 1, ...more } } } });
const policy = (app) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', 'deny', { podSelector: { matchLabels: { app } } });

test.each([
  [llm(limits({ cpu: 8, memory: '64Gi' })), []],
  [llm(limits({ cpu: '500m' })), ['Deployment llm spec.template.spec.containers.resources.limits.cpu=500m']],
  [llm(limits({ memory: '2Gi' })), ['Deployment llm spec.template.spec.containers.resources.limits.memory=2Gi']],
  [llm({ pod: { securityContext: { runAsUser: 1 }, volumes: [{ name: 'shm', emptyDir: {} }] } }), []],
  [
    llm({ pod: { novelToken: 'abcdefgh', novel: 'k3Yv9qTw' } }),
    ['Deployment llm spec.template.spec.novelToken', 'Deployment llm spec.template.spec.novel=#717fccf'],
  ],
  [[...llm(), policy('llm')], ['NetworkPolicy deny spec={"podSelector":{"matchLabels":{"app":"llm"}}}']],
  [[...llm(), policy('web'), deployment('web', 1, { pod: { novel: 1 } })], []],
])('names only what can reach the traffic and may matter (%#)', (objects, subjects) => {
  expect(warningsOn(objects)).toEqual(subjects.map((subject) => `not-modelled ${subject}`));
});

test('a blocking warning fails the run until its entry is pasted, and again when the value changes', async () => {
  const [failure] = (await runCluster(llm({ pod: { novel: 1 } }))).expectations;
  expect(failure).toMatchObject({
    passed: false,
    saw: expect.stringContaining('spec.template.spec.novel of Deployment llm'),
  });
  const accept = parse(failure.explanation.split('\n').at(-1));

  const accepted = await runCluster(llm({ pod: { novel: 1 } }), { accept });
  expect([accepted.passed, accepted.notices]).toMatchObject([
    true,
    [{ level: 'info', code: 'not-modelled', accepted: 'say why' }],
  ]);
  const changed = await runCluster(llm({ pod: { novel: 2 } }), { accept });
  expect([changed.passed, changed.notices.map(({ code }) => code)]).toEqual([false, ['not-modelled', 'accept-unused']]);
});

test.each([
  [{ accept: [{ code: 'not-modelled', subject: 'Deployment * *.novel=*' }] }, 0],
  [{ accept: [{ code: 'not-modelled', subject: 'novel*' }] }, 1],
  [{ accept: [{ code: 'missing-service', subject: '*' }] }, 1],
  [{ expect: [{ check: 'notice', code: 'not-modelled' }] }, 0],
])('with %j, a blocking warning gives %d failures', async (changes, count) => {
  expect(failuresOf(await runCluster(llm({ pod: { novel: 1 } }), changes))).toHaveLength(count);
});
