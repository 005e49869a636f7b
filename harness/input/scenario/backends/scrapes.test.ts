import { expect, test } from 'vitest';
import {
  deployment,
  loadCluster,
  object,
  route,
  runCluster,
  service,
  statefulSet,
  vllm,
  warningsOn,
} from '../../../../testing/manifests.ts';
import { analyzer, backend, failuresOf, load, sketch } from '../../../../testing/run-sketch.ts';

const monitor = (kind, key) => (endpoint, spec, metadata) =>
  object(
    'monitoring.coreos.com/v1',
    kind,
    'watch',
    { selector: { matchLabels: { app: 'llm' } }, [key]: [{ port: 'http', ...endpoint }], ...spec },
    metadata,
  );
const [byService, byPod] = [monitor('ServiceMonitor', 'endpoints'), monitor('PodMonitor', 'podMetricsEndpoints')];
const prometheus = (spec) => object('monitoring.coreos.com/v1', 'Prometheus', 'main', spec);
const LLM = [deployment('llm', 2), service('llm'), route('chat', 'llm')];
const RUNNING = 'vllm:num_requests_running';
const drop = (regex, label = '__name__') => ({ action: 'drop', sourceLabels: [label], regex });
const RENAME = { sourceLabels: ['__name__'], regex: 'vllm:(.*)', targetLabel: '__name__', replacement: 'llm_$1' };
const keda = (query, spec, trigger) =>
  object('keda.sh/v1alpha1', 'ScaledObject', 'llm', {
    scaleTargetRef: { name: 'llm' },
    minReplicaCount: 1,
    maxReplicaCount: 8,
    triggers: [{ type: 'prometheus', metadata: { query, threshold: '10' }, ...trigger }],
    ...spec,
  });
const causesOf = (objects, changes) =>
  loadCluster(objects, changes).notes.flatMap(({ level, code, message }) =>
    level === 'warning' ? `${code} ${message}` : [],
  );

test.each([
  [[]],
  [[byService()]],
  [[byPod()]],
  [[byPod({ port: undefined })]],
  [[byPod({ port: undefined, portNumber: 8000 })]],
  [[byService({ port: undefined, targetPort: 'http', path: '/metrics/' })]],
  [[byPod({}, { selector: {} })]],
  [[byPod({}, { namespaceSelector: { any: true } }, { namespace: 'monitoring' })]],
  [[byService({}, { namespaceSelector: { matchNames: ['default'] } }, { namespace: 'monitoring' })]],
  [[byService({ metricRelabelings: [drop('.*_bucket'), { action: 'labelDrop', regex: 'instance' }] })]],
  [[byService({ port: 'metrics' }), byPod()]],
  [
    [
      byService({}, {}, { labels: { release: 'a' } }),
      prometheus({ serviceMonitorSelector: { matchLabels: { release: 'a' } } }),
    ],
  ],
  [
    [byService(), prometheus({ serviceMonitorSelector: { matchLabels: { release: 'a' } } })],
    'not among those that the Prometheus main',
  ],
  [[byPod(), prometheus({ serviceMonitorSelector: {} })], 'not among those'],
  [
    [byPod({}, { selector: { matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['llm'] }] } })],
    'no ServiceMonitor or PodMonitor',
  ],
  [[byService({}, {}, { namespace: 'monitoring' })], 'looks in the namespace default'],
  [[byService({ port: 'metrics' })], 'port metrics, which the Service llm does not declare'],
  [[byPod({ port: '8000' })], 'port 8000, which Deployment llm does not declare'],
  [[byPod({ path: '/v1/metrics' })], 'the metrics are at /metrics'],
  [[byPod({ scheme: 'https' })], 'asks by https'],
  [[byPod({ interval: '5s', scrapeTimeout: '10s' })], 'scrapeTimeout is longer'],
  [[byPod({ relabelings: [{ action: 'labeldrop', sourceLabels: ['pod'] }] })], 'labeldrop takes only a regex'],
  [[byPod({ relabelings: [drop('llm', '__meta_kubernetes_pod_label_app')] })], 'drops the pods'],
  [
    [
      byPod({
        relabelings: [
          { sourceLabels: ['__meta_kubernetes_pod_ip'], targetLabel: '__address__', replacement: '$1:9090' },
        ],
      }),
    ],
    'asks port 9090',
  ],
  [[byPod({ metricRelabelings: [drop('.*waiting')] })], 'vllm:num_requests_waiting, which the analyzer reads'],
  [[byPod({ metricRelabelings: [RENAME] })], 'which the analyzer reads'],
  [[byPod({ metricRelabelings: [drop('meta-llama/.*', 'model_name')] })], 'which the analyzer reads'],
  [[byPod({ metricRelabelings: [{ action: 'labeldrop', regex: 'instance|pod' }] })], 'no instance or pod'],
  [
    [byPod({ metricRelabelings: [drop('.*kv_cache.*')] }), keda(`max(${RUNNING}) * max(vllm:kv_cache_usage_perc)`)],
    'which an autoscaler reads',
  ],
])('pods are scraped, or not-scraped says why not (%#)', (more, cause) => {
  expect(causesOf([...LLM, ...more])).toEqual(cause ? [expect.stringMatching(`^not-scraped .*${cause}`)] : []);
});

