import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../../testing/cli/command-line.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const POOL = `version: 2
backends: [{ name: llama, pods: 40, server: vllm, model: llama-3.1-8b, gpu: h100 }]
routes: [{ name: chat, backendRefs: [{ name: llama }] }]
load: [{ route: chat, rate: 500, promptTokens: 100, outputTokens: 20 }]
duration: 1d
`;
/** Each would run for minutes. */
const FILES = {
  'long.yaml': `${POOL}analyzer: { schedule: 10s, script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } } }`,
  'script.yaml': `${POOL}analyzer: { schedule: 1m, script: { type: custom, custom: { file: slow.py } } }`,
  'slow.py': 'import time\nopen("started", "w")\ntime.sleep(300)',
};
const SOON = { interval: 10 };

function start(line, cwd) {
  const scratch = folderWith();
  const args = [packagePath('dist/weighbridge.js'), ...line.split(' ')];
  const child = spawn(process.execPath, args, { cwd, env: { ...process.env, TMPDIR: scratch } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = once(child, 'exit');
  const left = () => readdirSync(scratch, { recursive: true }).join('\n');
  return { left, stop: (signal) => child.kill(signal) && ended };
}

function repository(files) {
  const cwd = folderWith(files);
  const git = (line) => execFileSync('git', line.split(' '), { cwd, stdio: 'pipe' });
  for (const line of ['init', 'add .', '-c user.name=a -c user.email=a@example.com commit -m a']) git(line);
  return { cwd, git };
}

describe('a signal ends a command at once, and leaves no temporary file', () => {
  test.each([
    ['SIGINT', 'diff --base HEAD long.yaml --workers 1', 'long.yaml'],
    ['SIGTERM', 'diff --base HEAD long.yaml --workers 2', 'workers'],
    ['SIGHUP', 'diff --base HEAD script.yaml --workers 2', 'started'],
    ['SIGTERM', 'run script.yaml', 'started'],
    ['SIGINT', 'run long.yaml --seeds 2 --workers 2', 'workers'],
    ['SIGHUP', 'explore --runs 1000000 --workers 1', 'explore'],
  ])('%s to %s', async (signal, line, sign) => {
    const { left, stop } = start(line, repository(FILES).cwd);
    await expect.poll(left, SOON).toContain(sign);
    expect(await stop(signal)).toEqual([null, signal]);
    expect(left()).toBe('');
  });

  test('while git is still writing the base', async () => {
    const { cwd, git } = repository({ ...FILES, '.gitattributes': 'slow.py filter=stuck' });
    // It ends when git does.
    git('config filter.stuck.smudge cat>/dev/null;while\tkill\t-0\t$PPID;do\tsleep\t0.1;done');
    const { left, stop } = start('diff --base HEAD long.yaml', cwd);
    await expect.poll(left, SOON).toContain('script.yaml');
    expect(await stop('SIGTERM')).toEqual([null, 'SIGTERM']);
    expect(left()).toBe('');
  });

  test('or lets one that saves its work wind down', async () => {
    const { left, stop } = start('tune long.yaml --workers 1', folderWith(FILES));
    await expect.poll(left, SOON).toContain('workers');
    expect(await stop('SIGHUP')).toEqual([129, null]);
    expect(left()).toBe('');
  });
});

const REPORTS = ['result.json', 'junit.xml', 'summary.md', 'report.html'];

test.each([
  ['run long.yaml', [...REPORTS, 'shard.json']],
  ['diff long.yaml long.yaml --workers 1', [...REPORTS, 'shard.json']],
  ['tune long.yaml --workers 1', [...REPORTS, 'candidates.csv', 'shard.json']],
  ['explore --runs 1000000 --workers 1 --shard 1/2', ['shard.json']],
  ['inspect -', REPORTS],
  ['merge shard', [...REPORTS, 'candidates.csv']],
])('%s leaves no earlier verdict when it is killed', async (line, verdicts) => {
  const earlier = Object.fromEntries([...verdicts, 'mine.txt'].map((name) => [`out/${name}`, 'passed']));
  const cwd = folderWith({ ...FILES, ...earlier });
  if (line.startsWith('merge')) {
    // A pipe that nothing writes to holds it up.
    await weighbridge('run', PASSING, '--shard', '1/1', '--out', join(cwd, 'shard'));
    rmSync(join(cwd, 'shard/passing.run.json'));
    execFileSync('mkfifo', ['shard/passing.run.json'], { cwd });
  }
  const { stop } = start(`${line} --out out`, cwd);
  await expect.poll(() => verdicts.filter((name) => existsSync(join(cwd, 'out', name))), SOON).toEqual([]);
  expect(await stop('SIGKILL')).toEqual([null, 'SIGKILL']);
  expect(readFileSync(join(cwd, 'out/mine.txt'), 'utf8')).toBe('passed');
});
