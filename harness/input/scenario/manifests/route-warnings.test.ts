import { expect, test } from 'vitest';
import { backend, failuresOf, load, runSketch, sketch } from '../../../../testing/run-sketch.ts';

const route = (rule, more = {}) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'HTTPRoute',
  metadata: { name: 'chat' },
  spec: {
    parentRefs: [{ name: 'gateway' }],
    hostnames: ['a.invalid'],
    rules: [{ backendRefs: [{ name: 'llama', port: 8000 }], ...rule }],
    ...more,
  },
});
const grant = (from = {}, to = {}, namespace = 'models') => ({
  apiVersion: 'gateway.networking.k8s.io/v1beta1',
  kind: 'ReferenceGrant',
  metadata: { name: 'grant', namespace },
  spec: {
    from: [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: 'default', ...from }],
    to: [{ group: '', kind: 'Service', ...to }],
  },
});
const ACROSS = route({ backendRefs: [{ name: 'llama', namespace: 'models' }] });
const POLICY = {
  apiVersion: 'x/v1',
  kind: 'BackendTrafficPolicy',
  metadata: { name: 'slow' },
  spec: { targetRefs: [{ kind: 'HTTPRoute', name: 'chat' }] },
};
const service = (spec = {}, name = 'llama') => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: 'llama' }, ports: [{ port: 8000 }], ...spec },
});
const deployment = (product = 'NVIDIA-H100-80GB-HBM3') => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'llama' },
  spec: {
    template: { metadata: { labels: { app: 'llama' } }, spec: { nodeSelector: { 'nvidia.com/gpu.product': product } } },
  },
});
const serving = (container = {}, spec = {}, pod = {}) => {
  const base = deployment();
  const containers = [{ image: 'vllm/vllm-openai:v0.14.0', ...container }];
  const template = { ...base.spec.template, spec: { ...base.spec.template.spec, containers, ...pod } };
  return { ...base, spec: { template, ...spec } };
};
const sentTo = (targetPort) => service({ ports: [{ port: 8000, targetPort }] });
const other = (kind, spec, metadata = {}) => ({
  apiVersion: kind === 'Gateway' ? 'gateway.networking.k8s.io/v1' : 'x/v1',
  kind,
  metadata: { name: 'gateway', ...metadata },
  spec,
});
const gateway = (listener = {}, metadata = {}) =>
  other('Gateway', { listeners: [{ name: 'http', port: 80, ...listener }] }, metadata);
const nim = (spec) => ({ ...other('NIMService', spec, { name: 'llama' }), apiVersion: 'apps.nvidia.com/v1alpha1' });
const under = (parent) => route({}, { parentRefs: [{ name: 'gateway', ...parent }] });
const withManifests = { routes: undefined, manifests: ['m.yaml'] };

const warningsOf = (objects, changes = {}) =>
  sketch({ version: 2, ...withManifests, ...changes }, { 'm.yaml': objects })
    .notes.filter(({ level }) => level === 'warning')
    .map(({ code, message }) => `${code} ${message}`);