test("a sidecar's port is not the server's", () => {
  const [workload, ...rest] = structuredClone(LLM);
  workload.spec.template.spec.containers.push({ name: 'logs', ports: [{ name: 'metrics', containerPort: 2020 }] });
  expect(causesOf([workload, ...rest, byPod({ port: 'metrics' })])).toContainEqual(
    expect.stringContaining('the container logs'),
  );
});

const STATED = { prometheus: { discovery: 'monitors' } };
test.each([
  [[], STATED, 1],
  [[], { ...STATED, analyzer: 'none' }, 0],
  [[], { ...STATED, analyzer: analyzer(['DCGM']) }, 0],
  [[keda(`sum(${RUNNING})`)], { ...STATED, analyzer: 'none' }, 1],
  [[keda('avg(DCGM_FI_DEV_GPU_UTIL)')], { ...STATED, analyzer: 'none' }, 0],
])(
  'with no monitor left, a scenario that says there was one fails if the pods are read (%#)',
  (more, changes, count) => {
    expect(warningsOn([...LLM, ...more], changes)).toEqual(
      Array(count).fill('not-scraped Deployment llm has no monitor'),
    );
  },
);

test('that also holds for pods that the scenario describes itself', () => {
  const subjects = sketch(STATED).notes.flatMap(({ code, subject }) => (code === 'not-scraped' ? subject : []));
  expect(subjects).toEqual(['llama has no monitor']);
});

const is = (query, value) => ({ check: 'promql', query, from: '2m', min: value, max: value });
const run = async (objects, checks, changes) =>
  failuresOf(await runCluster(objects, { duration: '150s', expect: checks, ...changes }));
const BUSY = { load: [load({ concurrency: 40 })], analyzer: 'none' };
const pods = (count, backend = 'llm') => ({ check: 'ready-pods', backend, from: '2m', min: count, max: count });

test('unscraped pods leave KEDA blind, unless the warning is accepted', async () => {
  const objects = [...LLM, keda(`sum(${RUNNING})`)];
  const checks = [{ check: 'notice', code: 'not-scraped' }];
  expect(await run(objects, [...checks, pods(2), is(`absent(${RUNNING})`, 1)], { ...BUSY, ...STATED })).toEqual([]);
  const accept = [{ code: 'not-scraped', subject: '*' }];
  expect(await run(objects, [pods(4)], { ...BUSY, ...STATED, accept })).toEqual([]);
});

test("series have the operator's labels, at the monitor's interval, once for each Service", async () => {
  const second = { ...service('llm'), metadata: { name: 'headless', labels: { app: 'llm', team: 'a' } } };
  const relabelings = [{ sourceLabels: ['__meta_kubernetes_pod_name'], regex: '.*-(.*)', targetLabel: 'number' }];
  const objects = [...LLM, second, byService({ interval: '1m', relabelings }, { targetLabels: ['team'] })];
  const own = 'namespace="default",endpoint="http",container="server",pod="llm-1",number="1"';
  const checks = [
    is(`count(${RUNNING})`, 4),
    is(`count(up{job="llm",service="llm",team="",${own}})`, 1),
    is(`count(up{job="headless",service="headless",team="a",${own}})`, 1),
    is('count_over_time(up{pod="llm-0"}[2m])', 2),
  ];
  expect(await run(objects, checks)).toEqual([]);
});

