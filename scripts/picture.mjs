// Remakes docs/report.png from a real run.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { launchChromium } from '../testing/cli/browsers.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const WIDTH = 1280;
const MOMENT_SECONDS = 95;
const CHARTS_SHOWN = 3;

const folder = mkdtempSync(join(tmpdir(), 'weighbridge-picture-'));
const browser = await launchChromium();
try {
  const run = ['run', 'scenarios/balancing/slow-pod.yaml', '--compare', '--out', folder];
  execFileSync(process.execPath, ['dist/weighbridge.js', ...run], { cwd: ROOT });
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 1800 } });
  await page.goto(pathToFileURL(join(folder, 'report.html')).href);
  const slider = page.getByRole('slider');
  await slider.fill(String(MOMENT_SECONDS));
  await slider.blur();
  const last = await page
    .locator('.chart')
    .nth(CHARTS_SHOWN - 1)
    .boundingBox();
  const clip = { x: 0, y: 0, width: WIDTH, height: last.y + last.height + 8 };
  await page.screenshot({ path: join(ROOT, 'docs/report.png'), clip });
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