test.each([
  [
    [route({ retry: { attempts: 2 } })],
    /^not-modelled .*m.yaml:\d+: spec.rules.0..retry of HTTPRoute chat .* one attempt$/,
  ],
  [
    [route(), gateway({}, { namespace: 'infra' })],
    /^route-not-accepted .*Gateway gateway is in infra, and not in default/,
  ],
  [[route({ sessionPersistence: { type: 'Cookie' } })], /^not-modelled .*sessionPersistence of HTTPRoute chat/],
  [[route({ filters: [{ type: 'RequestMirror' }] })], /^not-modelled .* no copy of a request is sent/],
  [[route({ filters: [{ type: 'ExtensionRef' }] })], /^not-modelled .* the ExtensionRef filter/],
  [
    [route({ backendRefs: [{ name: 'llama', filters: [{ type: 'URLRewrite', urlRewrite: { path: {} } }] }] })],
    /backendRefs.0..filters.0..urlRewrite.path of HTTPRoute chat is not modelled/,
  ],
  [[route({ timeout: { request: '1s' } })], /timeout of HTTPRoute chat .* did you mean timeouts\?$/],
  [[route({}, { novel: 1 })], /novel of HTTPRoute chat is not modelled/],
  [[route({}), POLICY], /the BackendTrafficPolicy slow of HTTPRoute chat is not modelled/],
  [
    [
      route(
        {},
        {
          rules: [{}, { matches: [{ path: { value: '/' } }] }].map((rule) => ({
            ...rule,
            backendRefs: [{ name: 'llama' }],
          })),
        },
      ),
    ],
    /^unreachable-rule .* rule 1/,
  ],
  [[ACROSS], /^no-reference-grant .* no ReferenceGrant in models lets HTTPRoutes of default reach the Service llama/],
  [
    [route({}), deployment(), service({}, 'lama')],
    /^missing-service .* no Service default.llama \(did you mean lama\?\)/,
  ],
  [[route({}), service({ ports: [{ port: 80 }] })], /^missing-service .* has no port 8000, only 80,/],
  [[route({}), deployment(), service({ selector: { app: 'lama' } })], /^missing-service .* selects no workload/],
  [[route({}), service({ type: 'ExternalName' })], /^not-modelled .* spec.type of Service llama .* no pods to weigh/],
  [[route({}), service({ sessionAffinity: 'ClientIP' })], /^not-modelled .*sessionAffinity of Service llama/],
  [[route({}), deployment('NVIDIA-H100-80GB-HBM3-SHARED')], /^not-modelled .* shares its GPU.* podsPerGpu$/],
  [[route({}), { ...service(), metadata: { name: 'llama', namespace: 'ml' } }], /is in ml, and not in default/],
  [[route({}), sentTo('web'), serving()], /^missing-service .* has no port named web, which the traffic uses/],
  [[route({}), sentTo(8080), serving()], /listens on port 8000, and the traffic uses 8080/],
  [[route({}), service(), serving({ args: ['--port=9000'] })], /listens on port 9000, and the traffic uses 8000/],
  [[route({}), service(), serving({ args: ['--host', '127.0.0.1'] })], /listens only on 127.0.0.1/],
  [[route({}), service(), serving({ readinessProbe: { tcpSocket: { port: 80 } } })], /its readinessProbe uses 80,/],
  [[route({}), service({ publishNotReadyAddresses: true })], /^not-modelled .*publishNotReadyAddresses/],
  [[route({}), service(), other('DaemonSet', deployment().spec)], /also selects the pods of DaemonSet/],
  [[route({}), service(), other('Pod', {}, { labels: { app: 'llama' } })], /also selects the pods of Pod/],
  [[route({}), serving({}, { replica: 3 })], /replica of Deployment llama is not modelled: did you mean replicas/],
  [[route({}), serving({}, { selector: { matchLabels: { app: 'x' } } })], /does not match its pods/],
  [[route({}), serving({ resources: { limits: { cpu: 4 } } })], /resources with no GPU/],
  [[route({}), serving({ resources: { limits: { 'amd.com/gpu': 1 } } })], /has the gpu amd.com.gpu, and is run with/],
  [[route({}), nim({ expose: { service: { port: 9000 } } })], /^missing-service .* has no port 8000, only 9000/],
  [
    [
      route({ backendRefs: [{ name: 'llama', kind: 'InferencePool', group: 'inference.networking.k8s.io' }] }),
      other(
        'InferencePool',
        { selector: { matchLabels: { app: 'llama' } }, targetPorts: [{ number: 80 }] },
        { name: 'llama' },
      ),
      serving(),
    ],
    /listens on port 8000, and the traffic uses 80,/,
  ],
  [[under({ name: 'gw' }), gateway()], /^route-not-accepted .* no Gateway gw, only gateway/],
  [[under({ sectionName: 'https' }), gateway()], /^route-not-accepted .* has no listener https/],
  [[under({ namespace: 'edge' }), gateway({}, { namespace: 'edge' })], /allows no route from default/],
  [[route({}, { parentRefs: [] }), gateway()], /^route-not-accepted .* no parentRefs/],
  [[route({}), other('Policy', { targetRef: { kind: 'Gateway', name: 'gateway' } })], /of Gateway gateway is not/],
  [[route({}), other('Policy', { targetSelectors: [{ kind: 'HTTPRoute' }] })], /of each HTTPRoute that it selects/],
  [[route({}), other('DestinationRule', { host: 'llama.default.svc', trafficPolicy: {} })], /of Service llama is not/],
  [[ACROSS, grant({ namespace: 'other' })], /^no-reference-grant/],
  [[ACROSS, grant({ kind: 'GRPCRoute' })], /^no-reference-grant/],
  [[ACROSS, grant({}, { name: 'other' })], /^no-reference-grant/],
  [[ACROSS, grant({}, {}, 'default')], /^no-reference-grant/],
])('warns of what a run does not model (%#)', (objects, warning) => {
  expect(warningsOf(objects)).toEqual([expect.stringMatching(warning)]);
});

