import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { workflowCommandsIn } from '../../../reports/testing/readers.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { shardsOf } from '../../../testing/cli/shards.ts';
import { route, slice } from '../../../testing/inspect/dumps.ts';

const FAILING = readFileSync(packagePath('harness/cli/commands/fixtures/passing.yaml'), 'utf8').replace('30 }', '90 }');

afterEach(() => vi.unstubAllEnvs());

function checkedOut(text) {
  const workspace = folderWith({ 'tests/a.yaml': text });
  vi.stubEnv('GITHUB_WORKSPACE', workspace);
  return join(workspace, 'tests/a.yaml');
}

test.each([
  ['', [], 0],
  ['false', [], 0],
  ['', ['--github-annotations'], 1],
  ['true', [], 1],
  ['true', ['--seeds', '3'], 1],
  ['true', ['--no-github-annotations'], 0],
])('GITHUB_ACTIONS=%s with %j marks %i lines', async (value, flags, count) => {
  vi.stubEnv('GITHUB_ACTIONS', value);
  const { stdout } = await weighbridge('run', checkedOut(FAILING), ...flags);
  const message = expect.stringMatching(/^expected at least 90%, saw .*\nreplay: /s);
  const title = 'passing: weight of llama-0 on chat: at least 90%';
  expect(workflowCommandsIn(stdout)).toEqual(
    Array(count).fill({ command: 'error', file: 'tests/a.yaml', line: '14', title, message }),
  );
});

test('--json keeps standard output to itself, and merge marks what its shards did not', async () => {
  const shards = await shardsOf(['run', checkedOut(FAILING), '--no-github-annotations'], 2);
  const { stdout, stderr } = await weighbridge('merge', ...shards, '--json', '--github-annotations');
  expect(JSON.parse(stdout).passed).toBe(false);
  expect(workflowCommandsIn(stderr)).toMatchObject([{ file: 'tests/a.yaml', line: '14' }]);
});

test('bad input is marked on its line, but not in a file from outside the repository', async () => {
  const file = checkedOut(FAILING.replace('pods: 2', 'pods: two'));
  const marks = async () => workflowCommandsIn((await weighbridge('validate', file, '--github-annotations')).stderr);
  expect(await marks()).toMatchObject([{ command: 'error', file: 'tests/a.yaml', line: '5' }]);
  checkedOut('');
  expect((await marks()).map(Object.keys)).toEqual([['command', 'title', 'message']]);
});

test.each([
  ['error', 0, 'warning'],
  ['warning', 1, 'error'],
])('with --fail-on %s, every format takes a warning as the exit code does', async (failOn, exitCode, command) => {
  const objects = [route({ a: 1 }, { a: { '10.0.0.1': 100 } }), slice('a', ['10.0.0.1', '10.0.0.2'])];
  const [file, out] = [checkedOut(objects.map((each) => JSON.stringify(each)).join('\n')), folderWith()];
  const { code, stdout } = await weighbridge(
    'inspect',
    file,
    '--fail-on',
    failOn,
    '--github-annotations',
    '--out',
    out,
  );
  expect(code).toBe(exitCode);
  expect(workflowCommandsIn(stdout)).toMatchObject([
    { command, file: 'tests/a.yaml', line: '1', title: 'HTTPRoute default/chat: missing-member' },
  ]);
  expect(readFileSync(join(out, 'junit.xml'), 'utf8')).toContain(`failures="${exitCode}"`);
  expect(readFileSync(join(out, 'summary.md'), 'utf8')).toContain(`## ${'✅❌'[exitCode]} Weighbridge inspect`);
});
