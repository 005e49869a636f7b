import { expect, test } from 'vitest';
import { weighbridge } from '../../../testing/cli/command-line.ts';
import { sharedPath } from '../../../testing/shared.ts';

test.each(['azure-hour', 'brownout', 'slow-pod'])('%s passes as it is', async (name) => {
  const { code, stdout, stderr } = await weighbridge('run', sharedPath(`examples/${name}.yaml`));
  expect(stderr + stdout).toMatch(/\n1 passed, 0 failed\n$/);
  expect(code).toBe(0);
});

test('slow-pod fails under round robin, with the value, the time and the replay command', async () => {
  const file = sharedPath('examples/slow-pod.yaml');
  const { code, stdout } = await weighbridge('run', file, '--policy', 'round-robin');
  expect(code).toBe(1);
  expect(stdout).toContain('  weight of blue-0 on chat from 4m until 8m\n  expected at most 10%, saw 20% at 4m\n');
  expect(stdout).toContain(`  replay: weighbridge run ${file} --seed 7 --policy round-robin\n`);
});
