import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'shell-quote';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { loadScenario, runScenario } from '../../api/index.ts';

/** Every secret has this in it, which no escaping changes. */
const MARK = /canary|hunter|sesame/i;

/** It repeats all that it is given, in a query, on stderr and in its message, and puts all weight on one pod. */
const SCRIPT = `import base64, json, sys, urllib.parse, urllib.request
TOKEN = "CANARYinTheScript"
request = json.load(sys.stdin)
source = request["data_source"]
known = [source["password"], TOKEN, *request["parameters"].values()]
login = base64.b64encode(f'{source["username"]}:{source["password"]}'.encode()).decode()
print(request, known, urllib.parse.urlencode({"all": known}), login, file=sys.stderr)
if request["action"] == "run":
    for each in known:
        query = urllib.parse.quote("nothing{key=%s}" % json.dumps(each))
        urllib.request.urlopen(urllib.request.Request(source["endpoint"] + "/api/v1/query?query=" + query, headers={"Authorization": "Basic " + login}))
weights = {ip: -1 for ip in request["pod_ip_mapping"].values()}
json.dump({"status": "success", "message": " ".join(known), "weights": weights}, sys.stdout)
`;

const cluster = (side) => `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat, annotations: { example.com/webhook-token: CANARYannotation${side} } }
spec:
  rules:
    - backendRefs: [{ name: llama, port: 8000 }]
      filters:
        - type: RequestHeaderModifier
          requestHeaderModifier:
            set:
              - { name: x-api-key, value: CANARYheader${side} }
              - { name: x-customer, value: CANARYcustomer${side} }
              - { name: authorization, value: "Bearer \${header}" }
---
apiVersion: v1
kind: Secret
metadata: { name: keys }
stringData: { anything: "\${stored}", other: CANARYstored${side} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: llama }
spec:
  replicas: ${side === 'before' ? 3 : 2}
  selector: { matchLabels: { app: llama } }
  template:
    metadata: { labels: { app: llama } }
    spec:
      nodeSelector: { nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3 }
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.14.0
          args: [--model, meta-llama/Llama-3.1-8B-Instruct, --api-key, CANARYflag${side}, "--odd-token=\${flag}"]
          env: [{ name: HF_TOKEN, value: CANARYenv${side} }, { name: PROXY, value: "http://me:\${proxy}@proxy:3128" }]
          resources: { limits: { nvidia.com/gpu: 1 } }
---
apiVersion: v1
kind: Service
metadata: { name: llama }
spec: { selector: { app: llama }, ports: [{ port: 8000 }] }
`;

const SCRIPTED = `
apiVersion: k8s.f5net.com/v1alpha1
kind: F5BigAnalyzer
metadata: { name: main }
spec:
  applications: [{ kind: HTTPRoute, group: gateway.networking.k8s.io, name: chat, namespace: default }]
  schedule: 10s
  dataSources:
    - { name: prometheus, endpoint: "http://127.0.0.1:9/?token=CANARYquery", username: me, password: "\${pw}" }
    - { name: other, endpoint: "http://me:CANARYurl@127.0.0.1:9", auth: { username: me, password: CANARYauth } }
  script:
    type: custom
    custom:
      configMapRef: { name: script, key: weigh.py }
      parameters:
        - { key: api_key, value: ${JSON.stringify(`it's a "canary" <&> \\ +/é canary`)} }
        - { key: tenant, value: CANARYtenant }
        - { key: long_secret, value: ${'CANARY0123'.repeat(20)} }
        - { key: window, value: five-minutes }
