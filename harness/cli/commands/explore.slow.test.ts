import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { fixture, found, textOf } from '../../../testing/cli/explore.ts';

test('finds the least pod count at which a remainder makes a weight negative, in a case that a fixed script passes', async () => {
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

test('gives the same result for any number of workers', async () => {
  const scenario = fixture('failing-hair-trigger.yaml');
  const alone = await found(scenario, '--workers', '1');
  expect(await found(scenario, '--workers', '3')).toEqual(alone);
});
