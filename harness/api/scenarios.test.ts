import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../../testing/cli/command-line.ts';
import { InputError, loadScenario, runScenario } from './index.ts';

const fixture = (path) => packagePath(`harness/api/fixtures/project/${path}`);
const EVEN = fixture('scenarios/even.yaml');

test.each([
  [{}, {}, ''],
  [
    { set: ['load[0].rate=9'], vars: { team: 'a b' } },
    { seed: 0, policy: 'round-robin' },
    '--set|load[0].rate=9|--var|team=a b|--seed|0|--policy|round-robin',
  ],
])('the result is that of run --json, with %j and %j', async (loading, running, flags) => {
  const { stdout } = await weighbridge('run', EVEN, '--json', ...flags.split('|').filter(Boolean));
  expect(await runScenario(loadScenario(EVEN, loading), running)).toStrictEqual(JSON.parse(stdout).scenarios[0]);
});

test('a loaded scenario shows a few fields, which cannot be changed', () => {
  const scenario = loadScenario(pathToFileURL(EVEN));
  expect(scenario).toStrictEqual({
    file: EVEN,
    name: 'even',
    description: undefined,
    tags: ['quick'],
    seed: 1,
    environments: ['sim', 'kind'],
  });
  expect(() => Object.assign(scenario, { seed: 2 })).toThrow(TypeError);
});

test('runs of one scenario, side by side, do not disturb each other', async () => {
  const scenario = loadScenario(EVEN);
  const alone = await runScenario(scenario);
  const [same, other] = await Promise.all([runScenario(scenario), runScenario(scenario, { seed: 2 })]);
  expect(same).toEqual(alone);
  expect(other.summary).not.toEqual(alone.summary);
});

test('a failed check and a skipped scenario are results', async () => {
  expect(await runScenario(loadScenario(fixture('broken/lopsided.yaml')))).toMatchObject({ status: 'failed' });
  const folder = folderWith({ 'a.yaml': `${readFileSync(EVEN, 'utf8')}environments: [kind]\n` });
  expect(await runScenario(loadScenario(join(folder, 'a.yaml')))).toMatchObject({ status: 'skipped' });
});

test('a bad file throws its problems', () => {
  const file = fixture('broken/misspelt.yaml');
  const problems = expect.arrayContaining([expect.objectContaining({ file, line: 6 })]);
  expect(() => loadScenario(file)).toThrow(InputError);
  expect(() => loadScenario(file)).toThrow(expect.objectContaining({ name: 'InputError', problems }));
});

test.each([
  [{ env: 'kind' }, /^options: .*"env"/],
  [{ seed: 1.5 }, /^options\.seed: /],
  [{ seed: -1 }, /^options\.seed: /],
  [{ policy: 'random' }, /^options\.policy: .*round-robin/],
])('the option %j is refused', async (options, message) => {
  await expect(runScenario(loadScenario(EVEN), options)).rejects.toThrow(message);
});

test('arguments of the wrong kind are refused', async () => {
  expect(() => loadScenario(undefined)).toThrow('expected a path or a file URL');
  expect(() => loadScenario(EVEN, { set: 'duration=5m' })).toThrow(/^options\.set: /);
  await expect(runScenario(EVEN)).rejects.toThrow('expected a scenario from loadScenario');
  await expect(runScenario({ ...loadScenario(EVEN), seed: 2 })).rejects.toThrow(TypeError);
});
