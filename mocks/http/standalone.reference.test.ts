import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedPath } from '../../testing/shared.ts';
import { startStandaloneModel } from './testing/model-client.ts';

const CAPTURES = JSON.parse(readFileSync(sharedPath('data/metrics/families.json'), 'utf8'));

function httpShapeOf(page) {
  const families = page.split('# HELP ').filter((text) => text.startsWith('http_'));
  return Object.fromEntries(
    families.map((text) => {
      const [, name, type] = /^# TYPE (\S+) (\S+)$/m.exec(text);
      const pairs = [...text.matchAll(/(\w+)="([^"]*)"/g)];
      const labels = [...new Set(pairs.map(([, label]) => label))].filter((label) => label !== 'le');
      const bounds = pairs.filter(([, label]) => label === 'le').map(([, , bound]) => bound);
      return [name, { type, labels, ...(bounds.length > 0 && { le: bounds }) }];
    }),
  );
}

test.each([
  ['vllm-0.11', 'vllm_v1_2025-11_both-itl-names.prom', false],
  ['vllm-0.14', 'vllm_v1_2026-03_under-load.prom', true],
  ['vllm-v0', 'vllm_v0_2024-06_opt-125m.prom', true],
  ['nim-1', 'nim_1x_llama-3.1-8b.prom', true],
])('%s has the HTTP families of %s', async (server, capture, hadTraffic) => {
  const { complete, get } = await startStandaloneModel({ server });
  if (hadTraffic) await (await complete()).text();
  const captured = Object.entries(CAPTURES[capture]).filter(([name]) => name.startsWith('http_'));
  expect(httpShapeOf(await (await get('/metrics')).text())).toEqual(Object.fromEntries(captured));
});
