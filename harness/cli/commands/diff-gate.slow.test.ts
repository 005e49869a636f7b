import { readFileSync } from 'node:fs';
import { parse } from 'shell-quote';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const served = (name) => `apiVersion: apps/v1
kind: Deployment
metadata: { name: ${name}, labels: { team: a } }
spec:
  replicas: 2
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name}, tier: gold } }
    spec:
      terminationGracePeriodSeconds: 40
      nodeSelector: { nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB }
      containers:
        - name: server
          image: vllm/vllm-openai:v0.14.0
          args: [--model, meta-llama/Llama-3.1-8B-Instruct, --served-model-name, ${name}, --max-model-len, "8192"]
          resources: { limits: { nvidia.com/gpu: 1 } }
          lifecycle: { preStop: { sleep: { seconds: 20 } } }
          readinessProbe: { httpGet: { path: /health, port: 8000 } }
---
apiVersion: v1
kind: Service
metadata: { name: ${name} }
spec: { selector: { app: ${name} }, ports: [{ port: 8000 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: ${name} }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [${name}.example.com]
  rules: [{ matches: [{ path: { value: /v1 } }], backendRefs: [{ name: ${name}, port: 8000 }] }]
`;
const loadOn = (route, rate) =>
  `  - { route: ${route}, rate: ${rate}, promptTokens: 500, outputTokens: { min: 100, max: 200 } }\n`;
const [CHAT, CODE] = [loadOn('chat', 4), loadOn('code', 1)];
const FILES = {
  'chat.yaml': served('chat'),
  'code.yaml': served('code'),
  's.yaml': `version: 2
duration: 20s
manifests: [chat.yaml, code.yaml]
expect: [{ check: failed, max: 0 }]
load:
${CHAT}${CODE}`,
  'pod.yaml': readFileSync(packagePath('testing/released/fixtures/6839b39/profile.yaml'), 'utf8').replace(
    /^gpu:.*/m,
    '',
  ),
};

const editing = (file) => (from, to) => (files) => {
  expect(files[file]).toMatch(from);
  return { ...files, [file]: files[file].replace(from, to) };
};
const [chat, code, scenario] = ['chat.yaml', 'code.yaml', 's.yaml'].map(editing);
const saying = (line) => scenario(/$/, `${line}\n`);
const adding = (document) => code(/$/, `---\n${document}`);
const flag = (words) => chat('"8192"', `"8192", ${words}`);
const accepting = (subject) => saying(`accept: [{ code: not-modelled, subject: "${subject}" }]`);
const without =
  (name) =>
  ({ [name]: _, ...files }) =>
    files;
const MORE_PODS = chat('replicas: 2', 'replicas: 3');
const SLOW_GPU = (edit) => edit('A100-SXM4-80GB', 'L4');
const NO_PRE_STOP = chat(/ +lifecycle.*\n/, '');
const TOLERANT = chat('      containers:', '      tolerations: [{ key: gpu, operator: Exists }]\n      containers:');
const selecting = (label) => chat('nodeSelector: {', `nodeSelector: { ${label},`);
const parent = (keys) => chat('name: edge', `name: edge, ${keys}`);
const GATEWAY = adding(`apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec: { gatewayClassName: f5, listeners: [{ name: web, port: 80, protocol: HTTP }] }
`);
/** A server that no route names. */
const UNROUTED = adding(served('inner').split('---')[0].replace('replicas: 2', 'replicas: 5'));
const PROXY = [
  code(/image:.*\n.*\n.*\n/, 'image: lmcache/lmstack-router\n'),
  code(/ +nodeSelector.*\n/, ''),
  saying('backends: [{ name: code, server: vllm, model: llama-3.1-8b, gpu: h100 }]'),
  accepting('Deployment code the image lmcache/lmstack-router'),
];
const KEY_IN_VARIABLE = chat('resources', 'env: [{ name: VLLM_API_KEY, value: one }]\n          resources');
const SCALER = adding(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: code }
spec:
  scaleTargetRef: { name: code }
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
    - type: prometheus
      metadata: { serverAddress: "http://one:9090", query: "sum(vllm:num_requests_running)", threshold: "90" }
