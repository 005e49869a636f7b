import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { workflowCommandsIn } from '../../reports/testing/readers.ts';
import { packagePath } from '../package-root.ts';
import { folderWith, weighbridge } from './testing/command-line.ts';

const GUIDE = readFileSync(packagePath('docs/ci.md'), 'utf8');
const PASSING = readFileSync(packagePath('harness/commands/fixtures/passing.yaml'), 'utf8');
const [SINGLE, SHARDED] = [...GUIDE.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));

afterEach(() => vi.unstubAllEnvs());

const commandsOf = ({ jobs }) =>
  Object.values(jobs).flatMap(({ steps, strategy }) =>
    (strategy?.matrix.shard ?? [0]).flatMap((shard) =>
      steps.flatMap(({ run }) => run?.replace(/\$\{\{ matrix.shard }}/g, shard) ?? []),
    ),
  );

/** Runs the commands in a repository with one failing scenario. The shell expands their words. */
async function outcomeOf(commands) {
  const before = process.cwd();
  process.chdir(folderWith({ 'scenarios/a.yaml': PASSING, 'scenarios/b.yaml': PASSING.replace('30 }', '90 }') }));
  onTestFinished(() => process.chdir(before));
  vi.stubEnv('GITHUB_ACTIONS', 'true');
  const env = { ...process.env, GITHUB_STEP_SUMMARY: 'step.md', GITHUB_RUN_NUMBER: '7' };
  const shell = (line) => execFileSync('sh', ['-c', line], { env, encoding: 'utf8' });
  const [codes, marks] = [[], []];
  for (const command of commands.filter((each) => each !== 'npm ci')) {
    const [, words] = /^npx weighbridge ([^|]*)/.exec(command) ?? [];
    if (words === undefined) shell(command);
    else {
      const { code, stdout } = await weighbridge(...shell(`printf '%s\\n' ${words}`).trim().split('\n'));
      codes.push(code);
      marks.push(...workflowCommandsIn(stdout).map(({ file, line }) => `${file}:${line}`));
    }
  }
  return { codes, marks };
}

test.each([
  ['one job', SINGLE, [1]],
  ['shards', SHARDED, [0, 1, 1]],
])('the workflow with %s fails, marks the line once, and fills the summary', async (_, workflow, codes) => {
  expect(await outcomeOf(commandsOf(workflow))).toEqual({ codes, marks: ['scenarios/b.yaml:14'] });
  expect(readFileSync('step.md', 'utf8')).toMatch(/^## ❌ Weighbridge: 1 passed, 1 failed\n/);
});

test('the nightly commands give a verdict', async () => {
  expect((await outcomeOf(GUIDE.match(/(?<=^ {4})npx .*/gm))).codes).toEqual([1, 1]);
});
