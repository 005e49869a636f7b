import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { formatSeconds } from '../../../platform/duration.ts';
import { packagePath } from '../../../platform/installation.ts';
import type { ScenarioResult } from '../../../reports/run/result.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import {
  chartOf,
  fixture,
  isFirefox,
  overflowsSideways,
  pixelsOf,
  reportOf,
  reportOpener,
  textOf,
} from '../../../testing/cli/open-report.ts';
import { shardsOf } from '../../../testing/cli/shards.ts';

const open = reportOpener();
const WEIGHTS = 'Weight against delivered share';

/** Where a fraction of the time axis is on the screen. */
async function placeOn(chart, fraction) {
  await chart.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await chart.locator('.u-over').boundingBox();
  return [x + fraction * width, y + height / 2];
}

describe('a run that fails a check', () => {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  const failedCheck = 'weight of llama-1 on chat from 2m until 4m';
  let result: ScenarioResult;
  beforeAll(async () => {
    await weighbridge('run', fixture('failing'), '--compare', '--out', folder);
    [result] = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8')).scenarios;
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  test('gives its verdict, and what was tested, with no JavaScript', async () => {
    const page = await open(folder, { javaScriptEnabled: false });
    await textOf(page.locator('h1')).toBe('1 scenario failed');
    await textOf(page.locator('header')).toMatch(/Weighbridge's analyzer \S+ on sim.*not F5's/);
    await textOf(page.locator('article')).toContain(`Expected at least 25%, saw ${result.expectations[1].saw}`);
    await textOf(page.locator('[data-check="2"]')).toContain('PASS');
  });

  test("leads from the failure to its route and moment, with the analyzer's reason", async () => {
    const page = await open(folder);
    await page.getByRole('combobox').selectOption({ label: 'HTTPRoute default/search' });
    await page.locator('article').getByRole('link', { name: failedCheck }).click();
    const { saw, explanation } = result.expectations[1];
    await textOf(page.locator('.moment h3')).toBe(`At ${saw.split(' at ')[1]}`);
    await textOf(page.locator('.moment')).toContain(explanation.split('llama-1 ')[1]);
    expect(await page.getByRole('combobox').inputValue()).toBe('HTTPRoute default/chat');
    expect((await page.locator('.timeline').boundingBox()).y).toBeCloseTo(0, -2);
  });

  test("shows the result's own annotation and weights where the pointer is, with one cursor on all charts", async () => {
    const page = await open(folder, { hash: '#run-1' });
    await page.mouse.move(...(await placeOn(chartOf(page, 'Queue'), 96 / 480)));
    const entry = result.timeline.find(({ route, atSeconds }) => route === 'chat' && atSeconds === 100);
    await textOf(page.locator('.moment h3')).toBe('At 1m36s');
    await textOf(page.locator('.annotation')).toBe(entry.annotation);
    await textOf(chartOf(page, WEIGHTS).locator('.key .value').nth(1)).toMatch(`${entry.weights['llama-1']}% /`);
    const places = await page.locator('.cursor').evaluateAll((all) => all.map((one) => one.getBoundingClientRect().x));
    expect(places).toEqual(Array(9).fill(places[0]));
  });

  test('holds a moment on a click, and zooms every chart on a drag', async () => {
    const page = await open(folder, { hash: '#run-1' });
    const weights = chartOf(page, WEIGHTS);
    await page.mouse.click(...(await placeOn(weights, 0.25)));
    await page.mouse.move(...(await placeOn(weights, 0.75)));
    await textOf(page.locator('.moment h3')).toBe('At 2m');

    const losses = chartOf(page, 'Capacity reduction');
    expect(await pixelsOf(losses, '--bad')).toBeGreaterThan(0);
    await page.mouse.move(...(await placeOn(weights, 0.13)));
    await page.mouse.down();
    await page.mouse.move(...(await placeOn(weights, 0.495)), { steps: 4 });
    await page.mouse.up();
    await textOf(page.locator('.range')).toBe('at 2m, of 1m to 4m');
    await expect.poll(() => pixelsOf(losses, '--bad')).toBe(0);
  });

  test('is worked by keyboard', async () => {
    const page = await open(folder);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.keyboard.press('Home');
    await page.keyboard.press('ArrowRight');
    await textOf(page.locator('.moment h3')).toBe('At 5s');
    for (const key of ['Shift+Tab', 'Shift+Tab', 'Shift+Tab', 'Enter']) await page.keyboard.press(key);
    await textOf(page.locator('.range')).toBe('at 5s, of 0s to 4m');
  });

  test("has the moment's panel next after its slider, and beside the charts", async () => {
    const page = await open(folder, { hash: '#run-1-check-2' });
    await page.getByRole('slider').press('Tab');
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe('The selected moment');
    const [panel, stack] = await Promise.all(['.moment', '.stack'].map((part) => page.locator(part).boundingBox()));
    expect(panel.x).toBeGreaterThan(stack.x + stack.width);
  });

  // Playwright cannot set the theme of a stock Firefox.
  const themes = isFirefox ? ['light'] : ['light', 'dark'];
  test.each(themes)('draws pods, baselines, events and check windows in %s', async (colorScheme) => {
    const page = await open(folder, { hash: '#run-1-check-2' });
    await page.emulateMedia({ colorScheme });
    const weights = chartOf(page, WEIGHTS);
    for (const color of ['--series-0', '--series-1', '--baseline-0', '--baseline-1', '--bad', '--good']) {
      await expect.poll(() => pixelsOf(weights, color), { message: color }).toBeGreaterThan(200);
    }
    await textOf(page.locator('.lanes')).toMatch(/slow-down llama-1.*crash llama-2|crash llama-2.*slow-down llama-1/s);
    const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(Number(/\d+/.exec(paper)[0]) < 128).toBe(colorScheme === 'dark');

    await weights.getByRole('button', { name: /^llama-1/ }).click();
    await expect.poll(() => pixelsOf(weights, '--series-1')).toBe(0);
  });

  test('is the same bytes from the built command', () => {
    const other = folderWith();
    const args = [packagePath('dist/weighbridge.js'), 'run', fixture('failing'), '--compare', '--out', other];
    expect(() => execFileSync(process.execPath, args)).toThrow(expect.objectContaining({ status: 1 }));
    const [built, source] = [other, folder].map((each) => readFileSync(join(each, 'report.html'), 'utf8'));
    expect(built === source).toBe(true);
  });
});

test('the chart and the panel show the same weights, on either side of a change', async () => {
  const page = await open(await reportOf(fixture('changed-weight')), { hash: '#run-1-check-1' });
  const weight = chartOf(page, WEIGHTS).locator('.value').first();
  await textOf(page.locator('.annotation')).toContain('"10.0.0.1":80');
  await textOf(weight).toMatch(/^80% /);
  await textOf(page.locator('.reasons li').first()).toMatch(/^a-0 10\.0\.0\.1\s+weight 80/);
  await page.keyboard.press('ArrowRight');
  await textOf(page.locator('.annotation')).toContain('"10.0.0.1":30');
  await textOf(weight).toMatch(/^30% /);
});

test("a failed check leads to its query's values or its notice's time, and has its command", async () => {
  const folder = await reportOf(fixture('long-names'));
  const [{ expectations, notices, replay }] = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8')).scenarios;
  const page = await open(folder, { hash: '#run-1-check-2', permissions: ['clipboard-read', 'clipboard-write'] });
  await textOf(chartOf(page, 'num_requests_running').locator('.value')).toBe(String(expectations[1].observed));

  await page.locator('[data-check="2"] a').click();
  const { atSeconds } = notices.find(({ code }) => code === 'MetricsMissing');
  await textOf(page.locator('.moment h3')).toBe(`At ${formatSeconds(atSeconds)}`);
  await textOf(page.locator('.lanes')).toContain('lose-metrics');

  await page.locator('[data-check="2"] .copy').press('Enter');
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(replay);
});

test('under --seeds, each failed check leads to the charts of the seed that it names, also after a merge', async () => {
  const args = [fixture('two-seeds'), fixture('changed-weight'), '--seeds', '3'];
  const folder = folderWith();
  await weighbridge('merge', ...(await shardsOf(['run', ...args], 2)), '--out', folder);
  const [merged, whole] = [folder, await reportOf(...args)].map((each) => readFileSync(join(each, 'report.html')));
  expect(merged.equals(whole)).toBe(true);
  const runs = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8')).scenarios;
  const failure = runs.find(({ name, seed }) => name === 'two-seeds' && seed === 2).expectations[1];

  const page = await open(folder);
  const charts = page.locator('.timeline:focus-within');
  const card = page.locator('article', { hasText: 'num_requests_running' });
  await textOf(card).toContain('first on seed 2');
  await card.getByRole('link').click();
  await textOf(chartOf(charts, 'num_requests_running').locator('.value')).toBe(String(failure.observed));
  await textOf(charts.locator('.moment')).toContain(`saw ${failure.saw}`);
  await textOf(charts.locator('.toolbar')).toContain('seed 2');

  await page.locator('article', { hasText: 'two-seeds: weight' }).getByRole('link').click();
  await textOf(charts.locator('.toolbar')).toContain('seed 1');
  await textOf(charts.locator('.moment')).toContain('✓ sum(vllm:num_requests_running)');
});

test('a link to a scenario takes the focus there', async () => {
  const page = await open(await reportOf(fixture('long-names'), fixture('changed-weight')));
  await page.locator('section', { hasText: 'Warnings' }).getByRole('link', { name: 'long-names' }).press('Enter');
  await textOf(page.locator('summary:focus b')).toBe('long-names');
  await page.keyboard.press('Tab');
  await textOf(page.locator('.entry', { hasText: 'long-names' }).locator(':focus')).toBe('link to this scenario');
});

test('many scenarios can be filtered, and are all printed', async () => {
  const page = await open(await reportOf(packagePath('scenarios/routes'), fixture('changed-weight')));
  const names = page.locator('.entry > summary > b:visible');
  const all = await names.allInnerTexts();
  const filter = async (text) => {
    await page.getByRole('searchbox').fill(text);
    return names.allInnerTexts();
  };
  expect(await filter('pass')).toEqual(all.filter((name) => name !== 'changed-weight'));
  expect(await filter('fail html')).toEqual(['changed-weight']);
  await textOf(page.locator('.matches')).toBe(`1 of ${all.length} match`);
  expect(await page.locator('.folder:visible').count()).toBe(1);

  await page.pdf();
  expect(await names.allInnerTexts()).toEqual(all);
  expect(await page.locator('.timeline:has(canvas)').count()).toBe(all.length);
});

test('300 pods are a band and the few that matter', async () => {
  const page = await open(await reportOf(packagePath('scenarios/balancing/three-hundred-pods.yaml')));
  await expect
    .poll(() => chartOf(page, WEIGHTS).locator('.label').allInnerTexts())
    .toEqual(['llama-0', ...Array(3).fill(expect.stringMatching(/^slow-/)), '296 other pods']);
  expect(await page.locator('.reasons li').count()).toBe(300);
  expect(await overflowsSideways(page)).toBe(false);
});

test('in a day, the address of a short check zooms to it', async () => {
  const page = await open(await reportOf(fixture('day')), { hash: '#run-1-check-1' });
  await textOf(page.locator('.range')).toMatch(/^at 13h.*, of 12h50m to 13h20m$/);
  await textOf(page.locator('.moment')).toMatch(/The analyzer's decision at 13h/);
  await page.getByRole('button', { name: 'Whole run' }).click();
  await textOf(page.locator('.range')).toMatch(/of 0s to 1d$/);
});

test('many scenarios are drawn only as they are opened', async () => {
  const page = await open(await reportOf(packagePath('scenarios/annotations')));
  expect(await page.locator('.entry').count()).toBeGreaterThan(3);
  expect(await page.locator('canvas').count()).toBe(0);
  const last = page.locator('.entry').last();
  await last.locator('> summary').click();
  await last.locator('.timeline').scrollIntoViewIfNeeded();
  await last.locator('canvas').first().waitFor();
  expect(await page.locator('.timeline:has(canvas)').count()).toBe(1);
});

test('a check leads to its own chart, and what was not measured takes no chart', async () => {
  const folder = await reportOf(packagePath('scenarios/capacity/ladder-high.yaml'));
  const page = await open(folder, { hash: '#run-1-check-1', viewport: { width: 1360, height: 400 } });
  await textOf(page.locator('.stack')).toContain('Nothing was measured for: Time to first token');
  const { y, height } = await chartOf(page, 'Capacity reduction').boundingBox();
  const toolbar = await page.locator('.toolbar').boundingBox();
  expect(y).toBeGreaterThanOrEqual(toolbar.y + toolbar.height);
  expect(y + height).toBeLessThanOrEqual(400);
});

test("a user's words stay text, in the page and in its data", async () => {
  const hostile = `</script><!--<script>alert(1)</script><img src=x onerror="alert(2)">&amp;'`;
  const scenario = readFileSync(fixture('failing'), 'utf8')
    .replace(/^name: .*\ndescription: .*/m, `name: ${JSON.stringify(hostile)}\ndescription: "\\u202e<b>bold</b>"`)
    .replace(
      '{ at: 6m, do: crash, pod: llama-2 }',
      `{ at: 361s, do: set-annotation, route: chat, value: ${JSON.stringify(hostile)} }`,
    );
  const page = await open(await reportOf(folderWith({ 'a.yaml': scenario })), { hash: '#run-1-check-2' });
  await textOf(page.locator('.entry > summary b')).toBe(hostile);
  await textOf(page.locator('.body > p').first()).toBe('\\u202e<b>bold</b>');
  await page.getByRole('slider').fill('365');
  await textOf(page.locator('.annotation')).toBe(hostile);
  expect(await page.locator('img').count()).toBe(0);
});
