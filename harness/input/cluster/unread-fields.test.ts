import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  deployment,
  loadCluster,
  object,
  podTemplate,
  route,
  runCluster,
  server,
  service,
  warningsOn,
} from '../../../testing/manifests.ts';
import { analyzer, failuresOf } from '../../../testing/run-sketch.ts';
import { loadScenario } from '../scenario/load-scenario.ts';

const GPU = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
const QUIET = { analyzer: 'none' };

const llm = (more) => [deployment('llm', 2, more), service('llm'), route('chat', 'llm')];
const limits = (more) => ({ container: { resources: { limits: { 'nvidia.com/gpu': 1, ...more } } } });
const NETWORK = 'networking.k8s.io/v1';
const policy = (name, ingress, more) => object(NETWORK, 'NetworkPolicy', name, { podSelector: {}, ingress, ...more });
const from = (...names) => ({
  from: names.map((name) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } })),
});
const istio = (kind, spec, metadata) => object('security.istio.io/v1', kind, 'mesh', spec, metadata);
const namespace = (labels) => object('v1', 'Namespace', 'default', undefined, { labels });
const range = (item) => object('v1', 'LimitRange', 'range', { limits: [{ type: 'Container', ...item }] });
const beside = (sidecar, own) =>
  llm({ pod: { containers: [{ name: 'side', image: 'side:1', ...sidecar }, server(own)] } });
const labelled = (labels) => llm({ labels: { app: 'llm', ...labels } });
const onAnyOf = (...terms) => {
  const nodeSelectorTerms = terms.map((values) => ({
    matchExpressions: [
      { key: values[0].startsWith('NVIDIA') ? 'nvidia.com/gpu.product' : 'zone', operator: 'In', values },
    ],
  }));
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  return llm({ pod: { nodeSelector: undefined, affinity } });
};
const LLM = { matchLabels: { app: 'llm' } };
const OF_LLM = { kind: 'Deployment', name: 'llm' };

test.each(
  Object.entries({
    'ample limits': llm(limits({ cpu: 8, memory: '64Gi', 'rdma/ib': 1, 'hugepages-2Mi': '1Gi' })),
    'what does not reach the traffic': [
      ...llm(),
      policy('web', [], { podSelector: { matchLabels: { app: 'web' } } }),
      deployment('web', 1, { pod: { novel: 1 } }),
    ],
    'a sidecar that ships logs': beside({
      env: [{ name: 'VLLM_NOVEL', value: '1' }],
      args: ['--enforce-eager'],
      ports: [{ containerPort: 9100 }],
      resources: { limits: { cpu: '100m' } },
    }),
    'two names for one GPU': onAnyOf(['NVIDIA-H100-80GB-HBM3', 'NVIDIA-H100']),
    'an open port': [...llm(), policy('deny'), policy('allow', [{ ports: [{ port: 'http' }] }])],
    'a policy that lets in both the ingress and Prometheus': [
      ...llm(),
      policy('allow', [from('default', 'monitoring')]),
    ],
    'a policy on egress': [...llm(), policy('out', undefined, { policyTypes: ['Egress'] })],
    "another namespace's policies": [
      ...llm().map((each) => ({ ...each, metadata: { ...each.metadata, namespace: 'default' } })),
      { ...policy('deny'), metadata: { name: 'deny', namespace: 'web' } },
      istio('PeerAuthentication', { mtls: { mode: 'STRICT' } }, { namespace: 'web' }),
      istio('DestinationRule', { host: 'llm.web.svc.cluster.local', trafficPolicy: {} }),
    ],
    'a mesh that asks nothing': [
      ...llm(),
      istio('PeerAuthentication', { mtls: { mode: 'PERMISSIVE' } }),
      istio('AuthorizationPolicy', { rules: [{}] }),
      istio('DestinationRule', { host: 'llm', subsets: [{ name: 'v1' }] }),
      istio('ServiceEntry', { hosts: ['llm.example.com'] }),
      istio('Telemetry', { selector: LLM }),
    ],
    'a pod that stays out of the mesh': [
      ...labelled({ 'sidecar.istio.io/inject': 'false' }),
      namespace({ 'istio-injection': 'enabled' }),
    ],
    'a roomy LimitRange': [
      ...llm(limits({ memory: '32Gi' })),
      range({ default: { memory: '1Gi', cpu: 4 }, max: { memory: '64Gi' } }),
    ],
    'a budget, and advice on size': [
      ...llm(),
      object('policy/v1', 'PodDisruptionBudget', 'llm', { selector: LLM, minAvailable: 1 }),
      object('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', 'llm', {
        targetRef: OF_LLM,
        updatePolicy: { updateMode: 'Off' },
      }),
    ],
  }),
)('%s is not named', (_, objects) => {
  expect(warningsOn(objects)).toEqual([]);
});

