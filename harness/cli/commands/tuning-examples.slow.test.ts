import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { weighbridge } from '../../../testing/cli/command-line.ts';

// The same pair gets opposite answers. Each lead is many times the spread between seeds, so one seed shows it.
test.each([
  ['short-spike', 'off,high', 'off-10s'],
  ['azure-like', 'off,high', 'high-10s'],
  ['daily-curve', 'low,high', 'low-10s'],
  ['long-overload', 'low,high', 'high-10s'],
])('%s, of %s, is best served by %s', async (name, presets, best) => {
  const space = ['--presets', presets, '--schedules', '10s', '--seeds', '1', '--workers', '1'];
  const { code, stdout } = await weighbridge('tune', packagePath(`examples/tuning/${name}.yaml`), ...space, '--json');
  const { candidates } = JSON.parse(stdout);
  const goodputWhere = (isBest) => candidates.find(({ id }) => (id === best) === isBest).figures.goodputPercent.mean;
  expect(goodputWhere(true) - goodputWhere(false)).toBeGreaterThan(3);
  expect(code).toBe(0);
});
