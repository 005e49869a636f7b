import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { fixture, found, textOf } from '../../../testing/cli/explore.ts';

const HAIR_TRIGGER = fixture('failing-hair-trigger.yaml');

test('shrinks past a pod that has a series of its own', async () => {
  const series = 'backends.0.series=[{ name: depth, value: 1 }, { name: depth, value: 9, pod: llama-3 }]';
  const violation = await found(HAIR_TRIGGER, '--set', series, '--workers', '1');
  expect(violation).toMatchObject({ pods: 1, scenario: expect.stringContaining('name: depth') });
});

test('prints the scenario when there is no folder to write it to', async () => {
  const { code, stdout } = await weighbridge('explore', HAIR_TRIGGER, '--workers', '1');
  expect(code).toBe(1);
  const folder = folderWith({ 'case.yaml': stdout.slice(stdout.indexOf('# When this was found')) });
  expect((await weighbridge('run', folder)).code).toBe(1);
});

test('shows progress, and writes nothing when every invariant holds', async () => {
  const out = folderWith();
  const { code, stdout, stderr } = await weighbridge('explore', '--runs', '2', '--workers', '1', '--out', out);
  expect(code).toBe(0);
  expect(stdout).toContain('PASS every invariant held in 2 runs');
  expect(stderr).toContain('1 of 2 runs');
  expect(readdirSync(out)).toEqual([]);
});

test.each([
  [['--runs', '0'], 'from 1 to'],
  [['--runs', '1.5'], 'whole number'],
  [['--seed', 'x'], 'whole number'],
  [['--workers', '0'], 'from 1 to'],
  [['--set', 'duration=1m'], 'need a scenario'],
  [['missing.yaml'], 'missing.yaml'],
  [[HAIR_TRIGGER, HAIR_TRIGGER], 'too many arguments'],
  [[HAIR_TRIGGER, '--set', 'analyzer.schedule=soon'], 'schedule'],
  [['--out', HAIR_TRIGGER], 'a file is in the way'],
])('refuses %j', async (args, message) => {
  expect(await weighbridge('explore', ...args)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("a scenario's files are found from its own folder, and its recorded metrics play no part", async () => {
  const folder = folderWith({
    'x/s.yaml': `${textOf('failing-hair-trigger.yaml')}recordedMetrics: m.json\n`,
    'x/m.json': '{"version":1,"basis":"snapshot","rules":[],"series":[]}',
  });
  const { stdout, stderr } = await weighbridge(
    'explore',
    join(folder, 'x/s.yaml'),
    '--runs',
    '1',
    '--workers',
    '1',
    '--json',
  );
  expect(stdout, stderr).toContain('"runs": 1');
  expect(stdout).not.toContain('recordedMetrics');
});
