import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedPath } from '../../testing/shared.ts';
import { DcgmExporter } from './dcgm-exporter.ts';
import { renderExposition } from './exposition.ts';
import { ServerExporter } from './servers/server-exporter.ts';
import { completeRequest, FACTS, gpuReading, newStats } from './testing/pages.ts';

const readCapture = (name) => readFileSync(sharedPath(`data/metrics/${name}`), 'utf8');
const CAPTURES = JSON.parse(readCapture('families.json'));

/** As listed in docs/mock.md. */
const LEFT_OUT = /^(python_|process_|http_(request|response)_(size|duration)_|DCGM_FI_(PROF_PCIE_|DEV_NVLINK_))/;

function shapeOf({ families }) {
  return Object.fromEntries(
    families.map(({ name, type, series }) => {
      const labels = [...new Set(series.flatMap((one) => Object.keys(one.labels)))].filter((label) => label !== 'le');
      const bounds = series.flatMap((one) => one.labels.le ?? []);
      return [name, { type, labels, ...(bounds.length > 0 && { le: bounds }) }];
    }),
  );
}

function capturedShape(capture) {
  return Object.fromEntries(Object.entries(CAPTURES[capture]).filter(([name]) => !LEFT_OUT.test(name)));
}

function dcgmPage(gpus) {
  const exporter = new DcgmExporter({ hostname: 'gpu-node-1', names: 'classic' });
  exporter.sample(0, gpus);
  return exporter.collect();
}

test.each([
  ['vllm-v0', 'vllm_v0_2024-06_opt-125m.prom', 2048, true],
  ['vllm-0.11', 'vllm_v1_2025-11_both-itl-names.prom', 32_768, false],
  ['vllm-0.14', 'vllm_v1_2026-03_under-load.prom', 262_144, true],
  ['nim-2', 'vllm_v1_2026-03_under-load.prom', 262_144, true],
  ['nim-1', 'nim_1x_llama-3.1-8b.prom', undefined, true],
])('%s has the families, types, labels and bounds of %s', (flavour, capture, contextTokens, hadTraffic) => {
  const stats = newStats();
  if (hadTraffic) completeRequest(stats.engines[0]);
  const page = new ServerExporter(flavour, { ...FACTS, contextTokens }).collect(stats, 0);
  expect(shapeOf(page)).toEqual(capturedShape(capture));
});

test('an idle vllm-0.11 serves the lines of a real one', () => {
  const linesOf = (text) =>
    text
      .split('\n')
      .filter((line) => line !== '' && !line.startsWith('# HELP') && !LEFT_OUT.test(line.replace('# TYPE ', '')))
      .map((line) => line.replace(/(_created\{.*) \S+$/, '$1').replace(/\.0$/, ''))
      .sort();
  const facts = { ...FACTS, modelName: 'Qwen/Qwen1.5-0.5B-Chat', contextTokens: 32_768, kvCacheTokens: 2452 * 16 };
  const ours = renderExposition(
    new ServerExporter('vllm-0.11', { ...facts, prefixCaching: true }).collect(newStats(), 0),
  );
  const real = readCapture('vllm-0.11.prom').replace('gpu_memory_utilization="0.25"', 'gpu_memory_utilization="0.9"');
  expect(linesOf(ours)).toEqual(linesOf(real));
});

test('a free GPU has the families, types and labels of a real one', () => {
  expect(shapeOf(dcgmPage([gpuReading({ workloads: [] })]))).toEqual(capturedShape('dcgm_l40s_idle.prom'));
});

test("a GPU with an XID has dcgm-exporter's default fields", () => {
  const defaults = Array.from(readCapture('dcgm-default-counters.csv').matchAll(/^(DCGM_\w+)\s*,\s*(gauge|counter)/gm))
    .map(([, name, type]) => [name, type])
    .filter(([name]) => !LEFT_OUT.test(name));
  expect(
    dcgmPage([gpuReading({ xid: 79 })])
      .families.map(({ name, type }) => [name, type])
      .sort(),
  ).toEqual(defaults.sort());
});

test('a node with one GPU in use has the series of a real one', () => {
  const seriesOf = (text) =>
    Array.from(text.matchAll(/^DCGM\S+\{.*\}/gm), ([series]) =>
      series.replace(/GPU-\w{8}(-\w{4}){3}-\w{12}/, 'uuid').replace(/0{8}:[0-9A-F]{2}:00\.0/, 'bus'),
    );
  const workloads = [{ pod: 'vllm-agg-0-vllmdecodeworker-s65j5', namespace: 'dynamo-workload', container: 'main' }];
  const gpus = Array.from({ length: 8 }, (_, index) => gpuReading({ index, workloads: index === 0 ? workloads : [] }));
  const real = seriesOf(readCapture('dcgm-h100-excerpt.prom'));
  expect(real.length).toBeGreaterThan(20);
  expect(seriesOf(renderExposition(dcgmPage(gpus)))).toEqual(expect.arrayContaining(real));
});