test("a PodMonitor's job is its own name, it has no service, and its default interval is the operator's", async () => {
  const checks = [is('count(up{job="default/watch",service=""})', 2), is('count_over_time(up{pod="llm-0"}[2m])', 4)];
  expect(await run([...LLM, byPod()], checks)).toEqual([]);
  expect(
    await run([...LLM, byPod()], [is('count_over_time(up{pod="llm-0"}[2m])', 8)], {
      assumptions: { scrapeInterval: '15s' },
    }),
  ).toEqual([]);
});

const hpa = (metric, name = 'llm') =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
    scaleTargetRef: { kind: 'Deployment', name },
    maxReplicas: 9,
    metrics: [metric],
  });
const TARGET = { type: 'AverageValue', averageValue: 10 };
const ofObject = (kind, name, metric = 'num_requests_running') => ({
  type: 'Object',
  object: { describedObject: { apiVersion: 'v1', kind, name }, metric: { name: metric }, target: TARGET },
});

test('a renamed metric is read by its new name', async () => {
  const objects = [...LLM, byService({ interval: '10s', metricRelabelings: [RENAME] })];
  expect(await run([...objects, keda('sum(llm_num_requests_running)')], [pods(4)], BUSY)).toEqual([]);
  expect(await run([...objects, hpa(ofObject('Service', 'llm', 'llm_num_requests_running'))], [pods(4)], BUSY)).toEqual(
    [],
  );
});

const external = (selector) => ({
  type: 'External',
  external: { metric: { name: 'num_requests_running', selector }, target: TARGET },
});
test.each([
  ['its own Service', ofObject('Service', 'quiet'), 'default', 1],
  ['another Service', ofObject('Service', 'llm'), 'default', 4],
  ['its Deployment', ofObject('Deployment', 'quiet'), 'default', 1],
  ['its Namespace', ofObject('Namespace', 'default'), 'default', 4],
  ['an external metric of a busy namespace', external(), 'default', 4],
  ['an external metric of a quiet one', external(), 'other', 1],
  ['an external metric that names the busy one', external({ matchLabels: { namespace: 'default' } }), 'other', 4],
  [
    'an external metric with an expression',
    external({ matchExpressions: [{ key: 'job', operator: 'NotIn', values: ['llm'] }] }),
    'default',
    1,
  ],
])('an HPA on %s sees only that', async (_, metric, namespace, count) => {
  const quiet = [deployment('quiet', 1), service('quiet'), route('quiet', 'quiet'), hpa(metric, 'quiet')];
  const placed = quiet.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } }));
  for (const monitors of [[], [byService({ interval: '10s' }, { selector: {} })]])
    expect(await run([...LLM, ...placed, ...monitors], [pods(count, 'quiet')], BUSY)).toEqual([]);
});

test('a selector that makes no query is named', () => {
  const objects = [...LLM, hpa(external({ matchLabels: { '1st': 'a' } }))];
  expect(causesOf(objects)).toContainEqual(
    expect.stringMatching(/^not-modelled .* the selector for num_requests_running/),
  );
});

const AT_ONCE = { horizontalPodAutoscalerConfig: { behavior: { scaleDown: { stabilizationWindowSeconds: 0 } } } };
test.each([
  [{ replicas: 2 }, {}, 2],
  [{ replicas: 7 }, {}, 7],
  [{ replicas: 2, failureThreshold: 20 }, {}, 4],
  [{ replicas: 2, behavior: 'currentReplicas' }, {}, 4],
  [{ replicas: 2, behavior: 'currentReplicasIfHigher' }, {}, 4],
  [{ replicas: 2, behavior: 'currentReplicasIfLower' }, {}, 2],
  [{ replicas: 0 }, { minReplicaCount: 2 }, 2],
])("with Prometheus down, KEDA's fallback %j sets the pods", async (fallback, more, count) => {
  const scaler = keda(`sum(${RUNNING})`, {
    fallback: { failureThreshold: 3, ...fallback },
    advanced: AT_ONCE,
    ...more,
  });
  expect(
    await run([...LLM, scaler], [pods(count)], { ...BUSY, events: [{ at: '50s', do: 'prometheus-down' }] }),
  ).toEqual([]);
});

test('a fallback wakes a pool that has no pods', async () => {
  const scaler = keda(`sum(${RUNNING})`, { minReplicaCount: 0, fallback: { failureThreshold: 1, replicas: 3 } });
  const changes = { analyzer: 'none', load: [], events: [{ at: '1s', do: 'prometheus-down' }] };
  expect(await run([deployment('llm', 0), ...LLM.slice(1), scaler], [pods(3)], changes)).toEqual([]);
});

