import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { chartOf, overflowsSideways, pixelsOf, reportOpener, textOf } from '../../../testing/cli/open-report.ts';
import { listOf, route, slice, withMetadata } from '../../../testing/inspect/dumps.ts';

const open = reportOpener();

const cellsOf = (page, name) => page.getByRole('row', { name }).first().locator('td').allInnerTexts();

async function inspected(...files) {
  const folder = folderWith();
  const dumps = folderWith(Object.fromEntries(files.map((items, index) => [`${index}.json`, listOf(items)])));
  await weighbridge('inspect', dumps, '--out', folder);
  return open(folder, { javaScriptEnabled: false });
}

test('tune gives its advice, each candidate with its interval, the other assumptions, and a course', async () => {
  const folder = folderWith();
  const space = ['--seeds', '2', '--schedules', '10s', '--presets', 'off,high'];
  await weighbridge('tune', packagePath('examples/tuning/long-overload.yaml'), ...space, '--out', folder);
  const { recommendation, candidates, otherAssumptions } = JSON.parse(
    readFileSync(join(folder, 'result.json'), 'utf8'),
  );
  const page = await open(folder);

  await textOf(page.locator('header')).toContain("not F5's");
  for (const words of [...recommendation.text, ...recommendation.commands, otherAssumptions[0].name]) {
    await textOf(page.locator('main')).toContain(words);
  }
  const intervals = page.getByRole('img', { name: /interval/ });
  const xOf = async (id) => (await intervals.locator('g', { hasText: id }).locator('circle').boundingBox()).x;
  expect(await xOf('high-10s')).toBeGreaterThan(await xOf('off-10s'));
  expect(await intervals.locator('.interval').count()).toBe(candidates.length);
  const front = page.getByRole('img', { name: /first token/ });
  expect(await front.locator('.chosen').count()).toBe(1);
  await textOf(page.locator('.clusters .chosen')).toBe(recommendation.candidate);
  for (const { id } of candidates) await textOf(page.locator('.clusters')).toContain(id);
  await textOf(page.locator('main')).toContain('Attainment is');
  expect(await front.locator('.label').allTextContents()).toEqual(['1', '2']);

  await page.locator('.timeline').scrollIntoViewIfNeeded();
  await expect.poll(() => pixelsOf(chartOf(page, 'Capacity reduction'), '--good')).toBeGreaterThan(200);
  expect(await overflowsSideways(page)).toBe(false);
});

test('inspect gives its findings, and the declared split against the effective one', async () => {
  const folder = folderWith();
  await weighbridge('inspect', packagePath('examples/dumps/replaced-pod.yaml'), '--out', folder);
  const page = await open(folder, { javaScriptEnabled: false });
  await textOf(page.locator('h1')).toBe('1 error and 1 warning in 1 route');
  await textOf(page.locator('.findings li').first()).toMatch(/10\.244\.1\.12 has weight 36.*stale-address/);
  expect((await cellsOf(page, /^llama-next/)).slice(0, 3)).toEqual(['33.3%', '34', '35.4%']);
  const [bar, track] = await Promise.all(
    ['.effective', '.track'].map((part) => page.locator(part).first().boundingBox()),
  );
  expect(bar.width / track.width).toBeCloseTo(0.646, 2);
});

test('inspect sets the readings side by side where the dump allows several', async () => {
  const weights = { a: { '10.0.0.1': 30 }, b: { '10.0.1.1': 10 } };
  const page = await inspected([route({ a: 1, b: 1 }, weights), slice('a', ['10.0.0.1']), slice('b', ['10.0.1.1'])]);
  expect((await cellsOf(page, /^a /)).slice(0, 5)).toEqual(['50.0%', '30', '?', '75.0%', '50.0%']);
  await textOf(page.locator('main')).toContain('if backend: weights apply within each backend');
});

test('inspect shows how the weights moved, and keeps keys as text', async () => {
  const key = '</td><script>alert(1)</script>';
  const version = (resourceVersion, first) => [
    withMetadata(route({ a: 1 }, { [key]: { '10.0.0.1': first, '10.0.0.2': 100 - first } }), { resourceVersion }),
  ];
  const page = await inspected(version('1', 50), version('2', 35), version('3', 20));
  expect(await cellsOf(page, `${key} 10.0.0.1`)).toEqual(['-30', '', '50', '35', '20']);
  expect(await page.locator('script').count()).toBe(1);
});
