import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../../testing/cli/command-line.ts';
import { repository } from '../../../../testing/cli/repository.ts';
import { complaintsOf } from '../../../../testing/schema-validator.ts';
import { WatchedFiles } from '../../../cli/run/watch.ts';
import { payloadOf } from '../../../parallel/jobs/payload.ts';
import { unpack, writeFolder } from '../../../parallel/jobs/protocol.ts';
import { filesNamedBy, loadScenario } from '../load-scenario.ts';

const objects = (replicas = '2', timeout = '60s') => `apiVersion: apps/v1
kind: Deployment
metadata: { name: llama }
spec:
  replicas: ${replicas}
  selector: { matchLabels: { app: llama } }
  template:
    metadata: { labels: { app: llama } }
    spec:
      nodeSelector: { nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3 }
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.14.0
          args: [--model=meta-llama/Llama-3.1-8B-Instruct]
          resources: { limits: { nvidia.com/gpu: 1 } }
---
apiVersion: v1
kind: Service
metadata: { name: llama }
spec: { selector: { app: llama }, ports: [{ port: 8000 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat }
spec: { rules: [{ timeouts: { request: ${timeout} }, backendRefs: [{ name: llama, port: 8000 }] }] }
`;
const scenario = (source) =>
  JSON.stringify({
    version: 2,
    duration: '20s',
    manifests: [source],
    load: [{ route: 'chat', rate: 5, promptTokens: 512, outputTokens: 256 }],
    expect: [{ check: 'failed', max: 0 }],
  });
const patch = (spec) => `apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: llama }\nspec:\n  ${spec}\n`;
const chart = (name, more = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`;

const OVERLAY = {
  'gate.yaml': scenario({ kustomize: 'prod' }),
  'base/kustomization.yaml': 'resources: [all.yaml]\n',
  'base/all.yaml': objects(),
  'prod/kustomization.yaml': 'namespace: llm\nresources: [../base]\npatches: [{ path: more.yaml }]\n',
  'prod/more.yaml': patch('replicas: 3'),
};
const CHART = {
  'gate.yaml': scenario({ helm: 'chart', values: ['values-prod.yaml'], release: 'a', namespace: 'llm' }),
  'chart/Chart.yaml': chart('llm'),
  'chart/values.yaml': 'replicas: 2\ntimeout: 60s\n',
  'chart/templates/all.yaml': objects('{{ .Values.replicas }}', '{{ .Values.timeout }}'),
  'values-prod.yaml': 'replicas: 3\n',
};
const BOTH = [
  ['kustomize', OVERLAY, { 'base/all.yaml': objects('2', '1s') }],
  ['helm', CHART, { 'values-prod.yaml': 'replicas: 3\ntimeout: 1s\n' }],
];

const gate = (files) => join(folderWith(files), 'gate.yaml');
const diff = (path) => weighbridge('diff', '--base', 'HEAD', '--seeds', '5', '--workers', '1', '--json', path);
const command = (args, env, entry = packagePath('dist/weighbridge.js')) =>
  spawnSync(process.execPath, [entry, ...args], { env, encoding: 'utf8' });

describe.each(BOTH)('%s', (program, files, harm) => {
  test('is rendered in its namespace, and its other files are no scenarios', async () => {
    const file = gate(files);
    expect(complaintsOf(files['gate.yaml'])).toBe('');
    expect(loadScenario(file).backends).toMatchObject([{ pods: 3, namespace: 'llm' }]);
    expect(await weighbridge('run', join(file, '..'))).toMatchObject({ code: 0 });
  });

  test('is rendered once for all seeds and workers', () => {
    const real = execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
    const bin = folderWith({ [program]: `#!/bin/sh\necho x >>"$0.calls"\nexec ${real} "$@"\n` });
    chmodSync(join(bin, program), 0o755);
    expect(command(['run', gate(files), '--seeds', '4', '--workers', '2'], { PATH: bin }).status).toBe(0);
    expect(readFileSync(join(bin, `${program}.calls`), 'utf8')).toBe('x\n');
  });

  test("is rendered for a Job's pod, which lacks the program", () => {
    const [file, root] = [gate(files), folderWith()];
    const inputs = new Map(loadScenario(file).inputFiles.map((path) => [path, readFileSync(path)]));
    const { secrets } = payloadOf({ inputs, workingFolder: '/tmp', folders: [], commands: [] });
    writeFolder(root, unpack(Buffer.concat(secrets.slice(1).flatMap((part) => [...part.values()]))).files);
    const outcome = command(['run', join(root, file)], { PATH: '' }, join(root, packagePath('dist/weighbridge.js')));
    expect(outcome).toMatchObject({ status: 0, stderr: '' });
  });

  test('is rendered on both sides of --base', async () => {
    const { at, write } = repository(files);
    expect(await diff(at('gate.yaml'))).toMatchObject({ code: 0 });
    write(harm);
    expect(await diff(at('gate.yaml'))).toMatchObject({ code: 1, stdout: expect.stringContaining('timeout of 1s') });
  });

  test('is watched, and rendered again after a change', async () => {
    const { at, write } = repository(files);
    const watched = new WatchedFiles(
      () => [at('gate.yaml')],
      (file) => filesNamedBy(file, {}),
    );
    watched.takeChanges();
    write(harm);
    expect(watched.takeChanges().files).toContain(at(Object.keys(harm)[0]));
    expect(await weighbridge('run', at('gate.yaml'))).toMatchObject({ code: 1 });
  });
});