const nim = (spec) => [
  route('chat', 'llm'),
  object('apps.nvidia.com/v1alpha1', 'NIMService', 'llm', {
    image: { repository: 'nvcr.io/nim/meta/llama-3.1-8b-instruct', tag: '1.8' },
    storage: { nimCache: { name: 'cache' } },
    nodeSelector: { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' },
    resources: { limits: { 'nvidia.com/gpu': 2 } },
    expose: { service: { port: 8000 } },
    ...spec,
  }),
];
const NIM = { analyzer: analyzer(['NIM']) };

test("a NIMService's operator makes its monitor and its HPA", async () => {
  const metrics = { enabled: true, serviceMonitor: { interval: '20s', additionalLabels: { release: 'a' } } };
  const scale = { enabled: true, hpa: { minReplicas: 1, maxReplicas: 3, metrics: [ofObject('Service', 'llm')] } };
  const checks = [
    pods(3),
    is('count_over_time(up{pod="llm-0",service="llm",endpoint="api",container="llm-ctr"}[2m])', 6),
  ];
  const server = prometheus({ serviceMonitorSelector: { matchLabels: { release: 'a' } } });
  expect(await run([...nim({ metrics, scale, replicas: 1 }), server], checks, { ...BUSY, ...NIM })).toEqual([]);
  expect(warningsOn(nim({ metrics: { enabled: false } }), NIM)).toEqual(['not-scraped NIMService llm has no monitor']);
  const own = byService(
    { port: 'api', path: '/v1/metrics' },
    { selector: { matchLabels: { 'app.kubernetes.io/name': 'llm' } } },
  );
  expect(warningsOn([...nim({}), own], NIM)).toEqual([]);
});

test.each([
  [{ precision: 'fp8' }, { precision: 'fp8', gpusPerPod: 2 }, []],
  [{ precision: 'bf16', tensorParallelism: '1' }, {}, []],
  [{ precision: 'fp8', profiles: ['0a1b'] }, { gpusPerPod: 2 }, ['profiles']],
  [{ engine: 'vllm' }, { gpusPerPod: 2 }, ['vLLM engine']],
])('a NIM runs what its NIMCache holds: %j', (model, keys, warnings) => {
  const objects = [...nim({}), object('apps.nvidia.com/v1alpha1', 'NIMCache', 'cache', { source: { ngc: { model } } })];
  const { precision, gpusPerPod } = loadCluster(objects, NIM).backends[0].keys;
  expect({ precision, gpusPerPod }).toEqual(keys);
  expect(warningsOn(objects, NIM)).toEqual(warnings.map((words) => expect.stringContaining(words)));
});

test('a monitor that an event changes is not modelled, and one that it repeats is harmless', () => {
  const notesWith = (applied) =>
    loadCluster([...LLM, byPod()], { events: [{ at: '1s', do: 'apply', file: 'a.yaml' }] }, { 'a.yaml': [applied] })
      .notes;
  expect(notesWith(byPod({ interval: '1m' }))).toContainEqual(expect.objectContaining({ code: 'not-modelled' }));
  expect(notesWith(byPod())).not.toContainEqual(expect.objectContaining({ code: 'not-modelled' }));
});

test("a Dynamo graph has its operator's labels and ports, and is scraped where no monitor selects it", async () => {
  const mainContainer = {
    command: ['python3', '-m', 'dynamo.vllm'],
    args: ['--model', 'meta-llama/Llama-3.1-8B-Instruct'],
  };
  const extraPodSpec = { nodeSelector: { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' }, mainContainer };
  const services = { Frontend: {}, Worker: { resources: { limits: { gpu: '1' } }, extraPodSpec } };
  const graph = [
    object('nvidia.com/v1alpha1', 'DynamoGraphDeployment', 'g', { services }),
    route('chat', 'g-frontend'),
  ];
  const ofWorkers = (port) =>
    byPod({ port }, { selector: { matchLabels: { 'nvidia.com/dynamo-component': 'Worker' } } });
  const checks = [is('count(up{container="main",instance=~".*:9090"})', 1), is('count(up{job="g-frontend"})', 1)];
  expect(await run([...graph, ofWorkers('system')], checks)).toEqual([]);
  expect(warningsOn([...graph, ofWorkers('http')])).toEqual([expect.stringMatching(/^not-scraped .* port http/)]);
});

test('pods that the scenario describes are found through the Service of the manifests', () => {
  const described = { backends: [backend('llm', 2)] };
  expect(loadCluster([...LLM.slice(1), byService({ interval: '1m' })], described).backends[0].scrapes).toMatchObject([
    { intervalMs: 60_000 },
  ]);
  expect(warningsOn([...LLM.slice(1), byService({ port: 'metrics' })], described)).toEqual([
    expect.stringMatching(/^not-scraped/),
  ]);
  expect(warningsOn([...LLM.slice(1), byPod()], described)).toEqual([]);
});

test('a monitor and a request find an LLMInferenceService by the objects that KServe makes', async () => {
  const template = {
    nodeSelector: { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' },
    containers: [{ name: 'main', resources: { limits: { 'nvidia.com/gpu': 1 } } }],
  };
  const spec = {
    model: { uri: 'hf://meta-llama/Llama-3.1-8B-Instruct', name: 'chat' },
    router: { route: {} },
    template,
  };
  const objects = [
    object('serving.kserve.io/v1alpha1', 'LLMInferenceService', 'k', spec),
    byService({}, { selector: { matchLabels: { 'app.kubernetes.io/name': 'k' } } }),
  ];
  const request = { path: '/default/k/v1/completions', model: 'chat' };
  expect(
    await run(objects, [{ check: 'failed', max: 0 }], { load: [load({ route: undefined, rate: 1, request })] }),
  ).toEqual([]);
});

test.each([[['a', 'b']], [['a,b']], [['Our Model', 'b']]])('a server has the names %j as they are passed', (names) => {
  const objects = [deployment('llm', 1, { container: vllm('--served-model-name', ...names) }), ...LLM.slice(1)];
  expect(loadCluster(objects).backends[0]).toMatchObject({ modelName: names[0], modelAliases: names.slice(1) });
});

test.each([
  [undefined, false],
  ['StatefulSet', true],
])('a scaler whose target has the kind %s finds a StatefulSet: %s', (kind, isFound) => {
  const objects = [
    statefulSet('llm', 1),
    ...LLM.slice(1),
    keda(`sum(${RUNNING})`, { scaleTargetRef: { kind, name: 'llm' } }),
  ];
  expect(loadCluster(objects).backends[0].autoscaler !== undefined).toBe(isFound);
  expect(causesOf(objects)).toEqual(
    isFound ? [] : [expect.stringContaining('names a Deployment and that is a StatefulSet')],
  );
});

const withDcgm = (endpoint, app = 'dcgm-exporter') => [
  ...LLM,
  object('apps/v1', 'DaemonSet', 'dcgm-exporter', {
    template: {
      metadata: { labels: { app: 'dcgm-exporter' } },
      spec: { containers: [{ name: 'exporter', ports: [{ name: 'http', containerPort: 8000 }] }] },
    },
  }),
  service('dcgm-exporter'),
  byService(endpoint, { selector: { matchLabels: { app } } }),
  byPod(),
];

test.each([
  [withDcgm(), undefined],
  [
    withDcgm({ port: 'gpu' }),
    /^not-scraped .* DaemonSet dcgm-exporter: the ServiceMonitor watch asks for the port gpu/,
  ],
  [withDcgm({}, 'dcgm'), /^not-scraped .* no monitor selects it/],
  [withDcgm({ metricRelabelings: [drop('DCGM_.*')] }), /^not-modelled .* does not relabel/],
])("dcgm-exporter's monitor matters to those who read it: %#", (objects, warning) => {
  const script = { type: 'builtin', builtin: { name: 'LLMLoadMonitor', metricsSources: ['DCGM'] } };
  expect(causesOf(objects, { analyzer: { schedule: '10s', script } })).toEqual(
    warning ? [expect.stringMatching(warning)] : [],
  );
  expect(causesOf(objects)).toEqual([]);
});

test("dcgm-exporter's monitor settles the assumptions that the scenario leaves open", () => {
  const objects = withDcgm({ honorLabels: true, interval: '2m' });
  expect(loadCluster(objects).world).toMatchObject({ dcgmPodLabel: 'pod', dcgmInterval: 120_000 });
  expect(loadCluster(objects, { assumptions: { dcgmInterval: '5s' } }).world.dcgmInterval).toBe(5000);
});
