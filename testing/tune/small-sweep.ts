import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { weighbridge } from '../cli/command-line.ts';
import { filesIn } from '../cli/shards.ts';

export const SCENARIO = packagePath('harness/tools/tune/fixtures/overloaded.yaml');
export const SOURCE = readFileSync(SCENARIO, 'utf8');
const SMALL = ['--seeds', '2', '--schedules', '10s', '--presets', 'off,high', '--attainment', '1', '--json'];
export const tuneOf = (scenario) => ['tune', scenario, ...SMALL, '--workers', '1'];

export const logIn = (out) => join(out, 'tune-runs.jsonl');
export const linesIn = (out) =>
  existsSync(logIn(out)) ? readFileSync(logIn(out), 'utf8').split('\n').slice(0, -1) : [];
export const reusedIn = (stderr) =>
  [...stderr.matchAll(/reused (\d+) of/g)].reduce((sum, [, count]) => sum + Number(count), 0);

/** What the sweep gives when nothing divides or interrupts it. */
export async function wholeSweep() {
  const out = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  const whole = { ...(await weighbridge(...tuneOf(SCENARIO), '--out', out)), files: filesIn(out), lines: linesIn(out) };
  rmSync(out, { recursive: true });
  expect(JSON.parse(whole.stdout).recommendation.candidate).toBe('high-10s');
  return whole;
}
