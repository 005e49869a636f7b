import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { RUN_FORMATS } from '../../../reports/formats.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');
const source = readFileSync(PASSING, 'utf8');
const named = (name) => source.replace('name: passing', `name: ${JSON.stringify(name)}`);
const MANIFEST = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n';

const runJson = async (...args) => JSON.parse((await weighbridge('run', '--json', ...args)).stdout);
const namesRun = async (...args) => (await runJson(...args)).scenarios.map(({ name }) => name);

describe('verdicts', () => {
  test('0 when every check holds', async () => {
    expect(await weighbridge('run', PASSING)).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^PASS passing .*not F5's[\s\S]*\n1 passed, 0 failed\n$/),
      stderr: '',
    });
  });

  test('1 when a check fails, and later scenarios still run', async () => {
    const file = join(folderWith({ 'failing.yaml': source.replace('min: 30', 'min: 90') }), 'failing.yaml');
    const { code, stdout } = await weighbridge('run', file, PASSING);
    expect(code).toBe(1);
    expect(stdout).toContain(`${file}:14  weight of llama-0`);
    expect(stdout).toContain(`  replay: weighbridge run ${file} --seed 1\n\n1 passed, 1 failed\n`);
  });

  test('2 with the problems of every file, before anything runs or is written', async () => {
    const folder = folderWith({ 'a.yaml': source, 'b.yaml': `${source}sede: 3\n`, 'c.yaml': '' });
    const { code, stdout, stderr } = await weighbridge('run', folder, 'absent.yaml', '--out', join(folder, 'out'));
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(/b\.yaml:15.*seed.*\n.*c\.yaml.*\nabsent\.yaml: no such file\n3 problems\n$/);
    expect(existsSync(join(folder, 'out'))).toBe(false);
  });

  test('2 when there is nothing to run', async () => {
    for (const args of [[], [folderWith()], [folderWith({ 'manifest.yaml': MANIFEST })]]) {
      expect(await weighbridge('run', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining('nothing') });
    }
  });

  test('a skipped scenario fails nothing, unless all are skipped', async () => {
    const folder = folderWith({ 'kind-only.yaml': `${source}environments: [kind]\n` });
    const mixed = await weighbridge('run', folder, PASSING);
    expect(mixed).toMatchObject({ code: 0, stdout: expect.stringContaining('1 passed, 0 failed, 1 skipped\n') });
    const alone = await weighbridge('run', folder, '--json');
    expect(alone.code).toBe(2);
    expect(JSON.parse(alone.stdout)).toMatchObject({ passed: false, scenarios: [{ status: 'skipped' }] });
  });
});

describe('flags', () => {
  test.each([
    ['--seed', '1.5'],
    ['--seed', ''],
    ['--seed', '9007199254740993'],
    ['--policy', 'random'],
    ['--env', 'cloud'],
    ['--shard', '0/2'],
    ['--shard', '3/2'],
    ['--shard', '1'],
    ['--set', 'duration'],
    ['--var', '=a'],
    ['--out', ''],
    ['--out', PASSING],
  ])('refuses %s "%s"', async (flag, value) => {
    const refusal = { code: 2, stdout: '', stderr: expect.stringContaining(flag) };
    expect(await weighbridge('run', PASSING, flag, value)).toEqual(refusal);
  });

  test('--json keeps the report off standard output', async () => {
    const { stdout, stderr } = await weighbridge('run', PASSING, '--json');
    expect(JSON.parse(stdout)).toMatchObject({ version: 1, passed: true, scenarios: [{ name: 'passing' }] });
    expect(stderr).toContain('1 passed, 0 failed');
  });

  test('--seed, --policy and --set take effect, and the replay command repeats the result', async () => {
    const result = await runJson(PASSING, '--seed', '0', '--policy', 'round-robin', '--set', 'duration=20s');
    expect(result.scenarios).toMatchObject([{ seed: 0, policy: 'round-robin', durationSeconds: 20 }]);
    expect(await runJson(...result.scenarios[0].replay.split(' ').slice(2))).toEqual(result);
  });

  test('--var fills the manifests', async () => {
    const folder = folderWith({
      'scenario.yaml': `${source}manifests: [settings.yaml]\n`,
      'settings.yaml': MANIFEST.replace('settings', `"\${title}"`),
    });
    expect(await weighbridge('run', folder)).toMatchObject({ code: 2, stderr: expect.stringContaining('title') });
    expect((await weighbridge('run', folder, '--var', 'title=settings')).code).toBe(0);
  });
});

