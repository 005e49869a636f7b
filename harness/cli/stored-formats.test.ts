import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../platform/problems.ts';
import { folderWith, weighbridge } from '../../testing/cli/command-line.ts';
import { damaged, runs, withJunk } from '../../testing/damage.ts';
import { RUN_LOG, RunLog } from '../tools/tune/run-log.ts';

const PASSING = fileURLToPath(new URL('commands/fixtures/passing.yaml', import.meta.url));
const OVERLOADED = fileURLToPath(new URL('../tools/tune/fixtures/overloaded.yaml', import.meta.url));
const CAPTURE = '{"apiVersion":"weighbridge/v1","kind":"Capture","metadata":{"name":"a"},"version":2}';

test.each([
  ['s.yaml', 'version: 3\nnovel: 1', (file) => ['validate', file]],
  ['pod.yaml', 'version: 2\nstepTimeMs: 1', (file) => ['validate', file]],
  ['m.json', '{"novel":1,"version":2}', (file) => ['validate', PASSING, '--set', `recordedMetrics=${file}`]],
  ['capture.json', CAPTURE, (file) => ['inspect', file]],
  ['shard.json', '{"version":2}', (_, folder) => ['merge', folder]],
  [RUN_LOG, '\n{"version":2}\n', (_, folder) => ['tune', OVERLOADED, '--out', folder]],
])('a %s of a newer version is refused', async (name, text, argsOf) => {
  const folder = folderWith({ [name]: text });
  const { code, stderr } = await weighbridge(...argsOf(join(folder, name), folder));
  expect(stderr).toContain(name);
  expect(stderr).toMatch(/this release reads only version (1 or 2, not 3|1, not 2); upgrade Weighbridge/);
  expect(code).toBe(2);
});

test.each([
  ['run', PASSING],
  ['explore', '--runs', '1', '--workers', '1'],
  ['tune', OVERLOADED, '--seeds', '2', '--presets', 'off,high', '--schedules', '10s', '--workers', '1'],
])('a damaged shard record of %s is merged or refused', async (...args) => {
  const folder = folderWith();
  // With every stage of tune saved, a merge has nothing left to run.
  await weighbridge(...args, '--out', folder);
  await weighbridge(...args, '--shard', '1/1', '--out', folder);
  expect((await weighbridge('merge', folder, '--workers', '1')).code).toBeLessThan(2);
  const file = join(folder, 'shard.json');
  const record = readFileSync(file, 'utf8');
  const texts = fc.oneof(
    damaged(record),
    withJunk(JSON.parse(record)).map((value) => JSON.stringify(value) ?? ''),
  );
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      writeFileSync(file, text);
      const { code, stderr } = await weighbridge('merge', folder, '--workers', '1');
      expect(code, stderr).toBeLessThan(3);
    }),
    { ...runs(20), endOnFailure: true },
  );
});

test('a damaged saved sweep gives only the runs that were saved', async () => {
  const folder = folderWith();
  const saved = ['a', 'b'].map((key) => ({ key, trial: { seed: 1 }, measurement: { goodput: 0.5 } }));
  const log = await RunLog.open(folder);
  for (const run of saved) log.add(run);
  await fc.assert(
    fc.asyncProperty(damaged(readFileSync(log.file, 'utf8')), async (text) => {
      writeFileSync(log.file, text);
      const found = await RunLog.open(folder).catch((error) => void expect(error).toBeInstanceOf(InputError));
      for (const run of found?.runs.values() ?? []) expect(saved).toContainEqual(run);
    }),
    runs(100),
  );
});
