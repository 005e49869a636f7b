import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { filesIn, shardsOf } from '../../../testing/cli/shards.ts';
import { gatherTuneShards } from './merge.ts';

const SCENARIO = packagePath('harness/tools/tune/fixtures/overloaded.yaml');
const SOURCE = readFileSync(SCENARIO, 'utf8');
const SMALL = ['--seeds', '2', '--schedules', '10s', '--presets', 'off,high', '--attainment', '1', '--json'];
const tuneOf = (scenario) => ['tune', scenario, ...SMALL, '--workers', '1'];

const logIn = (out) => join(out, 'tune-runs.jsonl');
const linesIn = (out) => (existsSync(logIn(out)) ? readFileSync(logIn(out), 'utf8').split('\n').slice(0, -1) : []);
const reusedIn = (stderr) =>
  [...stderr.matchAll(/reused (\d+) of/g)].reduce((sum, [, count]) => sum + Number(count), 0);

let whole: { code: number; stdout: string; files: Record<string, string>; lines: string[] };
beforeAll(async () => {
  const out = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  whole = { ...(await weighbridge(...tuneOf(SCENARIO), '--out', out)), files: filesIn(out), lines: linesIn(out) };
  rmSync(out, { recursive: true });
  expect(JSON.parse(whole.stdout).recommendation.candidate).toBe('high-10s');
}, 120_000);

describe('the built command', () => {
  // A copy, so that a test can change its build, and no other test's build can.
  const root = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  const executable = join(root, 'dist/weighbridge.js');
  beforeAll(() => {
    execFileSync(process.execPath, [packagePath('scripts/build.mjs')]);
    for (const name of ['dist', 'package.json']) cpSync(packagePath(name), join(root, name), { recursive: true });
    symlinkSync(packagePath('node_modules'), join(root, 'node_modules'));
  }, 120_000);
  afterAll(() => rmSync(root, { recursive: true }));

  function start(out, workers, scenario = SCENARIO, more = []) {
    const temporary = folderWith();
    const args = [executable, ...tuneOf(scenario), '--workers', workers, '--out', out, ...more];
    const child = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: temporary } });
    onTestFinished(() => void child.kill('SIGKILL'));
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]).then(
      ([stdout, stderr, [code, signal]]) => ({ stdout, stderr, code, signal }),
    );
    const hasSaved = (count) => vi.waitUntil(() => linesIn(out).length >= count, { timeout: 100_000, interval: 2 });
    return { child, ended, hasSaved, temporary };
  }

  test('resumes after kill -9 and a torn write, on other workers, and loses and repeats no run', async () => {
    const out = folderWith();
    const { child, ended, hasSaved } = start(out, '2');
    await hasSaved(5);
    child.kill('SIGKILL');
    expect(await ended).toMatchObject({ signal: 'SIGKILL', stdout: '' });
    const saved = linesIn(out);
    const torn = saved.pop().slice(0, 200);
    writeFileSync(logIn(out), `${saved.join('\n')}\n${torn}`);

    const { code, stdout, stderr } = await start(out, '3').ended;
    expect({ code, stdout }).toEqual({ code: 0, stdout: whole.stdout });
    expect(stderr).toContain('passed over 1 unreadable line');
    expect(reusedIn(stderr)).toBe(saved.length);
    const lines = linesIn(out).filter((line) => line !== torn);
    expect(lines.slice(0, saved.length)).toEqual(saved);
    expect(new Set(lines).size).toBe(whole.lines.length);
    expect(lines).toHaveLength(whole.lines.length);

    appendFileSync(executable, '// Another build.\n');
    expect(await start(out, '2').ended).toMatchObject({ code: 0, stderr: expect.not.stringContaining('reused') });
  });

  test.each(['1', '2'])('on %s workers, stops at Ctrl-C and says what it saved', async (workers) => {
    const out = folderWith();
    const { child, ended, hasSaved } = start(out, workers, SCENARIO, ['--seeds', '1000']);
    await hasSaved(2);
    child.kill('SIGINT');
    const { code, stderr } = await ended;
    expect(stderr).toMatch(new RegExp(`Saved ${linesIn(out).length} runs.*\nstopped by SIGINT\n$`));
    expect(code).toBe(130);
  });

  test('at Ctrl-C, waits for no script and leaves no folder of one', async () => {
    const custom = SOURCE.replace(/script: .*/, 'script: { type: custom, custom: { file: slow.py } }');
    const folder = folderWith({ 'a.yaml': custom, 'slow.py': 'import time; time.sleep(1000)' });
    const { child, ended, temporary } = start(folderWith(), '1', join(folder, 'a.yaml'));
    const isRunning = () =>
      readdirSync(temporary, { recursive: true }).some((name) => String(name).includes('weighbridge-script-'));
    await vi.waitUntil(isRunning, { timeout: 100_000 });
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stderr: expect.stringContaining('Saved 0 runs') });
    expect(readdirSync(temporary)).toEqual([]);
  });

  test('stops when the scenario changes under it', async () => {
    const scenario = join(folderWith({ 'a.yaml': SOURCE }), 'a.yaml');
    const { ended, hasSaved } = start(folderWith(), '2', scenario, ['--seeds', '1000']);
    await hasSaved(1);
    appendFileSync(scenario, 'warmup: 10s\n');
    expect(await ended).toMatchObject({ code: 2, stderr: expect.stringContaining('changed during the sweep') });
  });

  test("gives a worker's refusal as one thread would", async () => {
    const scenario = join(folderWith({ 'a.yaml': SOURCE.replace('rate: 12', 'rate: 0.00001') }), 'a.yaml');
    const message = expect.stringContaining('a.yaml: with seed 1, no request arrives');
    expect(await start(folderWith(), '2', scenario).ended).toMatchObject({ code: 2, stderr: message });
  });
});