test.each([
  [[route({ name: 'main', matches: [{ method: 'POST' }], timeouts: { request: '1m' }, filters: [] })]],
  [[route({}), deployment(), service()]],
  [[route({}), service()]],
  [[route({}), sentTo('web'), serving({ ports: [{ name: 'web', containerPort: 8000 }] })]],
  [[route({}), sentTo(9000), serving({ args: ['--port', '$(PORT)'] })]],
  [[route({}), service(), serving({ args: ['--port=8200'] }, {}, { initContainers: [{ restartPolicy: 'Always' }] })]],
  [[route({}), serving({}, { minReadySeconds: 9, revisionHistoryLimit: 2 })]],
  [[route({}), nim({ replicas: 2, nodeSelector: {}, expose: { service: { port: 8000 } } })]],
  [[under({ sectionName: 'http', port: 80 }), gateway()]],
  [[under({ namespace: 'edge' }), gateway({ allowedRoutes: { namespaces: { from: 'All' } } }, { namespace: 'edge' })]],
  [[under({ namespace: 'edge' }), gateway({}, { name: 'another' })]],
  [[ACROSS, grant()]],
  [[ACROSS, grant({}, { name: 'llama' })]],
])('says nothing of a route that it models whole (%#)', (objects) => {
  expect(warningsOf(objects)).toEqual([]);
});

test('quick first tokens do not pass when the route then cuts the requests off', async () => {
  const changes = { ...withManifests, duration: '10s', expect: [{ check: 'ttft', percentile: 99, max: '1s' }] };
  const { expectations } = await runSketch(changes, {}, { 'm.yaml': [route({ timeouts: { request: '200ms' } })] });
  expect(expectations).toMatchObject([
    { passed: false, saw: expect.stringMatching(/most requests failed or timed out/) },
  ]);
});

test("names what a Dynamo graph says of its workers' number and models", () => {
  const worker = (model, more) => ({
    componentType: 'worker',
    resources: { limits: { gpu: '1' } },
    extraPodSpec: {
      ...deployment().spec.template.spec,
      mainContainer: { command: ['python3', '-m', 'dynamo.vllm'], args: ['--model', model, '--max-model-len=8192'] },
    },
    ...more,
  });
  const services = {
    Frontend: {},
    Planner: { componentType: 'planner' },
    Small: worker('meta-llama/Llama-3.1-8B', { replica: 4 }),
    Large: worker('Qwen/Qwen3-32B', { autoscaling: { enabled: true } }),
  };
  const graph = { ...other('DynamoGraphDeployment', { services }, { name: 'g' }), apiVersion: 'nvidia.com/v1alpha1' };
  const warnings = warningsOf([route({ backendRefs: [{ name: 'g-frontend' }] }), graph], { backends: undefined });
  expect(warnings).toEqual(
    [/the planner/, /sends any request to any of them/, /did you mean replicas/, /autoscaling .* is not modelled/].map(
      (each) => expect.stringMatching(each),
    ),
  );
});

