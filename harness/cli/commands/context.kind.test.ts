import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { clusterSettings } from '../../environments/kind/cluster/settings.ts';
import { shardPodOf } from '../../parallel/jobs/live-job.ts';
import { readFolder } from '../../parallel/jobs/protocol.ts';

const namespace = `wb-jobs-${process.pid}`;
const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } };

const scenario = (rest) => `version: 1
name: chat
duration: 3m
backends: [{ name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: l40s }]
routes: [{ name: chat, backendRefs: [{ name: llama, weight: 1 }] }]
${rest}`;
const LOAD = 'load: [{ route: chat, rate: 30, promptTokens: 1000, outputTokens: 200 }]\n';
const rows = Array.from({ length: 150_000 }, (_, row) => `${row / 5},${((row * row) % 997) + 1},${(row % 89) + 1}\n`);
const FILES = {
  'data/trace.csv': `Timestamp,Request tokens,Response tokens\n${rows.join('')}`,
  'data/idle.py': 'raise SystemExit("not written yet")\n',
  'here/busy.yaml': scenario(`${LOAD}analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
expect: [{ check: promql, query: 'count(up{job=~"[a-z]+.*"})', max: 0 }]`),
  'here/scripted.yaml': scenario(
    `${LOAD}analyzer: { schedule: 10s, script: { type: custom, custom: { file: ../data/idle.py } } }`,
  ),
  "here/it's traced.yaml": scenario('load: [{ route: chat, trace: ../data/trace.csv }]'),
};

const cluster = await testCluster();
const list = (apiVersion, kind) => cluster.api.list(apiVersion, kind, { namespace });
const runningPod = () =>
  vi.waitUntil(async () => (await list('v1', 'Pod')).find((pod) => shardPodOf(pod).state === 'running'), 120_000);

beforeAll(async () => {
  await cluster.loadImages([clusterSettings().baseImage]);
  await cluster.api.create(NAMESPACE);
});
afterEach(async () => {
  expect(await Promise.all([list('batch/v1', 'Job'), list('v1', 'Pod'), list('v1', 'Secret')])).toEqual([[], [], []]);
});
afterAll(() => cluster.api.delete(NAMESPACE));

const inCluster = () => ['--context', `kind-${cluster.name}`, '--namespace', namespace, '--shards', '2'];

function start(folder, args) {
  const options = { cwd: join(folder, 'here'), env: { ...process.env, KUBECONFIG: cluster.kubeconfigPath } };
  const running = promisify(execFile)(process.execPath, [packagePath('dist/weighbridge.js'), ...args], options);
  const ended = running.catch((failure) => failure).then(({ code = 0, stdout, stderr }) => ({ code, stdout, stderr }));
  return { child: running.child, ended };
}

async function compare(line, meanwhile = async () => {}) {
  const folder = folderWith(FILES);
  const resultOf = async (extra) => {
    const { stderr, ...printed } = await start(folder, [...line.split(' '), '--out', '../out', ...extra]).ended;
    expect(printed.code, stderr).toBeLessThan(2);
    // The saved runs of tune are in the order in which they ended.
    const textOf = (name, bytes) => (name === 'tune-runs.jsonl' ? String(bytes).split('\n').sort() : String(bytes));
    const files = [...readFolder(join(folder, 'out'))].map(([name, bytes]) => [name, textOf(name, bytes)]);
    rmSync(join(folder, 'out'), { recursive: true });
    return { stderr, result: { ...printed, files } };
  };
  const local = await resultOf([]);
  const [remote] = await Promise.all([resultOf(inCluster()), meanwhile()]);
  expect(remote.result).toEqual(local.result);
  return { ...remote.result, stderr: remote.stderr };
}

test('tune gives the local result, though a worker is killed', async () => {
  // The runs are long enough for the pod to be at work when it is killed.
  const kill = async () => cluster.api.delete(await runningPod());
  const { stdout, stderr } = await compare(
    'tune busy.yaml --set duration=20m --set objective.window=20m --seeds 3 --schedules 10s,30s --ttft 10s --attainment 1 --json',
    kill,
  );
  expect(stderr).toContain('1 pod lost');
  const repeatedJobs = stderr.match(/another Job follows/g) ?? [];
  expect(stderr.match(/creating the Job/g)).toHaveLength(3 + repeatedJobs.length);
  expect(JSON.parse(stdout).candidates).toHaveLength(8);
});

test('run gives the local failures, paths and replay commands, with no retry', async () => {
  const { code, stdout, stderr } = await compare('run . --set duration=2m');
  expect(code).toBe(1);
  expect(stdout).toContain('replay: weighbridge run busy.yaml');
  expect(stderr).not.toContain('lost');
});

test('explore finds and shrinks the local case', async () => {
  const { code, stdout } = await compare('explore scripted.yaml --runs 4');
  expect(code).toBe(1);
  expect(stdout).toContain('replay: weighbridge run ../out/');
});

test('Ctrl-C leaves nothing', async () => {
  const { child, ended } = start(folderWith(FILES), ['explore', '--runs', '100000', ...inCluster()]);
  await runningPod();
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ code: 130 });
});
