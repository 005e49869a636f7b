import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const source = readFileSync(packagePath('harness/cli/commands/fixtures/passing.yaml'), 'utf8');
const scenario = (name, tags) => source.replace('name: passing', `name: ${name}\ntags: [${tags}]`);
const run = (...args) =>
  weighbridge(
    'run',
    folderWith({
      'a.yaml': scenario('slow-pod', 'balancing'),
      'b.yaml': scenario('slow-start', 'capacity, ladder'),
      'c.yaml': scenario('bnk-2.3', 'ingress'),
    }),
    ...args,
  );

test.each([
  ['--tag ladder', ['slow-start']],
  ['--tag ingress --tag balancing', ['slow-pod', 'bnk-2.3']],
  ['--name slow-*', ['slow-pod', 'slow-start']],
  ['--name bnk-2.3 --name *pod', ['slow-pod', 'bnk-2.3']],
  ['--name slow-* --tag capacity --tag ingress', ['slow-start']],
  ['--name *t* --shard 1/2', ['slow-start']],
])('%s chooses %j', async (flags, names) => {
  const { stdout } = await run('--json', ...flags.split(' '));
  expect(JSON.parse(stdout).scenarios.map(({ name }) => name)).toEqual(names);
});

test.each([
  ['--tag ladder --tag balancng', 'did you mean "balancing"?'],
  ['--name slow-pd', 'did you mean "slow-pod"?'],
  ['--name slow', 'did you mean "*slow*"?'],
  ['--name slwo-*', 'did you mean "*slow*"?'],
  ['--name slow.pod', 'did you mean "slow-pod"?'],
  ['--name ((((((((', 'expected slow-pod, slow-start or bnk-2.3'],
  ['--name slow-pod --tag ingress', 'both --tag and --name'],
])('%s is refused', async (flags, advice) => {
  expect(await run(...flags.split(' '))).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(advice) });
});

test('in a folder, a scenario that passes takes one line unless --verbose', async () => {
  expect((await run()).stdout).toMatch(/^(PASS .*\n){3}\nTested .*\(not F5's\)\.\n3 passed, 0 failed\n$/);
  expect((await run('--verbose')).stdout.match(/✓ weight/g)).toHaveLength(3);
  expect((await run('--name', 'slow-pod')).stdout).toContain('✓ weight');
  expect((await run('--set', 'expect[0].min=90')).stdout.match(/✗ weight/g)).toHaveLength(3);
});