describe('an overlay', () => {
  test.each([
    ['prod/more.yaml', patch('replicas: 3\n  odd: true'), /prod\/more\.yaml:6: .*odd/],
    ['base/all.yaml', objects().replace('Instruct]', 'Instruct, --odd]'), /base\/all\.yaml:14: .*--odd/],
    ['prod/kustomization.yaml', 'resources: [../base]\nreplicas: [{ name: llama, count: 9999 }]', /Deployment llama/],
    ['prod/kustomization.yaml', 'resources:\n- ../gone', /prod\/kustomization\.yaml:2:3: .*gone: no such file/],
    ['prod/kustomization.yaml', 'resources: [../base]\nodd: 1', /manifests\[0\]\.kustomize: .*kustomize failed.*odd/],
    ['prod/kustomization.yaml', 'helmCharts: [{ name: a }]', /list the chart under manifests/],
  ])('names the place of a fault in %s (%#)', async (name, text, message) => {
    const { stdout, stderr } = await weighbridge('validate', gate({ ...OVERLAY, [name]: text }));
    expect(stdout + stderr).toMatch(message);
  });

  test('fetches nothing, like a chart, and starts no plugin', async () => {
    let requests = 0;
    const server = createServer((_, response) => response.end(String(++requests))).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await new Promise((resolve) => server.once('listening', resolve));
    const remote = `resources: [all.yaml, "http://127.0.0.1:${server.address().port}/a.yaml"]`;
    const fetching = await weighbridge('run', gate({ ...OVERLAY, 'base/kustomization.yaml': remote }));
    expect(fetching).toMatchObject({ code: 2, stderr: expect.stringMatching(/base\/kustomization.yaml:1.*is remote/) });
    const schema = JSON.stringify({ $ref: `http://127.0.0.1:${server.address().port}/a.json` });
    expect(await weighbridge('run', gate({ ...CHART, 'chart/values.schema.json': schema }))).toMatchObject({ code: 0 });
    expect(requests).toBe(0);

    const annotation = 'config.kubernetes.io/function: "exec: { path: ./plugin }"';
    const file = gate({
      ...OVERLAY,
      'base/kustomization.yaml': 'resources: [all.yaml]\ngenerators: [plugin.yaml]',
      'base/plugin.yaml': `{ apiVersion: a/v1, kind: A, metadata: { name: a, annotations: { ${annotation} } } }`,
    });
    expect(await weighbridge('run', file)).toMatchObject({ code: 2, stderr: expect.stringMatching(/plugins/) });
  });

  test.each([
    [{ '.gitignore': 'more.yaml' }, /HEAD:prod\/more.yaml: the base has no such file, since git ignores it/],
    [{ 'prod/kustomization.yaml': 'resources: [link]', 'prod/link': { to: '$TOP/base' } }, /absolute path or link/],
  ])("never gives the base today's file (%#)", async (more, message) => {
    const { at } = repository({ ...OVERLAY, ...more });
    expect(await diff(at('gate.yaml'))).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('is found by init, which asks for a choice among several', async () => {
    const folder = folderWith({ ...OVERLAY, 'gate.yaml': '' });
    const out = join(folder, 'tests/gate.yaml');
    expect(await weighbridge('init', folder, '--out', out)).toMatchObject({ code: 0 });
    expect(parse(readFileSync(out, 'utf8')).manifests).toEqual([{ kustomize: '../prod' }]);
    const two = folderWith({ ...OVERLAY, 'dev/kustomization.yaml': 'resources: [../base]' });
    expect(await weighbridge('init', two)).toMatchObject({ code: 2, stderr: expect.stringMatching(/dev or .*prod/) });
  });
});

describe('a chart', () => {
  const dependingOn = (repository, version = '1.0.0') => ({
    'gate.yaml': scenario({ helm: 'chart' }),
    '.gitignore': '*.tgz',
    'chart/Chart.yaml': chart(
      'llm',
      `dependencies: [{ name: pool, version: ${version}, repository: "${repository}" }]`,
    ),
    'pool/Chart.yaml': chart('pool').replace('1.0.0', version),
    'pool/templates/all.yaml': objects(),
  });
  const pack = (at) => execFileSync('helm', ['package', at('pool'), '--destination', at('chart/charts')]);

  test('takes a local dependency from its folder on each side, and not from a stale archive', async () => {
    const { at, write } = repository(dependingOn('file://../pool'));
    pack(at);
    write({ 'pool/templates/all.yaml': objects('2', '1s') });
    expect(await diff(at('gate.yaml'))).toMatchObject({ code: 1 });
  });

  test('shares an ignored archive only while its version is the same, and says so', async () => {
    const { at, write } = repository(dependingOn('oci://charts.invalid'));
    const refused = (cause) => ({ code: 2, stderr: expect.stringMatching(cause) });
    expect(await weighbridge('run', at('gate.yaml'))).toMatchObject(refused(/pool-1.0.0.tgz.*helm dependency build/));
    pack(at);
    const { code, stdout } = await diff(at('gate.yaml'));
    expect([code, JSON.parse(stdout).scenarios[0].sharedInputs]).toEqual([0, [expect.stringMatching(/1.0.0.tgz$/)]]);
    write(dependingOn('oci://charts.invalid', '1.1.0'));
    expect(await diff(at('gate.yaml'))).toMatchObject(refused(/pool-1.1.0.tgz: no such file/));
    rmSync(at('chart/charts'), { recursive: true });
    pack(at);
    expect(await diff(at('gate.yaml'))).toMatchObject(refused(/pool-1.0.0.tgz: the base needs this version/));
  });

  test('may be an archive', () => {
    const { at, write } = repository(dependingOn('file://../pool'));
    pack(at);
    write({ 'gate.yaml': scenario({ helm: 'chart/charts/pool-1.0.0.tgz' }) });
    expect(loadScenario(at('gate.yaml')).backends).toMatchObject([{ pods: 2 }]);
  });

  test('makes the monitor that it would make in a cluster, and a new template is seen', () => {
    const file = gate(CHART);
    const watched = new WatchedFiles(
      () => [file],
      (path) => filesNamedBy(path, {}),
    );
    watched.takeChanges();
    const monitor = `{{ if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: { name: a }
spec: { selector: {}, podMetricsEndpoints: [{ targetPort: 8000, interval: 7s }] }
{{ end }}`;
    writeFileSync(join(file, '../chart/templates/monitor.yaml'), monitor);
    expect(watched.takeChanges().affected).toEqual([file]);
    expect(loadScenario(file).backends[0].scrapes).toBeDefined();
  });

  test('names the template and the field of a fault', async () => {
    const { stderr } = await weighbridge('run', gate({ ...CHART, 'values-prod.yaml': 'timeout: soon' }));
    expect(stderr).toMatch(/chart\/templates\/all.yaml: HTTPRoute chat, spec.rules\[0\].timeouts.request: expected/);
  });

  test("keeps the secrets of its values out of Helm's errors", async () => {
    const secret = 'hunter2-Zq81xw';
    const failing = { 'chart/templates/fail.yaml': '{{ fail (print "bad " .Values.password) }}' };
    const folder = folderWith({ ...CHART, ...failing, 'values-prod.yaml': `password: ${secret}` });
    const values = ['--values', join(folder, 'values-prod.yaml')];
    for (const args of [
      ['run', join(folder, 'gate.yaml')],
      ['init', join(folder, 'chart'), ...values],
    ]) {
      const { code, stderr } = await weighbridge(...args);
      expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(/fail.yaml:1.*bad /) });
      expect(stderr).not.toContain(secret);
    }
  });

  test('is taken by init, with its values', async () => {
    const folder = folderWith(CHART);
    const [out, values] = [join(folder, 'tests/gate.yaml'), join(folder, 'values-prod.yaml')];
    const flags = ['--values', values, '--release', 'a', '--namespace', 'llm'];
    expect(await weighbridge('init', join(folder, 'chart'), ...flags, '--out', out)).toMatchObject({ code: 0 });
    expect(parse(readFileSync(out, 'utf8')).manifests).toEqual([
      { helm: '../chart', values: ['../values-prod.yaml'], release: 'a', namespace: 'llm' },
    ]);
    expect((await weighbridge('init', join(folder, 'chart'), ...flags, '--out', values, '--force')).code).toBe(2);
  });
});