test("refuses a kustomization's patch beside the workload that it changes", () => {
  expect(() => warningsOf([route({}), service(), deployment(), { ...deployment(), spec: { replicas: 9 } }])).toThrow(
    /already defined .* write {kustomize: FOLDER}/,
  );
});

test('refuses a workload that is defined twice, whose pods would count twice', () => {
  expect(() => warningsOf([route({}), service(), deployment(), deployment()])).toThrow(
    /Deployment llama is already defined at .*m.yaml:\d+/,
  );
});

test('warns of a backend with no pods, from the start or from when it loses them, unless it is drained', async () => {
  const two = (weight) => [route({ backendRefs: [{ name: 'llama' }, { name: 'other', weight }] })];
  const backends = (pods) => ({ backends: [backend('llama', 1), backend('other', pods)], analyzer: 'none', load: [] });
  expect(warningsOf(two(1), backends(0))).toEqual([
    expect.stringMatching(/^empty-backend chat: other has no ready pod/),
  ]);
  expect(warningsOf(two(0), backends(0))).toEqual([]);
  const events = [{ at: '10s', do: 'crash', backend: 'other' }];
  const { notices } = await runSketch(
    { version: 2, ...withManifests, ...backends(1), events },
    {},
    { 'm.yaml': two(1) },
  );
  expect(notices).toMatchObject([{ level: 'warning', code: 'empty-backend', atSeconds: 10 }]);
});

test.each([
  [{ request: '200ms' }, {}, 200],
  [{ request: '1s', backendRequest: '300ms' }, {}, 300],
  [{ request: '0s', backendRequest: '300ms' }, {}, 300],
  [{ request: '1s' }, { timeout: '100ms' }, 100],
])('with the timeouts %j and the client %j, requests end after %d ms', async (timeouts, client, afterMs) => {
  const changes = { ...withManifests, duration: '10s', load: [load({ rate: 2, client })] };
  const { summary } = await runSketch(changes, { policy: 'round-robin' }, { 'm.yaml': [route({ timeouts })] });
  expect(summary).toMatchObject({ completed: 0, timedOut: summary.requests, latencyMs: { mean: afterMs } });
});

test('a timeout of 0s is none, one that an event applies counts from then, and one that is no duration is refused', async () => {
  const changes = { ...withManifests, duration: '20s', events: [{ at: '10s', do: 'apply', file: 'later.yaml' }] };
  const checks = [
    { check: 'failed', until: '10s', max: 0 },
    { check: 'failed', from: '11s', min: 100 },
  ];
  const files = {
    'm.yaml': [route({ timeouts: { request: '0s' } })],
    'later.yaml': route({ timeouts: { request: '50ms' } }),
  };
  expect(failuresOf(await runSketch({ ...changes, expect: checks }, {}, files))).toEqual([]);
  expect(() => warningsOf([route({ timeouts: { request: 30 } })])).toThrow(
    /timeouts.request: expected a Gateway API duration/,
  );
});

test('a pool that is named without its group is not found', () => {
  const named = route({ backendRefs: [{ kind: 'InferencePool', name: 'llama' }] });
  expect(warningsOf([named])).toContainEqual(expect.stringMatching(/^missing-service .*without its group/));
});

test.each([
  [{ kind: 'deployment' }, /kind: .*"Deployment"/],
  [{ metadata: {} }, /metadata.name: /],
])('a workload with %j is refused at its own line', (change, message) => {
  expect(() => warningsOf([route(), { ...deployment(), ...change }])).toThrow(message);
});
