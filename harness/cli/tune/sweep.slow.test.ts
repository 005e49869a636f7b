import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { linesIn, logIn, reusedIn, SCENARIO, SOURCE, tuneOf, wholeSweep } from '../../../testing/tune/small-sweep.ts';

describe('the built command', () => {
  // A copy, so that a test can change its build, and no other test's build can.
  const root = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  const executable = join(root, 'dist/weighbridge.js');
  beforeAll(() => {
    for (const name of ['dist', 'package.json']) cpSync(packagePath(name), join(root, name), { recursive: true });
    symlinkSync(packagePath('node_modules'), join(root, 'node_modules'));
  });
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
    const whole = await wholeSweep();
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
    expect(stderr).toContain('ignored 1 unreadable line');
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
