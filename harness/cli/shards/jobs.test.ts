import { Command } from 'commander';
import { expect, test, vi } from 'vitest';
import { flagOf } from '../../../platform/wording.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { OPTIONS } from '../commands/run.ts';
import { argumentsForPod } from './jobs.ts';

test.for([
  ['run --library --context a --env kind', '--context cannot go with --env kind'],
  ['run --library --context a --allow-source b', '--context cannot go with --allow-source'],
  ['explore --context a --shard 1/2', '--context cannot go with --shard'],
  ['tune a.yaml --context a --shard 1/2', '--context cannot go with --shard'],
  ['explore --shards 2', '--shards needs --context'],
  ['explore --context a --shards 0', 'from 1 to 1000'],
  ['explore --context a --namespace A/b', 'the name of a namespace'],
  ['explore --context a --pod-memory 2', '512Mi or 2Gi'],
  ['explore --context a --deadline soon', 'at least 1s'],
  ['explore --context a', 'no context is named "a"'],
])('%s is refused', async ([line, message]) => {
  vi.stubEnv('KUBECONFIG', `${folderWith()}/none`);
  const { code, stderr } = await weighbridge(...line.split(' '));
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});

test('a pod gets the command as it was typed, but not where it runs or reports', () => {
  const program = new Command().option('--verbose');
  const command = program
    .command('run')
    .argument('[paths...]')
    .action(() => {});
  for (const [name, { optionOf }] of Object.entries(OPTIONS)) command.addOption(optionOf(flagOf(name)));
  const typed = 'run a --name --out --context=b --verbose --set k=1 --out c --library --json --set k=2 -- -d';
  program.parse(typed.split(' '), { from: 'user' });
  expect(argumentsForPod(command, ['--shard=1/2']).join(' ')).toBe(
    'run --name=--out --set=k=1 --library --set=k=2 --shard=1/2 -- a -d',
  );
});