---
${JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'script' }, data: { 'weigh.py': SCRIPT } })}
`;

const scenario = (manifests, more = '') => `version: 2
duration: 40s
manifests: [${manifests}]
vars: { header: canary-in-vars }
load: [{ route: chat, rate: 3, promptTokens: 100, outputTokens: 20 }]
expect: [{ check: requests, max: 1 }]
${more}`;

const BUILT_IN = `analyzer:
  schedule: 10s
  dataSources: [{ name: prometheus, endpoint: "http://127.0.0.1:9", username: me, password: CANARYown }]
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }`;

const BACKENDS = 'backends: [{ name: llama, server: vllm, model: llama-3.1-8b, gpu: h100 }]';

const VARS = ['pw=sesame', 'stored=hunter2', 'flag=canary-flag', 'proxy=canary-proxy', 'spare=CANARYunused', 'ns=llm'];
const FLAGS = VARS.flatMap((assignment) => ['--var', assignment]);
const SET = ['--set', 'analyzer.dataSources[0].password=canary-set'];

function project() {
  const files = ['before', 'after'].flatMap((side) => [
    [`${side}/cluster.yaml`, cluster(side)],
    [`${side}/analyzer.yaml`, SCRIPTED],
    [`${side}/scripted.yaml`, scenario('cluster.yaml, analyzer.yaml', BACKENDS)],
    [`${side}/plain.yaml`, scenario('cluster.yaml', BUILT_IN)],
  ]);
  const root = folderWith(Object.fromEntries(files));
  return (path) => join(root, path);
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
  return files.flatMap((file) => (statSync(file).isFile() ? [[file, readFileSync(file, 'utf8')]] : []));
}

const TUNE = ['--seeds', '1', '--presets', 'off,high', '--schedules', '10s', '--workers', '1'];
const COMMANDS = {
  run: (at) => ['run', at('after'), '--compare', '--verbose', ...FLAGS],
  'run on seeds': (at) => ['run', at('after/plain.yaml'), '--seeds', '2', ...FLAGS, ...SET],
  diff: (at) => ['diff', at('before'), at('after'), '--seeds', '2', '--verbose', ...FLAGS],
  explore: (at) => ['explore', at('after/scripted.yaml'), '--runs', '1', '--workers', '1', ...FLAGS],
  tune: (at) => ['tune', at('after/plain.yaml'), ...TUNE, ...FLAGS, ...SET],
};

async function leaksOf(args, out?) {
  const { code, stdout, stderr } = await weighbridge(...args);
  const texts = [['stdout', stdout], ['stderr', stderr], ...(out && existsSync(out) ? bytesIn(out) : [])];
  const leaks = texts.flatMap(([name, text]) => {
    const at = text.search(MARK);
    return at < 0 ? [] : `${name}: ${text.slice(Math.max(0, at - 80), at + 40)}`;
  });
  return { code, leaks, stdout, stderr, files: texts.length - 2 };
}

test.each(Object.keys(COMMANDS))('%s writes no secret, alone or as a shard that is merged', async (name) => {
  const at = project();
  const args = [...COMMANDS[name](at), '--github-annotations'];
  const alone = await leaksOf([...args, '--json', '--out', at('out')], at('out'));
  const shard = await leaksOf([...args, '--shard', '1/1', '--out', at('shard')], at('shard'));
  const merged = await leaksOf(['merge', at('shard'), '--json', '--out', at('merged')], at('merged'));
  for (const { code, leaks, stderr, files } of [alone, shard, merged]) {
    expect(code, stderr).toBeLessThan(2);
    expect(files).toBeGreaterThan(0);
    expect(leaks).toEqual([]);
  }
  expect(merged.stdout).toBe(alone.stdout.replaceAll(at('out'), at('merged')));
});

test('a summary, notes, errors and what init and reproduce write have no secret', async () => {
  const at = project();
  const manifests = [at('after/cluster.yaml'), at('after/analyzer.yaml')];
  const misplaced = ['--set', `load[0].rate=${'CANARY0123'.repeat(20)}`, '--set', 'seed=sesame'];
  for (const [code, args, out] of [
    [1, ['run', at('after'), '--summary', ...FLAGS]],
    [0, ['validate', at('after'), '--var', 'header=canary-1', ...FLAGS]],
    [2, ['run', at('after/scripted.yaml'), ...FLAGS, ...misplaced]],
    [0, ['init', ...manifests, '--var', 'header=canary-1', ...FLAGS, '--out', at('init/s.yaml')], at('init')],
    [0, ['inspect', ...manifests, '--out', at('inspected')], at('inspected')],
    [0, ['reproduce', ...manifests, '--out', at('bug/bug.yaml')], at('bug')],
  ]) {
    const result = await leaksOf(args, out);
    expect({ args, code: result.code, leaks: result.leaks }, result.stderr).toEqual({ args, code, leaks: [] });
  }
});

test('the API hides them too, keeps what is no secret, and gives a replay command that works', async () => {
  const at = project();
  const vars = Object.fromEntries(VARS.map((assignment) => assignment.split('=')));
  const result = await runScenario(loadScenario(at('after/scripted.yaml'), { vars }));
  expect(JSON.stringify(result)).not.toMatch(MARK);
  expect(result.scriptQueries.map(({ query }) => query)).toContain('nothing{key="five-minutes"}');
  expect(result.replay).toContain('--var pw=redacted --var stored=redacted');
  expect(result.replay).toContain('--var ns=llm');
  const replayed = await weighbridge(...parse(result.replay).slice(1), '--json');
  expect(JSON.parse(replayed.stdout).scenarios[0].summary).toEqual(result.summary);
});

test.each(['failed', 'chat', 'llama', 'version', '8000'])(
  'the password %s changes no name or verdict',
  async (word) => {
    const at = project();
    const resultWith = async (password) => {
      const set = ['--set', `analyzer.dataSources[0].password="${password}"`];
      const { stdout } = await weighbridge('run', at('after/plain.yaml'), ...FLAGS, ...set, '--json');
      const [{ status, timeline, summary, replay }] = JSON.parse(stdout).scenarios;
      return { status, timeline, summary, replay };
    };
    expect(await resultWith(word)).toEqual(await resultWith('canary-set'));
  },
);

const SMALL = `version: 2
duration: 20s
manifests: [cluster.yaml]
backends: [{ name: chat-pool, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }]
load: [{ route: team-chat, rate: 3, promptTokens: 100, outputTokens: 20 }]
expect: [{ check: requests, max: 1 }]
`;

const routeWith = (more = '') => `apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: team-chat }
spec:
  rules:
    - backendRefs: [{ name: chat-pool, port: 8000 }]
      ${more}
