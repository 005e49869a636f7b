import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../platform/installation.ts';
import { folderWith, weighbridge } from '../../testing/cli/command-line.ts';
import { InputError, inspectDump } from './index.ts';

const DUMP = packagePath('examples/dumps/replaced-pod.yaml');

test('the result is that of inspect --json, for a file or a list', async () => {
  const expected = JSON.parse((await weighbridge('inspect', DUMP, '--json')).stdout);
  expect(expected.counts.error).toBeGreaterThan(0);
  expect(await inspectDump(DUMP)).toStrictEqual(expected);
  expect(await inspectDump([DUMP])).toStrictEqual(expected);
});

test('a dump with nothing to inspect is refused, so that it cannot pass for a healthy one', async () => {
  const folder = folderWith({ 'a.yaml': 'apiVersion: v1\nkind: Service\nmetadata: { name: llama }\n' });
  await expect(inspectDump(folder)).rejects.toThrow(`${folder}: holds no HTTPRoute`);
  await expect(inspectDump(join(folder, 'missing.yaml'))).rejects.toThrow(InputError);
  await expect(inspectDump([])).rejects.toThrow('at least one path');
});