test.each([
  [llm(limits({ cpu: '500m' })), 'Deployment llm spec.template.spec.containers.resources.limits.cpu=500m'],
  [llm(limits({ memory: '2Gi' })), 'Deployment llm spec.template.spec.containers.resources.limits.memory=2Gi'],
  [llm({ pod: { novelToken: 'abcdefgh' } }), 'Deployment llm spec.template.spec.novelToken'],
  [llm({ pod: { novel: 'k3Yv9qTw' } }), 'Deployment llm spec.template.spec.novel=#'],
  [
    llm({ container: { resources: { requests: { cpu: 9 }, limits: { cpu: 8, 'nvidia.com/gpu': 1 } } } }),
    'Deployment llm spec.template.spec.containers.resources.requests.cpu=9',
  ],
  [
    llm({ container: { image: 'nvcr.io/nim/meta/llama-3.1-8b-instruct:2', command: ['sleep'], args: [] } }),
    'Deployment llm command=["sleep"]',
  ],
  [llm({ pod: { hostNetwork: true } }), 'Deployment llm spec.template.spec.hostNetwork=true'],
  [
    beside(
      { ports: [{ containerPort: 8000 }] },
      {
        args: ['meta-llama/Llama-3.1-8B', '--port=8001'],
        ports: [],
        readinessProbe: { httpGet: { path: '/health', port: 8001 } },
      },
    ),
    'Deployment llm the container side #',
  ],
  [beside({ name: 'istio-proxy' }), 'Deployment llm the container istio-proxy #'],
  [
    [
      route('chat', 'g-frontend'),
      object('nvidia.com/v1beta1', 'DynamoGraphDeployment', 'g', {
        components: [
          { name: 'Frontend' },
          {
            name: 'Worker',
            podTemplate: podTemplate(
              {},
              { pod: { containers: [{ name: 'side', image: 'side', ...GPU }, server({ name: 'main' })] } },
            ),
          },
        ],
      }),
    ],
    'DynamoGraphDeployment g the container side, which has a GPU too',
  ],
  [beside(GPU), 'Deployment llm the container side, which has a GPU too'],
  [onAnyOf(['NVIDIA-H100', 'NVIDIA-L4']), 'Deployment llm a choice of GPUs: NVIDIA-H100 or NVIDIA-L4'],
  [onAnyOf(['NVIDIA-H100'], ['west']), 'Deployment llm a choice of GPUs: NVIDIA-H100 or any other'],
  [[...llm(), policy('deny')], 'NetworkPolicy deny ingress of llm=[]'],
  [
    [...llm(), policy('allow', [{ ports: [{ port: 80 }] }])],
    'NetworkPolicy allow ingress of llm=[{"ports":[{"port":80}]}]',
  ],
  [[...llm(), policy('allow', [from('monitoring', 'web')])], 'NetworkPolicy allow ingress of llm=#'],
  [[...llm(), policy('allow', [from('default', 'web')])], 'NetworkPolicy allow ingress of llm=#'],
  [
    [...llm(), namespace({ 'istio-injection': 'enabled' })],
    'Namespace default metadata.labels.istio-injection=enabled',
  ],
  [
    labelled({ 'sidecar.istio.io/inject': 'true' }),
    'Deployment llm spec.template.metadata.labels["sidecar.istio.io/inject"]=true',
  ],
  [
    [...llm(), istio('PeerAuthentication', { mtls: { mode: 'STRICT' } }, { namespace: 'istio-system' })],
    'PeerAuthentication istio-system/mesh spec={"mtls":{"mode":"STRICT"}}',
  ],
  [[...llm(), istio('AuthorizationPolicy', {})], 'AuthorizationPolicy mesh spec={}'],
  [
    [...llm(), istio('DestinationRule', { host: '*.local', trafficPolicy: {} })],
    'DestinationRule mesh spec={"host":"*.local","trafficPolicy":{}}',
  ],
  [
    [...llm(), istio('VirtualService', { hosts: ['llm.default.svc'] })],
    'VirtualService mesh spec={"hosts":["llm.default.svc"]}',
  ],
  [
    [...llm(), range({ default: { cpu: '500m' } })],
    'LimitRange range spec={"limits":[{"default":{"cpu":"500m"},"type":"Container"}]}',
  ],
  [
    [...llm(limits({ cpu: 8 })), range({ max: { cpu: 4 } })],
    'LimitRange range spec={"limits":[{"max":{"cpu":4},"type":"Container"}]}',
  ],
  [
    [...llm(), object('llmd.ai/v1', 'VariantAutoscaling', 'v', { scaleTargetRef: OF_LLM })],
    'VariantAutoscaling v spec={"scaleTargetRef":{"kind":"Deployment","name":"llm"}}',
  ],
])('names what may matter (%#)', (objects, subject) => {
  expect(warningsOn(objects, { analyzer: analyzer(['NIM']) }).map((each) => each.replace(/#\w{7}$/, '#'))).toEqual([
    `not-modelled ${subject}`,
  ]);
});

test('an image of one engine is named where the scenario says another', () => {
  expect(warningsOn(llm(), { backends: [{ name: 'llm', server: 'sglang' }], ...QUIET })).toEqual([
    'not-modelled Deployment llm server=vllm',
  ]);
  expect(warningsOn(llm(), { backends: [{ name: 'llm', server: 'vllm-0.11' }] })).toEqual([]);
});

test('a NIM that listens on another port than its Service is not reached', () => {
  const env = [{ name: 'NIM_SERVER_PORT', value: '9000' }];
  const container = { image: 'nvcr.io/nim/meta/llama-3.1-8b-instruct:1', args: [], env };
  expect(warningsOn(llm({ container }), QUIET)).toEqual([
    expect.stringMatching(/^missing-service .* listens on port 9000/),
  ]);
});

test('SGLang with no --host is not reached', () => {
  const command = ['python3', '-m', 'sglang.launch_server', '--enable-metrics', '--port=8000'];
  const [warning] = warningsOn(llm({ container: { image: 'lmsysorg/sglang', command } }), QUIET);
  expect(warning).toMatch(/^missing-service .* listens only on 127.0.0.1/);
});

test('with nothing that reads metrics, a policy may keep Prometheus out', () => {
  expect(warningsOn([...llm(), policy('allow', [from('default')])], QUIET)).toEqual([]);
});

test("a second container's GPU does not speed the server", () => {
  expect(loadCluster(beside(GPU)).backends).toMatchObject([{ gpusPerPod: 1 }]);
});

test('a change to a file that a flag names is another subject', () => {
  const subjectWith = (text) =>
    warningsOn([
      ...llm({
        container: {
          args: ['Qwen/Qwen3-32B', '--config', '/etc/a.yaml'],
          volumeMounts: [{ name: 'v', mountPath: '/etc' }],
        },
        pod: { volumes: [{ name: 'v', configMap: { name: 'files' } }] },
      }),
      { ...object('v1', 'ConfigMap', 'files'), data: { 'a.yaml': text } },
    ]);
  expect(subjectWith('max-num-seqs: 8')).toEqual([expect.stringMatching(/llm --config=\/etc\/a.yaml#\w{7}$/)]);
  expect(subjectWith('max-num-seqs: 8')).not.toEqual(subjectWith('max-num-seqs: 9'));
});

test('of manifests as charts render them and clusters return them, only the flags that matter are named, each at its line', () => {
  const { backends, notes } = loadScenario(join(import.meta.dirname, 'fixtures/valid-charts-scenario.yaml'));
  const lines = readFileSync(join(import.meta.dirname, 'fixtures/valid-charts.yaml'), 'utf8').split('\n');
  const marked = lines.flatMap((line, at) =>
    line.includes('NOVEL') || /--(enforce-eager|cpu-offload-gb)/.test(line) ? at + 1 : [],
  );
  const warnings = notes.filter(({ level }) => level === 'warning');
  expect(warnings.map(({ subject }) => subject)).toEqual([
    'Deployment serving/scripted VLLM_NOVEL=1',
    'Deployment serving/scripted --enforce-eager',
    'Deployment serving/scripted --cpu-offload-gb=10',
  ]);
  expect(warnings.map(({ message }) => Number(/yaml:(\d+)/.exec(message)[1]))).toEqual(marked);
  expect(backends).toHaveLength(11);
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
