import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import {
  chartOf,
  fixture,
  overflowsSideways,
  reportOf,
  reportOpener,
  textOf,
} from '../../../testing/cli/open-report.ts';

const open = reportOpener();
const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };
const WEIGHTS = 'Weight against delivered share';

const openLongNames = async (hash = '') => open(await reportOf(fixture('long-names'), '--compare'), { ...PHONE, hash });

/** Whether it is on the screen, with nothing over its top or its bottom. */
const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { x, width, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(x + width / 2, y)));
  });

test('a check leads to its chart with the decision in sight, and long names keep their ends', async () => {
  const page = await openLongNames('#run-1-check-1');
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
  const stops = await page.locator('.timeline :is(button, input)').count();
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

test('a swipe zooms', async () => {
  const page = await openLongNames('#run-1-check-1');
  const { x, y, width } = await chartOf(page, WEIGHTS).locator('.u-over').boundingBox();
  const session = await page.context().newCDPSession(page);
  const touch = (type, ...fractions) =>
    session.send('Input.dispatchTouchEvent', {
      type,
      touchPoints: fractions.map((at) => ({ x: x + at * width, y: y + 50 })),
    });
  await touch('touchStart', 0.255);
  await touch('touchMove', 0.5);
  await touch('touchMove', 0.745);
  await touch('touchEnd');
  await textOf(page.locator('.range')).toMatch(/of 1m to 3m$/);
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
  const { x, width } = await page.locator('.track').first().boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  await textOf(page.getByRole('rowheader', { name: '10.244.1.19' })).toContain('32 is assumed');
});

test('diff shows each verdict without scrolling', async () => {
  const folder = folderWith();
  const [before, after] = ['changed-weight', 'long-names'].map(fixture);
  await weighbridge('diff', before, after, '--seeds', '2', '--workers', '1', '--out', folder);
  const page = await open(folder, PHONE);
  await textOf(page.locator('h1')).toMatch(/^1 scenario compared: 1 (worse|mixed)$/);
  const { x, width } = await page.locator('tbody .badge').first().boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  expect(await overflowsSideways(page)).toBe(false);
});