`);
const ANALYZER = adding(`apiVersion: k8s.f5net.com/v1alpha1
kind: F5BigAnalyzer
metadata: { name: weigher }
spec:
  schedule: 10s
  applications: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default, name: chat }]
  dataSources: [{ name: prometheus, endpoint: "http://one:9090" }]
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
`);

/** Both versions have the edits of `both`. */
async function gate(both, change, ...flags) {
  const edited = (files, edits) => edits.reduce((all, edit) => edit(all), files);
  const before = edited(FILES, both);
  const folders = [before, edited(before, change)].map((files) => folderWith(files));
  const { code, stdout, stderr } = await weighbridge('diff', ...folders, '--json', '--workers', '1', ...flags);
  expect(stdout, stderr).not.toBe('');
  const { scenarios } = JSON.parse(stdout);
  return { ...scenarios[0], code, scenarios, report: stderr };
}

const moved = ({ figures }) => figures.filter(({ verdict }) => verdict !== 'same');

test.each([
  ['labels and a comment', [chat('team: a', 'team: b'), chat('tier: gold', 'tier: silver'), code(/^/, '# Hello.\n')]],
  ["an image's tag and a log level", [chat('v0.14.0', 'v0.14.1'), flag('--uvicorn-log-level=warning')]],
  [
    'the order of files and loads',
    [scenario('chat.yaml, code.yaml', 'code.yaml, chat.yaml'), scenario(CHAT + CODE, CODE + CHAT)],
  ],
  [
    "a file's name",
    [
      (files) => ({ ...files, 'new.yaml': files['chat.yaml'] }),
      without('chat.yaml'),
      scenario('chat.yaml', 'new.yaml'),
    ],
  ],
  [
    'a wider match and another host',
    [chat('value: /v1', 'value: /'), code('[code.example.com]', '[code.example.com, b.example.com]')],
  ],
  [
    'an unrelated ConfigMap',
    [adding('{ apiVersion: v1, kind: ConfigMap, metadata: { name: board }, data: { a: b } }')],
  ],
])('a change to %s is the same at once', async (_, change) => {
  expect(await gate([], change)).toMatchObject({
    code: 0,
    verdict: 'same',
    seeds: 1,
    routes: [{ changedInputs: [] }, { changedInputs: [] }],
  });
});

test.each([
  ['a faster GPU', [], [code('A100-SXM4-80GB', 'H100-80GB-HBM3')]],
  ['a longer grace period', [], [chat('Seconds: 40', 'Seconds: 90')]],
  ['a longer preStop, as a command', [], [chat('sleep: { seconds: 20 }', 'exec: { command: [sleep, "25"] }')]],
  ['a new toleration, and a selector for Linux', [], [TOLERANT, selecting('kubernetes.io/os: linux')]],
  ['a route that takes every listener', [parent('sectionName: web')], [chat(', sectionName: web', '')]],
  ["a Gateway's namespace spelt out", [], [parent('namespace: default')]],
  ['a listener that the manifests have', [GATEWAY], [parent('sectionName: web')]],
  ['a change to a server that nothing can reach', [UNROUTED], [code('replicas: 5', 'replicas: 0')]],
  ['a mirror of the image', [], [chat('image: vllm/', 'image: mirror.example.com:5000/hub/')]],
  ['a longer context', [], [chat('8192', '16384')]],
  ['a key that moves to a variable', [flag('--api-key=one')], [chat(', --api-key=one', ''), KEY_IN_VARIABLE]],
  ['another parser of tool calls', [flag('--tool-call-parser=hermes')], [chat('hermes', 'pythonic')]],
  ['a new route with no load', [], [adding(served('extra'))]],
  [
    'a new and slower route, first in the list',
    [],
    [adding(served('extra').replace('A100-SXM4-80GB', 'L40S')), scenario(CHAT, loadOn('extra', 2) + CHAT)],
  ],
  ['a renamed route', [], [code(/(HTTPRoute\n.*)code/, '$1coding'), scenario('route: code', 'route: coding')]],
  ['a higher ceiling on an autoscaler', [SCALER], [code('maxReplicaCount: 6', 'maxReplicaCount: 9')]],
  [
    'more pods for more load, and a new check',
    [],
    [MORE_PODS, scenario('rate: 4', 'rate: 4.2'), scenario('max: 0 }', 'max: 0 }, { check: rejected, max: 0 }')],
  ],
  [
    'a flag that the base has accepted by name',
    [accepting('Deployment chat --enforce-eager')],
    [flag('--enforce-eager')],
  ],
  [
    'a flag that goes with its entry',
    [flag('--enforce-eager'), accepting('Deployment chat --enforce-eager')],
    [chat(', --enforce-eager', ''), scenario(/accept.*/, '')],
  ],
  [
    'a renamed workload with an accepted flag',
    [flag('--enforce-eager'), accepting('*')],
    [chat('name: chat, labels', 'name: chat-2, labels')],
  ],
  [
    'an override that follows its manifest',
    [saying('backends: [{ name: chat, gpu: a100 }]')],
    [chat('A100-SXM4-80GB', 'H100-80GB-HBM3'), scenario('a100', 'h100')],
  ],
])('%s passes', async (_, both, change) => {
  const { code, report } = await gate(both, change);
  expect(code, report).toBe(0);
});

test('a small route is judged by itself, at the first look, with the input that reached it', async () => {
  const outcome = await gate([scenario('rate: 4', 'rate: 12')], [SLOW_GPU(code), chat('team: a', 'team: b')]);
  expect(outcome).toMatchObject({ code: 1, verdict: 'worse', seeds: 5 });
  expect(new Set(moved(outcome).map(({ route }) => route))).toEqual(new Set(['code']));
  expect(outcome.routes[1]).toEqual({
    route: 'code',
    changedInputs: [expect.stringMatching(/^code.yaml: Deployment code: .*80GB → NVIDIA-L4$/)],
  });
});

test('so is each rule of a route', async () => {
  const both = [
    chat(
      '8000 }] }]',
      '8000 }] }, { matches: [{ path: { value: /v2 } }], backendRefs: [{ name: code, port: 8000 }] }]',
    ),
    scenario('route: code', 'route: chat, rule: 1'),
  ];
  expect(moved(await gate(both, [SLOW_GPU(code)]))).toContainEqual(
    expect.objectContaining({ name: 'ITL p99', route: 'chat', rule: 1 }),
  );
});

test('a timeout that cuts requests short is worse, and no gain in latency', async () => {
  const outcome = await gate([], [chat('backendRefs', 'timeouts: { request: 1500ms }, backendRefs')]);
  expect(outcome.verdict).toBe('worse');
  expect(outcome.figures.find(({ name }) => name === 'latency p99').change.high).toBeLessThan(-10);
});

test('cost is shown, and decides only with a limit', async () => {
  const outcome = await gate([], [MORE_PODS]);
  expect(outcome).toMatchObject({ code: 0, verdict: 'same' });
  expect(outcome.report).toMatch(/GPU-hours .* \+25% +cost/);
  expect((await gate([], [MORE_PODS], '--max-cost', '25')).code).toBe(0);
  expect(await gate([], [MORE_PODS], '--max-cost', '24')).toMatchObject({ code: 1, verdict: 'worse' });
  const fewer = await gate([scenario('rate: 4', 'rate: 25')], [chat('replicas: 2', 'replicas: 1')], '--seeds', '2');
  expect(fewer).toMatchObject({ code: 1, verdict: expect.stringMatching(/unclear|worse/) });
});

test('each new blocking warning is worse, though there was one of its kind', async () => {
  const outcome = await gate([flag('--enable-lora')], [flag('--enforce-eager, --cpu-offload-gb, "10"')]);
  expect(outcome.verdict).toBe('worse');
  expect(moved(outcome).map(({ name }) => name.split(' ').at(-1))).toEqual(['--enforce-eager', '--cpu-offload-gb=10']);
  expect(outcome.report).toMatch(/^s +chat +worse .*--enforce-eager/m);
  expect(outcome.report).toMatch(/^s +code +same/m);
});

describe('a change that no run simulated', () => {
  const backend = (keys) => saying(`backends: [{ name: chat, ${keys} }]`);

  test.each([
    ['--enforce-eager is new', [accepting('*')], [flag('--enforce-eager')]],
    [
      '--enforce-eager is new; to let it pass',
      [],
      [flag('--enforce-eager'), accepting('Deployment chat --enforce-eager')],
    ],
    [
      '--enforce-eager is new:',
      [],
      [flag('--enforce-eager'), scenario('max: 0 }', 'max: 0 }, { check: notice, code: not-modelled }')],
    ],
    ['--cpu-offload-gb=20 is new', [flag('--cpu-offload-gb=1'), accepting('*')], [chat('gb=1', 'gb=20')]],
    ['--enforce-eager is gone', [flag('--enforce-eager'), accepting('*')], [chat(', --enforce-eager', '')]],
    ['the gpu of chat went from "a100" to "l4"', [backend('gpu: a100')], [SLOW_GPU(chat)]],
    ['the gpu of chat went from "a100" to "l4"', [], [SLOW_GPU(chat), backend('gpu: a100')]],
    ['backends gives it a profile', [backend('profile: pod.yaml')], [SLOW_GPU(chat)]],
    [
      'the model of chat went from',
      [backend('model: llama-3.1-8b')],
      [chat('meta-llama/Llama-3.1-8B', 'acme/Giant-900B')],
    ],
    ['the pods of chat went from 2 to 1', [backend('pods: 2')], [chat('replicas: 2', 'replicas: 1')]],
    ['terminationGrace overrides it', [backend('terminationGrace: 30s')], [NO_PRE_STOP]],
    ['the pods of code have changed, and no load reaches them', [scenario(CODE, '')], [SLOW_GPU(code)]],
    [
      'rule 0 of HTTPRoute default/code has changed or gone',
      [scenario(CODE, '')],
      [code('backendRefs', 'timeouts: { request: 1s }, backendRefs')],
    ],
    ['some requests to chat.example.com/v1', [], [chat('[chat.example.com]', '[chta.example.com]')]],
    ['some requests to chat.example.com/v1', [], [chat('value: /v1', 'value: /v1/chat')]],
    ['some requests to Gateway edge', [code('edge', 'inner')], [chat('edge', 'egde')]],
    ['some requests to Gateway edge went to rule 0 of HTTPRoute default/chat', [], [chat('edge', 'egde')]],
    ['some requests to Gateway edge', [], [parent('namespace: infra')]],
    ['some requests to Gateway edge', [], [parent('sectionName: wbe')]],
    ['some requests to Gateway edge', [parent('port: 80')], [chat('port: 80 ', 'port: 81 ')]],
    ['nodeSelector.pool of Deployment chat may leave its pods with no node', [], [selecting('pool: a')]],
    ['nodeSelector.pool of Deployment chat may leave', [selecting('pool: a')], [chat('pool: a', 'pool: b')]],
    ['tolerations[0].key of Deployment chat may leave', [TOLERANT], [chat(/ +tolerations.*\n/, '')]],
    ['the server inner has changed, and code may pass', [...PROXY, UNROUTED], [code('replicas: 5', 'replicas: 0')]],
    ['the server inner has changed, and code may pass', [...PROXY, UNROUTED], [code(/---\napiVersion: apps.*/s, '')]],
    ['image of Deployment chat names another program', [], [chat('vllm-openai', 'vllm-opneai')]],
    [
      'the server inner has changed, and chat may pass',
      [UNROUTED, flag('--kv-transfer-config, "{}"'), accepting('*')],
      [code('replicas: 5', 'replicas: 0')],
    ],
    ['the served names of chat no longer include chat', [], [chat('name, chat', 'name, talk')]],
    ['the context of chat fell to 2048', [], [chat('8192', '2048')]],
    ['the prefix cache of chat is off', [], [flag('--no-enable-prefix-caching')]],
    ['the API key of chat is new', [], [flag('--api-key=one')]],
    ['the API key of chat is new', [], [KEY_IN_VARIABLE]],
    ['the tool calling of chat is off', [flag('--enable-auto-tool-choice')], [chat(', --enable-auto-tool-choice', '')]],
    [
      'the readiness probe of chat now asks for liveness',
      [
        chat('vllm/vllm-openai:v0.14.0', 'nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.3'),
        chat(/ +args.*\n/, ''),
        chat('/health', '/v1/health/ready'),
      ],
      [chat('/ready', '/live')],
    ],
    ['of F5BigAnalyzer weigher is now NIM', [ANALYZER], [code('[vLLM]', '[NIM]')]],
    ['the rollouts of chat are held', [], [chat('replicas: 2', 'replicas: 2\n  paused: true')]],
    [
      'the probes of chat allow 2m to load',
      [],
      [
        chat(
          'readinessProbe',
          'livenessProbe: { httpGet: { path: /health, port: 8000 }, initialDelaySeconds: 90 }\n          readinessProbe',
        ),
      ],
    ],
    ['the autoscaler of code has changed, and never acted', [SCALER], [code('"90"', '"900"')]],
    ['the most pods of code are fewer', [SCALER], [code('maxReplicaCount: 6', 'maxReplicaCount: 2')]],
    [
      'the fallback of code',
      [SCALER],
      [code('  triggers', '  fallback: { failureThreshold: 3, replicas: 1 }\n  triggers')],
    ],
    ['serverAddress of ScaledObject code has changed', [SCALER], [code('//one', '//two')]],
    ['endpoint of F5BigAnalyzer weigher has changed', [ANALYZER], [code('//one', '//two')]],
    [
      'spec.schedule of F5BigAnalyzer weigher has changed, but',
      [ANALYZER, saying('analyzer: { schedule: 10s }')],
      [code('10s', '5m')],
    ],
    [
      'no run reduced capacity',
      [ANALYZER],
      [code('type: builtin', 'dynamicCapacityReduction: { enabled: true }, type: builtin')],
    ],
  ])('is unclear: %s', async (message, both, change) => {
    const { code, verdict, unsimulated, report } = await gate(both, change);
    expect({ code, verdict }, report).toEqual({ code: 1, verdict: 'unclear' });
    expect(unsimulated).toContainEqual(expect.objectContaining({ message: expect.stringContaining(message) }));
    expect(report).toContain(message);
  });

  test('keeps a gain from being better', async () => {
    const outcome = await gate([accepting('*')], [flag('--enforce-eager'), code('A100-SXM4-80GB', 'H100-80GB-HBM3')]);
    expect(outcome).toMatchObject({ verdict: 'unclear', unsimulated: [{ routes: ['chat'] }] });
    expect(moved(outcome)).toContainEqual(expect.objectContaining({ verdict: 'better' }));
  });

  test('is in no doubt once another scenario has simulated it', async () => {
    const both = [(files) => ({ ...files, 't.yaml': files['s.yaml'] }), scenario(CODE, '')];
    const { code: exit, scenarios } = await gate(both, [code('replicas: 2', 'replicas: 3')]);
    expect({ exit, scenarios }).toMatchObject({
      exit: 0,
      scenarios: [{ verdict: 'same', unsimulated: [] }, { verdict: 'same' }],
    });
  });
});

describe('a change that shows only in a rollout', () => {
  test.each([
    ['no preStop', NO_PRE_STOP],
    ['a short preStop', chat('seconds: 20', 'seconds: 1')],
    ['no readiness probe', chat(/ +readinessProbe.*\n/, '')],
    ['Recreate', chat('replicas: 2', 'replicas: 2\n  strategy: { type: Recreate }')],
  ])('is found in one that is added: %s', async (_, change) => {
    const outcome = await gate([scenario('rate: 4', 'rate: 6')], [change]);
    expect(outcome, outcome.report).toMatchObject({ verdict: 'worse', addedRollouts: ['chat'] });
    expect(outcome.report).toContain('with a rollout of chat added to both versions');
    expect((await weighbridge(...parse(outcome.replay).slice(1))).code).toBe(1);
  });

  test('needs none where the scenario has its own', async () => {
    const both = [saying('events: [{ at: 5s, do: rollout, backend: chat }]\nassumptions: { startupTime: 1s }')];
    const { verdict, addedRollouts } = await gate(both, [NO_PRE_STOP]);
    expect([verdict, addedRollouts]).toEqual(['worse', undefined]);
  });
});

describe('a change to the test', () => {
  const EVENT = saying('events: [{ at: 5s, do: slow-down, pod: chat-0, factor: 2 }]');

  test.each([
    ['load[0]', scenario('rate: 4', 'rate: 3')],
    ['expect[0]', scenario('max: 0', 'max: 5')],
    ['expect[0]', scenario(/expect.*/, '')],
    ['events[0]', scenario(/events.*/, '')],
    ['objective', saying('objective: { ttft: 9s }')],
    ['duration', scenario('20s', '15s')],
  ])('that eases %s is a warning alone, and unclear beside one to the system', async (term, change) => {
    const [alone, beside] = [await gate([EVENT], [change]), await gate([EVENT], [change, MORE_PODS])];
    const text = expect.stringContaining(`easier or different at ${term}`);
    expect(alone).toMatchObject({ code: 0, warnings: expect.arrayContaining([text]) });
    expect(beside).toMatchObject({ verdict: 'unclear', unsimulated: [{ message: text }] });
  });

  test('that takes the load off a route is unclear', async () => {
    expect(await gate([], [scenario(CODE, '')])).toMatchObject({
      verdict: 'unclear',
      unsimulated: [{ message: 'no request is sent to code any more', routes: ['code'] }],
    });
  });

  test('that lets a failing check pass is no gain', async () => {
    const both = [scenario('failed, max: 0', 'ttft, percentile: 50, max: 1ms')];
    expect((await gate(both, [scenario('1ms', '1s')])).verdict).toBe('same');
  });

  test('that removes a scenario is unclear only beside a change to what it read', async () => {
    const both = [(files) => ({ ...files, 't.yaml': files['s.yaml'] })];
    const verdictsOf = async (...change) => (await gate(both, change)).scenarios.map(({ verdict }) => verdict);
    expect(await verdictsOf(without('t.yaml'))).toEqual(['same', 'removed']);
    expect(await verdictsOf(without('t.yaml'), MORE_PODS)).toEqual(['same', 'unclear']);
  });
});

test('an item of backends still finds its workload, in any namespace, once no route leads there', async () => {
  const inLlm = [chat, code].map((edit) => edit(/(?<=\nmetadata: { )name/g, 'namespace: llm, name'));
  const both = [...inLlm, saying('backends: [{ name: code, gpu: a100 }]')];
  const { verdict } = await gate(
    both,
    [code('backendRefs: [{ name: code', 'backendRefs: [{ name: chat')],
    '--seeds',
    '1',
  );
  expect(['worse', 'unclear']).toContain(verdict);
});

test('a rule that redirects is not said to fail its requests', async () => {
  const redirect = '{ filters: [{ type: RequestRedirect, requestRedirect: { scheme: https } }] }';
  const { report } = await gate([], [chat('rules: [', `rules: [${redirect}, `)], '--seeds', '1');
  expect(report).toContain('RequestRedirect');
  expect(report).not.toContain('fails every request');
});
