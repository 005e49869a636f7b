import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import {
  chartOf,
  fixture,
  isFirefox,
  overflowsSideways,
  reportOf,
  reportOpener,
  textOf,
} from '../../../testing/cli/open-report.ts';

const open = reportOpener();
const PHONE = { viewport: { width: 360, height: 800 }, hasTouch: true };
const WEIGHTS = 'Weight against delivered share';

const openLongNames = async (hash = '', options = {}) =>
  open(await reportOf(fixture('long-names'), '--compare'), { ...PHONE, ...options, hash });

/** Whether it is on the screen, with nothing over its top or its bottom. */
const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { x, width, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(x + width / 2, y)));
  });

test('a check leads to its chart with the decision in sight, and long names keep their ends', async () => {
  const page = await openLongNames('#run-1-check-1', { viewport: { width: 390, height: 800 } });
  const chart = chartOf(page, WEIGHTS);
  await expect.poll(() => isInSight(chart.locator('.u-over'))).toBe(true);
  expect(await isInSight(page.locator('.reasons li').first())).toBe(true);
  await textOf(page.locator('.reasons .pod').first()).toMatch(/decode-0 10\.244\./);
  const ending = chart.locator('.key').nth(1).locator('.label > :last-child');
  await textOf(ending).toMatch(/decode-1$/);
  expect(await isInSight(ending)).toBe(true);
  expect(await overflowsSideways(page)).toBe(false);
});

test('neither the toolbar nor the panel ever covers the focus', async () => {
  const page = await openLongNames('#run-1-check-1');
  const stops = await page.locator('.timeline :is(button, input, aside)').count();
  // From above, so that the toolbar comes into view at the foot of the screen.
  await page.getByRole('link', { name: 'link to this scenario' }).focus();
  await page.locator('.toolbar').evaluate((toolbar) => toolbar.scrollIntoView({ block: 'end' }));
  await page.getByRole('button', { name: 'Zoom in' }).focus();
  for (const key of ['Tab', 'Shift+Tab']) {
    for (let stop = 1; stop < stops; stop++) {
      const focused = page.locator(':focus');
      expect(await isInSight(focused), `${key}: ${await focused.innerText()}`).toBe(true);
      await page.keyboard.press(key);
    }
  }
});

/** Drags a finger over the first chart, through points that are a fraction of its width and pixels down it. */
async function swipe(page, ...points) {
  const { x, y, width } = await chartOf(page, WEIGHTS).locator('.u-over').boundingBox();
  const session = await page.context().newCDPSession(page);
  for (const [index, [across, down]] of points.entries()) {
    const touchPoints = [{ x: x + across * width, y: y + down }];
    await session.send('Input.dispatchTouchEvent', { type: index === 0 ? 'touchStart' : 'touchMove', touchPoints });
  }
  await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
}

// Playwright can drag a finger only in Chromium.
test.skipIf(isFirefox)('a swipe zooms', async () => {
  const page = await openLongNames('#run-1-check-1');
  await swipe(page, [0.255, 50], [0.5, 50], [0.745, 50]);
  await textOf(page.locator('.range')).toMatch(/of 1m to 3m$/);
});

test.skipIf(isFirefox)('a finger that scrolls over a chart, and strays sideways, does not zoom it', async () => {
  const page = await openLongNames('#run-1-check-1');
  const top = await page.evaluate(() => scrollY);
  await swipe(page, [0.3, 160], [0.32, 110], [0.45, 50], [0.7, 0]);
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(top);
  expect(await page.locator('.range').innerText()).toMatch(/of 0s to 4m$/);
});

const endsOnScreen = async (locator) => {
  const { x, width } = await locator.first().boundingBox();
  const frame = await locator.first().locator('xpath=ancestor::div[@class="scrolls"]').boundingBox();
  return x + width <= frame.x + frame.width + 1;
};
const column = (page, name) => page.getByRole('columnheader', { name });

test('a wide table starts with latency and losses', async () => {
  const page = await openLongNames();
  for (const name of ['TTFT p99', 'Rejected']) expect(await endsOnScreen(column(page, name)), name).toBe(true);
});

// For a screenshot in Firefox, Playwright adds a style, which the page's policy refuses aloud.
test.skipIf(isFirefox)('a wide table has a shadow while there is more', async () => {
  const page = await openLongNames();
  const table = page.locator('.scrolls', { hasText: 'GPU-hours' });
  await table.scrollIntoViewIfNeeded();
  const isShaded = async () => {
    const { x, y, width } = await table.boundingBox();
    const pixelAt = (left) =>
      page.screenshot({ clip: { x: Math.round(left), y: Math.round(y) + 2, width: 1, height: 1 } });
    return !(await pixelAt(x + width - 2)).equals(await pixelAt(x + width / 2));
  };
  expect(await isShaded()).toBe(true);
  await table.evaluate((element) => element.scrollTo(element.scrollWidth, 0));
  expect(await isShaded()).toBe(false);
});

test('tune shows each conclusion without scrolling, and gives a command the whole width', async () => {
  const folder = folderWith();
  const space = ['--seeds', '2', '--schedules', '10s', '--presets', 'off,high'];
  await weighbridge('tune', packagePath('examples/tuning/long-overload.yaml'), ...space, '--out', folder);
  const page = await open(folder, PHONE);
  expect(await endsOnScreen(page.locator('.scrolls', { hasText: 'conclusion' }).locator('.badge'))).toBe(true);
  const spills = (cells) => cells.some((cell) => cell.scrollWidth > cell.clientWidth);
  expect(await page.getByRole('rowheader').evaluateAll(spills)).toBe(false);
  await page.getByText('Each candidate in this scenario').click();
  expect((await page.locator('td .command').first().boundingBox()).width).toBeGreaterThan(220);
  expect(await overflowsSideways(page)).toBe(false);
});

test('a table keeps its row names when it is scrolled', async () => {
  const page = await openLongNames();
  const name = page.getByRole('rowheader', { name: 'round-robin' });
  await name.scrollIntoViewIfNeeded();
  await page.getByRole('columnheader', { name: 'GPU-hours' }).scrollIntoViewIfNeeded();
  expect(await isInSight(name)).toBe(true);
});

test('inspect shows its bars whole, and the weight that it assumed', async () => {
  const folder = folderWith();
  await weighbridge('inspect', packagePath('examples/dumps/replaced-pod.yaml'), '--out', folder);
  const page = await open(folder, PHONE);
  expect(await endsOnScreen(page.locator('.track'))).toBe(true);
  await textOf(page.getByRole('rowheader', { name: '10.244.1.19' })).toContain('32 is assumed');
});

test('diff shows each verdict and change without scrolling', async () => {
  const folder = folderWith();
  const [before, after] = ['changed-weight', 'long-names'].map(fixture);
  await weighbridge('diff', before, after, '--seeds', '2', '--workers', '1', '--out', folder);
  const page = await open(folder, PHONE);
  await textOf(page.locator('h1')).toMatch(/^1 scenario compared: 1 (worse|mixed)$/);
  const { x, width } = await page.locator('tbody .badge').first().boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  expect(await endsOnScreen(column(page, 'change'))).toBe(true);
  expect(await overflowsSideways(page)).toBe(false);
});
