import { expect, test } from 'vitest';
import { weighbridge } from '../../testing/cli/command-line.ts';
import { COMMANDS } from './main.ts';

test.each(COMMANDS)('$name is listed, and its help has an example', async ({ name }) => {
  expect(await weighbridge('--help')).toMatchObject({ code: 0, stdout: expect.stringContaining(`\n  ${name} `) });
  const help = await weighbridge(name, '--help');
  expect(help).toMatchObject({ code: 0, stdout: expect.stringContaining(`Examples:\n  weighbridge ${name} `) });
  expect(help.stdout.match(/^ +--verbose /gm)).toHaveLength(1);
  expect(await weighbridge('help', name)).toEqual(help);
});

test.each([
  [[], 'Usage: weighbridge'],
  [['rnu'], 'Did you mean run?'],
  [['chat.yaml'], 'the commands are init, run, diff'],
  [['mock'], 'name a server: vllm, nim'],
  [['run', '--sede', '1'], 'Did you mean --seed?'],
  [['run', '--\x1b[2J'], '--\\u001b[2J'],
])('%j is bad usage', async (args, message) => {
  expect(await weighbridge(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('--verbose adds the stack, before or after the command', async () => {
  expect((await weighbridge('run', 'absent.yaml')).stderr).not.toMatch(/\n +at /);
  expect((await weighbridge('--verbose', 'run', 'absent.yaml')).stderr).toMatch(/\n +at /);
  expect((await weighbridge('run', 'absent.yaml', '--verbose')).stderr).toMatch(/\n +at /);
});