describe('saved runs', () => {
  const MANIFEST = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n';
  const FILES = { 'a.yaml': `${SOURCE}manifests: [map.yaml]\n`, 'map.yaml': MANIFEST };

  test('are reused wherever the same files lie, and for nothing else', async () => {
    const out = folderWith();
    const reused = async (files, ...flags) => {
      const args = [
        'tune',
        join(folderWith(files), 'a.yaml'),
        '--seeds',
        '2',
        '--schedules',
        '10s',
        '--presets',
        'off',
      ];
      const { stderr } = await weighbridge(...args, '--workers', '1', '--shard', '1/2', '--out', out, ...flags);
      expect(stderr).toContain('has done its part');
      return reusedIn(stderr);
    };
    expect(await reused(FILES)).toBe(0);
    expect(await reused(FILES)).toBe(1);
    expect(await reused({ ...FILES, 'map.yaml': `${MANIFEST}data: { a: b }\n` })).toBe(0);
    for (const flags of ['--ttft 19s', '--itl 2s', '--set load.0.rate=11', '--var a=b', '--seed 7']) {
      expect(await reused(FILES, ...flags.split(' ')), flags).toBe(0);
    }
    writeFileSync(logIn(out), readFileSync(logIn(out), 'utf8').replace('"good":', '"good":1'));
    expect(await reused(FILES)).toBe(0);
  });
});

describe('shards', () => {
  test('run the sweep, and merge runs the rest and writes the same files', async () => {
    const shards = await shardsOf(tuneOf(SCENARIO), 3);
    expect(shards.map((shard) => linesIn(shard).length)).toEqual([2, 1, 1]);
    const out = folderWith();
    const merged = await weighbridge('merge', ...shards, '--json', '--workers', '1', '--out', out);
    expect(merged).toMatchObject({ code: whole.code, stdout: whole.stdout });
    expect(merged.stderr).toContain('The shards left the stage "confirmation", so it runs here');
    expect(filesIn(out)).toEqual(whole.files);
  });

  test('run stage after stage, until merge has nothing left to run', async () => {
    const gathered = folderWith();
    const rounds = [await shardsOf(tuneOf(SCENARIO), 2)];
    while (await gatherTuneShards(rounds.at(-1), gathered)) {
      rounds.push(await shardsOf(tuneOf(SCENARIO), 2, filesIn(gathered)));
    }
    expect(rounds).toHaveLength(3);
    const { stdout, stderr } = await weighbridge('merge', ...rounds[2], '--json');
    expect(stdout).toBe(whole.stdout);
    expect(reusedIn(stderr)).toBe(whole.lines.length);
    expect(await weighbridge('merge', rounds[0][0], rounds[2][1])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ran the stage "confirmation"'),
    });
  });

  test('need --out, and are merged only beside the scenario that they read', async () => {
    const refusal = (message) => ({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    const scenario = join(folderWith({ 'a.yaml': SOURCE }), 'a.yaml');
    expect(await weighbridge(...tuneOf(scenario), '--shard', '1/2')).toEqual(refusal('needs --out'));
    const shards = await shardsOf(tuneOf(scenario), 1);
    appendFileSync(scenario, 'warmup: 10s\n');
    expect(await weighbridge('merge', ...shards)).toEqual(refusal('a.yaml differs'));
    rmSync(scenario);
    expect(await weighbridge('merge', ...shards)).toEqual(refusal("merge needs tune's scenarios"));
  });
});
