import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { launchChromium, launchFirefox } from './browsers.ts';
import { folderWith, weighbridge } from './command-line.ts';

export const isFirefox = process.env.TESTED_BROWSER === 'firefox';

export const fixture = (name: string) => packagePath(`harness/cli/commands/fixtures/html/${name}.yaml`);

/** The folder to which `run` wrote its reports. */
export async function reportOf(...args: string[]) {
  const folder = folderWith();
  const { code, stderr } = await weighbridge('run', ...args, '--out', folder);
  expect(code, stderr).toBeLessThan(2);
  return folder;
}

/** Opens a folder's report. The test fails if the page logs, throws, opens a dialog or asks for anything. */
export function reportOpener() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await (isFirefox ? launchFirefox() : launchChromium());
  });
  afterAll(() => browser?.close());

  return async (folder: string, { hash = '', ...options } = {}) => {
    const url = pathToFileURL(join(folder, 'report.html')).href;
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
    const trouble = [];
    page.on('console', (message) => trouble.push(message.text()));
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on('dialog', (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => request.url().startsWith(url) || trouble.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(url + hash);
    return page;
  };
}

export const textOf = (locator) => expect.poll(() => locator.innerText());

export const chartOf = (page, title: string) => page.locator('.chart', { hasText: title });

/** How many of a chart's pixels have the colour that a variable of the theme names. */
export function pixelsOf(chart, variable: string): Promise<number> {
  return chart.locator('canvas').evaluate((canvas, name) => {
    const hex = getComputedStyle(canvas).getPropertyValue(name).trim();
    const wanted = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
    // Chromium warns of reading one canvas twice.
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 3] > 0 && wanted.every((value, channel) => Math.abs(data[at + channel] - value) < 12)) count++;
    }
    return count;
  }, variable);
}

export const overflowsSideways = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