`;

const ECHO = `import json, sys
request = json.load(sys.stdin)
password = request["data_source"]["password"]
print(request, password.encode(), ascii(password), password.split("-")[0], file=sys.stderr)
json.dump({"status": "success", "weights": {ip: 1 for ip in request["pod_ip_mapping"].values()}}, sys.stdout)
`;

const analyzerWith = ({ login = 'password: x', endpoint = 'http://127.0.0.1:9', parameter = '' }) => `analyzer:
  schedule: 10s
  dataSources: [{ name: prometheus, endpoint: "${endpoint}", username: me, ${login} }]
  script: { type: custom, custom: { file: echo.py, parameters: [${parameter}] } }
`;

function runSmall({ rule = '', script = ECHO, flags = [], ...analyzer }) {
  const root = folderWith({
    'team-chat.yaml': SMALL + analyzerWith(analyzer),
    'cluster.yaml': routeWith(rule),
    'echo.py': script,
  });
  const out = join(root, 'out');
  return leaksOf(['run', join(root, 'team-chat.yaml'), '--json', '--out', out, ...flags], out);
}

const header = (value) =>
  `filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-team, value: "${value}" }] } }]`;
const setPassword = (typed) => ['--set', `analyzer.dataSources[0].password=${typed}`];

test.each([
  ['a script file', 1, { script: 'API_TOKEN = "canary-7x"\nraise Exception(API_TOKEN)' }],
  ['a var that a later one replaces', 1, { flags: ['--var', 'token=canary-1', '--var', 'token=canary-2'] }],
  ['a var named key', 1, { flags: ['--var', 'key=canary-1'] }],
  ['a var that starts with a dollar', 1, { flags: ['--var', 'password=$Canary-1'] }],
  ['a var that fills only a header', 1, { rule: header(`\${team}`), flags: ['--var', 'team=canary-1'] }],
  ['a value with YAML quotes', 1, { flags: setPassword("'canary''s'") }],
  ['a value with a YAML comment', 1, { flags: setPassword('a1b2 #canary') }],
  ['a map with a YAML escape', 1, { flags: ['--set', 'vars={token: "canary\\x2d1"}'] }],
  ["a request's header", 1, { flags: ['--set', 'load[0].request={headers: {x-team: canary7Kx9}}'] }],
  ['a password that Python escapes', 1, { login: 'password: "é😀canary"' }],
  ['a password that a script splits', 1, { login: 'password: canary7Kx9-two' }],
  ['an endpoint with no scheme', 1, { endpoint: 'me:canary-1@127.0.0.1:9' }],
  ["an endpoint's query", 1, { endpoint: 'http://127.0.0.1:9/?key=canary-1' }],
  ['a webhook', 1, { parameter: '{ key: webhook_url, value: "http://127.0.0.1:9/canary-1" }' }],
  ['a parameter with the short password in it', 1, { parameter: '{ key: to, value: "a?token=canaryx1" }' }],
  ['a block scalar', 2, { flags: setPassword('|canary') }],
  ['a value with no space before it', 2, { login: 'password:canary-1' }],
  ['a value with a comma', 2, { parameter: '{ key: token, value: a1b2,canary-1 }' }],
  ['a misspelt flag', 2, { flags: ['--vars=token=canary-1'] }],
  ['a var with no flag', 2, { flags: ['token=canary-1'] }],
])('a secret in %s is hidden', async (_, code, planted) => {
  const result = await runSmall(planted);
  expect({ code: result.code, leaks: result.leaks }, result.stderr).toEqual({ code, leaks: [] });
});

test("a warning's subject gives a digest for a map with a secret's name", async () => {
  const { stdout, stderr } = await runSmall({ rule: 'auth: { basic: "me:canary-1" }' });
  expect(stderr).toContain('spec.rules.auth=#');
  expect(stdout + stderr).not.toMatch(MARK);
});

test('names and settings stay, though a Secret or a field named for one holds them', async () => {
  const { stdout } = await runSmall({
    rule: `${header(`\${tier}`)}
---
apiVersion: v1
kind: Secret
metadata: { name: "\${tier}", annotations: { example.com/inject-secret: chat-pool } }
stringData: { DATABASE: team-chat, POLICY: round-robin }`,
    flags: ['--policy', 'round-robin', '--var', 'tier=gold', '--var', 'token_limit=131072'],
  });
  expect(stdout).not.toContain('redacted');
  expect(JSON.parse(stdout).scenarios[0].replay).toContain('team-chat.yaml --seed 1 --policy round-robin');
});

test("diff names a change to a Dynamo graph's variable, and not its value", async () => {
  const files = ['before', 'after'].flatMap((side) => [
    [`${side}/s.yaml`, SMALL],
    [
      `${side}/cluster.yaml`,
      `${routeWith()}---
apiVersion: nvidia.com/v1alpha1
kind: DynamoGraphDeployment
metadata: { name: other }
spec: { envs: [{ name: TEAM, value: canary-${side} }] }`,
    ],
  ]);
  const root = folderWith(Object.fromEntries(files));
  const { stdout, leaks } = await leaksOf(['diff', join(root, 'before'), join(root, 'after'), '--seeds', '2']);
  expect(stdout).toContain('spec.envs[0].value');
  expect(leaks).toEqual([]);
});
