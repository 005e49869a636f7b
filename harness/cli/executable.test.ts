import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { packagePath, VERSION } from '../../platform/installation.ts';
import { folderWith } from '../../testing/cli/command-line.ts';

const EXECUTABLE = packagePath('dist/weighbridge.js');
const PASSING = packagePath('harness/cli/commands/fixtures/passing.yaml');

const run = (args, options = {}) => spawnSync(EXECUTABLE, args, { encoding: 'utf8', ...options });

test('passes on its output and exit code', () => {
  expect(run(['--version'])).toMatchObject({ status: 0, stdout: `${VERSION}\n` });
  expect(run(['run', 'absent.yaml'])).toMatchObject({ status: 2, stderr: 'absent.yaml: no such file\n' });
});

test('starts from the code that the build compiled', () => {
  const cwd = folderWith({
    'probe.mjs': `console.log((await import(${JSON.stringify(EXECUTABLE)})).script.cachedDataRejected);`,
  });
  const { stdout } = spawnSync(process.execPath, ['probe.mjs', '--version'], { cwd, encoding: 'utf8' });
  expect(stdout).toBe(`${VERSION}\nfalse\n`);
});

test('the same seed gives the same bytes in separate processes, and another seed does not', () => {
  const json = (seed, env) =>
    run(['run', PASSING, '--json', '--seed', seed], { env: { ...process.env, ...env } }).stdout;
  const summary = (output) => JSON.parse(output).scenarios[0].summary;
  const first = json('5');
  expect(json('5', { TZ: 'Asia/Tokyo', LC_ALL: 'de_DE.UTF-8' })).toBe(first);
  expect(summary(json('6'))).not.toEqual(summary(first));
});

test('finds its library from any folder, is plain when piped, and writes no file', () => {
  const cwd = folderWith();
  const { stdout } = run(['run', '--library', '--shard', '1/1000'], { cwd, env: { ...process.env, CI: 'true' } });
  expect(stdout).toMatch(/\n1 passed, 0 failed\n$/);
  expect(stdout).not.toContain('\x1b');
  expect(readdirSync(cwd)).toEqual([]);
});

test('keeps its verdict, and says so, when the reader closes the pipe', async () => {
  const child = spawn(EXECUTABLE, ['run', PASSING]);
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: 'warning: standard output was closed by its reader, so the rest was not printed\n',
  });
});

/** No file can grow past one block, as on a disk that fills. */
const runWithLittleRoom = (line, cwd) =>
  spawnSync('sh', ['-c', `ulimit -f 1; exec "$0" ${line}`, EXECUTABLE, PASSING], { cwd, encoding: 'utf8' });

test('gives 3 when a full disk takes only a part of its last write', () => {
  expect(runWithLittleRoom('run --help >help.txt', folderWith())).toMatchObject({
    status: 3,
    stderr: 'error: cannot write standard output: file too large (EFBIG)\n',
  });
});

test('gives 3 on a full disk, and leaves no part of a file', () => {
  const cwd = folderWith();
  const { status, stderr } = runWithLittleRoom('run "$1" --set duration=5m --out .', cwd);
  expect({ status, stderr, files: readdirSync(cwd) }).toEqual({
    status: 3,
    stderr: 'error: cannot write passing.decisions.jsonl: file too large (EFBIG)\n',
    files: [],
  });
});

test('does not call it a bug when a temporary file meets a full disk', () => {
  const cwd = folderWith({ 'dump.yaml': readFileSync(packagePath('examples/dumps/replaced-pod.yaml'), 'utf8') });
  expect(runWithLittleRoom('reproduce dump.yaml --out bug.yaml', cwd)).toMatchObject({
    status: 3,
    stderr: 'error: cannot write a temporary file: file too large (EFBIG)\n',
  });
});
