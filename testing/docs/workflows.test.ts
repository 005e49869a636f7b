import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../platform/installation.ts';
import { workflowCommandsIn } from '../../reports/testing/readers.ts';
import { weighbridge } from '../cli/command-line.ts';
import { PAGES } from './pages.ts';
import { SMALL_SCENARIO } from './readers-files.ts';
import { argumentsOf, enterFolderWith, shell } from './terminal.ts';

const [SINGLE, ...OTHERS] = PAGES.flatMap(({ snippets }) => snippets)
  .filter(({ language, text }) => language === 'yaml' && /^jobs:/m.test(text))
  .map(({ text }) => parse(text));
const SHARDED = parse(readFileSync(packagePath('docs/weighbridge-shards.yml'), 'utf8'));

afterEach(() => vi.unstubAllEnvs());

const commandsOf = ({ jobs }) =>
  Object.values(jobs).flatMap(({ steps, strategy }) =>
    (strategy?.matrix.shard ?? [0]).flatMap((shard) =>
      steps.flatMap(({ run }) => run?.replace(/\$\{\{ matrix.shard }}/g, shard) ?? []),
    ),
  );

/** Runs the commands in a repository with one failing scenario. */
async function outcomeOf(commands) {
  enterFolderWith({ 'scenarios/a.yaml': SMALL_SCENARIO, 'scenarios/b.yaml': SMALL_SCENARIO.replace('30 }', '90 }') });
  vi.stubEnv('GITHUB_ACTIONS', 'true');
  const [codes, marks] = [[], []];
  for (const command of commands.filter((each) => each !== 'npm ci')) {
    const [, call] = /^npx (weighbridge [^|]*)/.exec(command) ?? [];
    if (call === undefined) shell(command);
    else {
      const { code, stdout } = await weighbridge(...argumentsOf(call));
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

test('there is no other workflow', () => expect(OTHERS).toEqual([]));