describe('folders', () => {
  const files = { 'c.yml': named('c'), 'a.yaml': named('a'), 'b/deep.yaml': named('b') };

  test('are searched in order, passing over what is no scenario and what was seen', async () => {
    const folder = folderWith({ ...files, 'manifest.yaml': MANIFEST, 'notes.txt': '', '.git/hidden.yaml': '' });
    symlinkSync(folder, join(folder, 'b/loop'));
    expect(await namesRun(folder, join(folder, 'a.yaml'))).toEqual(['a', 'b', 'c']);
  });

  test('are dealt among shards, and an empty shard passes', async () => {
    const folder = folderWith(files);
    expect(await namesRun(folder, '--shard', '1/2')).toEqual(['a', 'c']);
    expect(await namesRun(folder, '--shard', '2/2')).toEqual(['b']);
    expect(await weighbridge('run', folder, '--shard', '4/4')).toMatchObject({ code: 0 });
  });
});

describe('--out', () => {
  const OWN_FILES = ['decisions.jsonl', 'objects.json', 'timeline.csv'];

  test('holds the result and a decision log for each scenario, whatever its name', async () => {
    const folder = folderWith({ 'a.yaml': named('../Up'), 'b.yaml': named('up'), 'c.yaml': named('..') });
    const out = join(folder, 'new/out');
    const { stdout } = await weighbridge('run', folder, '--out', out, '--json');
    expect(readdirSync(join(folder, 'new'))).toEqual(['out']);
    const ownFiles = ['scenario', 'up', 'up-2'].flatMap((stem) => OWN_FILES.map((name) => `${stem}.${name}`));
    expect(readdirSync(out).sort()).toEqual([...Object.keys(RUN_FORMATS), ...ownFiles].sort());
    expect(readFileSync(join(out, 'result.json'), 'utf8')).toBe(stdout);
    const lines = readFileSync(join(out, 'up.decisions.jsonl'), 'utf8').trimEnd().split('\n');
    expect(lines.length).toBeGreaterThan(1);
    for (const line of lines) expect(JSON.parse(line)).toMatchObject({ version: 1, route: { name: 'chat' } });
  });

  test('gives 3 and leaves no part of a file that it cannot write', async () => {
    const out = folderWith();
    mkdirSync(join(out, 'result.json'));
    const { code, stderr } = await weighbridge('run', PASSING, '--out', out);
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringMatching(/^error: cannot write .*\n$/) });
    expect(readdirSync(out).sort()).toEqual([...OWN_FILES.map((name) => `passing.${name}`), 'result.json']);
  });
});

test('--set need suit only the scenarios that the filters choose', async () => {
  const idle = source.replace('name: passing', 'name: idle').replace(/load:\n.*\n/, '');
  const run = ['run', folderWith({ 'a.yaml': source, 'b.yaml': idle }), '--set', 'load[0].rate=9'];
  expect(await weighbridge(...run, '--name', 'passing')).toMatchObject({ code: 0, stderr: '' });
  expect(await weighbridge(...run, '--name', 'idle')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--set'),
  });
});

test.each([
  ['annotation.keys=service', '{"llama":{"10.244.0.2":50,"10.244.0.3":50}}'],
  ['annotation.keys=pool', /^{"pool-\d+":{"10.244.0.2":50,"10.244.0.3":50}}$/],
  ['annotation.numbers=float', '{"llama":{"10.244.0.2":50.0,"10.244.0.3":50.0}}'],
  ['annotation.numbers=string', '{"llama":{"10.244.0.2":"50","10.244.0.3":"50"}}'],
  ['annotation.total=1000', '{"llama":{"10.244.0.2":500,"10.244.0.3":500}}'],
])('%s decides the text that the ingress is given', async (setting, text) => {
  const { stdout } = await weighbridge('run', PASSING, '--json', '--set', 'load=[]', '--set', setting);
  const { annotation, weights } = JSON.parse(stdout).scenarios[0].timeline.at(-1);
  expect(annotation).toMatch(text);
  expect(weights).toEqual({ 'llama-0': 50, 'llama-1': 50 });
});

it('gives the same bytes on threads', async () => {
  const args = ['run', PASSING, '--seeds', '3', '--compare', '--json'];
  expect(await weighbridge(...args, '--workers', '2')).toEqual(await weighbridge(...args));
});
