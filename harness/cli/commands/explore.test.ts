import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';

const fixture = (name: string) => packagePath(`harness/tools/explore/fixtures/${name}`);
const textOf = (name: string) => readFileSync(fixture(name), 'utf8');
const JUMPY = fixture('failing-jumpy.yaml');

async function found(...args: string[]) {
  const { code, stdout, stderr } = await weighbridge('explore', ...args, '--json');
  expect(code, stderr).toBe(1);
  return JSON.parse(stdout).violation;
}

test('finds the least pod count at which a remainder makes a weight negative, in a case that a mended script passes', async () => {
  const names = ['failing-remainder.yaml', 'failing-remainder.py'];
  const folder = folderWith(Object.fromEntries(names.map((name) => [name, textOf(name)])));
  const violation = await found(join(folder, 'failing-remainder.yaml'), '--out', join(folder, 'found'));

  const largestWeightAt = (pods: number) => 100 - (pods - 1) * Math.round(100 / pods);
  const least = Array.from({ length: 200 }, (_, index) => index + 1).find((pods) => largestWeightAt(pods) < 0);
  expect(violation).toMatchObject({ invariant: 'valid-weights', pods: least, faults: 0 });
  expect(await weighbridge('run', violation.file)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('negative weight -2'),
  });

  writeFileSync(join(folder, 'failing-remainder.py'), textOf('failing-remainder.py').replace('round(', 'int('));
  expect((await weighbridge('run', violation.file)).code).toBe(0);
});

test('finds the oscillation of 1/load weights, and run sees the same', async () => {
  const violation = await found(fixture('failing-inverse-load.yaml'), '--out', folderWith());
  expect(violation).toMatchObject({ invariant: 'no-oscillation', pods: 2, faults: 0 });
  expect(await weighbridge('run', violation.file)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`saw ${violation.saw}`),
  });
});

test("copies a ConfigMap's script beside the case, and leaves credentials out", async () => {
  const manifests = `apiVersion: v1
kind: ConfigMap
metadata: { name: scripts }
data: { main.py: 'raise KeyError("oops")' }
`;
  const scenario = textOf('failing-remainder.yaml')
    .replace('file: failing-remainder.py', 'configMapRef: { name: scripts, key: main.py }')
    .concat('  dataSources: [{ name: metrics, endpoint: "http://127.0.0.1:1", username: me, password: hunter2 }]\n')
    .concat('manifests: [manifests.yaml]\n');
  const folder = folderWith({ 'scenario.yaml': scenario, 'manifests.yaml': manifests });
  const violation = await found(join(folder, 'scenario.yaml'), '--out', folderWith(), '--workers', '1');
  expect(violation).toMatchObject({ invariant: 'valid-weights', pods: 1 });
  expect(violation.scenario).not.toMatch(/hunter2|127\.0\.0\.1/);
  expect(await weighbridge('run', violation.file)).toMatchObject({ code: 1, stdout: expect.stringContaining('oops') });
});

test('shrinks past a pod that has a series of its own', async () => {
  const series = 'backends.0.series=[{ name: depth, value: 1 }, { name: depth, value: 9, pod: llama-3 }]';
  const violation = await found(JUMPY, '--set', series, '--workers', '1');
  expect(violation).toMatchObject({ pods: 2, scenario: expect.stringContaining('name: depth') });
});

test('gives the same result for any number of workers', async () => {
  const alone = await found(JUMPY, '--workers', '1');
  expect(await found(JUMPY, '--workers', '3')).toEqual(alone);
});

test('prints the scenario when there is no folder to write it to', async () => {
  const { code, stdout } = await weighbridge('explore', JUMPY, '--workers', '1');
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
  [[JUMPY, JUMPY], 'too many arguments'],
  [[JUMPY, '--set', 'analyzer.schedule=soon'], 'schedule'],
  [['--out', JUMPY], 'a file is in the way'],
])('refuses %j', async (args, message) => {
  expect(await weighbridge('explore', ...args)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("a scenario's files are found from its own folder, and its recorded metrics play no part", async () => {
  const folder = folderWith({
    'x/s.yaml': `${textOf('failing-jumpy.yaml')}recordedMetrics: m.json\n`,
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
