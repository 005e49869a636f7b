import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith } from '../../../testing/cli/command-line.ts';

const FLOOD = `version: 1
duration: 1h
backends: [{ name: b, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }]
load: [{ backend: b, rate: 100000, promptTokens: 100, outputTokens: 100 }]
`;

test('a queue that outgrows the heap ends the run with its cause', () => {
  const file = join(folderWith({ 'flood.yaml': FLOOD }), 'flood.yaml');
  const args = ['--max-old-space-size=96', packagePath('dist/weighbridge.js'), 'run', file];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect(stderr).toMatch(/flood\.yaml: at \S+ the run has \d+ requests open, and Node's heap of 96 MiB is nearly full/);
  expect(status).toBe(3);
});
