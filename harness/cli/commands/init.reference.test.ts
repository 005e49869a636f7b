import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { sharedPath } from '../../../testing/shared.ts';

test("a starter on the design's manifests passes with their analyzer, and fails without", async () => {
  const out = join(folderWith(), 'chat.yaml');
  expect((await weighbridge('init', sharedPath('examples/azure-hour.manifests.yaml'), '--out', out)).code).toBe(0);
  expect((await weighbridge('run', out)).code).toBe(0);
  expect((await weighbridge('run', out, '--policy', 'round-robin')).code).toBe(1);
});
