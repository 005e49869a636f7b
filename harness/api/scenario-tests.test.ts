import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../../testing/cli/command-line.ts';
import { scenarioTests } from './scenario-tests.ts';

const fixture = (path) => packagePath(`harness/api/fixtures/project/${path}`);
const EVEN = readFileSync(fixture('scenarios/even.yaml'), 'utf8');
const FOR_KIND = `${EVEN}environments: [kind]\n`;
const MANIFEST = 'apiVersion: v1\nkind: Service\nmetadata: { name: llama }\n';

const outcomeOf = ({ run }) =>
  run?.().then(
    () => 'passed',
    () => 'failed',
  ) ?? 'skipped';

test('each scenario below a folder is a test, and a bad file is one that fails', async () => {
  const folder = folderWith({ 'a.yaml': '{', 'b/c.yml': EVEN, 'd.yaml': FOR_KIND, 'e.yaml': MANIFEST, 'f.yaml': '' });
  const tests = scenarioTests([folder], {});
  const titles = tests.map(({ title }) => title.replace(`${folder}/`, ''));
  expect(titles).toEqual(['a.yaml', 'even (b/c.yml)', 'even (d.yaml)', 'f.yaml']);
  expect(await Promise.all(tests.map(outcomeOf))).toEqual(['failed', 'passed', 'skipped', 'failed']);
});

test("a failure reads as the terminal's, and replays the options", async () => {
  const file = fixture('broken/lopsided.yaml');
  const [{ run }] = scenarioTests([file], { seed: 3, set: ['duration=30s'] });
  const { message } = await run().catch((error) => error);
  expect(message).toMatch(/lopsided\.yaml:15 .*\n {2}expected at most 20%.*--seed 3 --set duration=30s$/s);
  expect((await weighbridge('run', file, '--seed', '3', '--set', 'duration=30s')).stdout).toContain(message);
});

test.each([
  [{}, /nothing to run: no scenario there$/],
  [{ 'a.yaml': MANIFEST }, /nothing to run: no scenario there$/],
  [{ 'a.yaml': FOR_KIND }, /has sim among its environments/],
])('a folder with nothing to run is an error: %#', (files, message) => {
  expect(() => scenarioTests([folderWith(files)], {})).toThrow(message);
});

test('a folder that does not exist fails', async () => {
  const missing = join(folderWith(), 'scenarois');
  await expect(scenarioTests([missing], {})[0].run()).rejects.toThrow(`${missing}: `);
});
