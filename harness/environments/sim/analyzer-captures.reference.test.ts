import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GPU_QUERY, readGpus } from '../../../analyzer/metrics/gpu-metrics.ts';
import { readServers, serverQuery } from '../../../analyzer/metrics/server-metrics.ts';
import { Prometheus } from '../../../mocks/prometheus/prometheus.ts';
import { memberAt } from '../../../platform/testing/objects.ts';
import { sharedPath } from '../../../testing/shared.ts';

const readCapture = (name) => readFileSync(sharedPath(`data/metrics/${name}`), 'utf8');

function parsePage(name) {
  return [...readCapture(name).matchAll(/^([\w:]+)(?:\{(.*)\})? (\S+)$/gm)].map(([, metric, labels = '', value]) => ({
    name: metric,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((match) => match.slice(1))),
    value: Number(value),
  }));
}

/** Scrapes the series at 5s, and runs the analyzer's own query at 9s. */
function answer(promql, series, targetLabels, honorLabels = false) {
  const prometheus = new Prometheus({ retentionMs: 60_000 });
  const families = series.map((one) => ({ name: one.name, type: 'gauge', help: '', series: [one] }));
  prometheus
    .addTarget(targetLabels, { honorLabels })
    .record(5000, { families, values: Float64Array.from(series, ({ value }) => value) });
  return prometheus.instant(promql, 9000);
}

const readServer = (source, series) =>
  readServers(source, answer(serverQuery(source), series, { instance: '10.0.0.1:8000' }))(memberAt('10.0.0.1'));

test.each(['vLLM', 'NIM'])('a real idle vLLM page is read as %s', (source) => {
  expect(readServer(source, parsePage('vllm-0.11.prom'))).toMatchObject({
    atMs: 5000,
    running: 0,
    waiting: 0,
    tokens: 0,
    failures: 0,
  });
});

test.each([
  ['vLLM', 'vllm_v0_2024-06_opt-125m.prom'],
  ['vLLM', 'vllm_v1_2025-11_both-itl-names.prom'],
  ['vLLM', 'vllm_v1_2026-03_under-load.prom'],
  ['NIM', 'nim_1x_llama-3.1-8b.prom'],
])('every %s signal is among the names of %s, once', (source, capture) => {
  const series = Object.entries(JSON.parse(readCapture('families.json'))[capture]).flatMap(([name, { type }]) =>
    (type === 'histogram' ? ['_sum', '_count'] : ['']).map((suffix) => ({ name: name + suffix, labels: {}, value: 7 })),
  );
  expect(readServer(source, series)).toMatchObject({
    running: 7,
    waiting: 7,
    tokens: 7,
    gaps: 7,
    gapSeconds: 7,
    firstTokens: 7,
    firstTokenSeconds: 7,
  });
});

test.each([true, false])('a real DCGM page is joined to its pod, with honorLabels %s', (honorLabels) => {
  const samples = answer(
    GPU_QUERY,
    parsePage('dcgm-h100-excerpt.prom'),
    { namespace: 'gpu', pod: 'exporter' },
    honorLabels,
  );
  const member = { ...memberAt('10.0.0.1', 'vllm-agg-0-vllmdecodeworker-s65j5'), namespace: 'dynamo-workload' };
  expect(readGpus(samples, 9000)(member)).toEqual({
    atMs: 5000,
    model: 'NVIDIA H100 80GB HBM3',
    busy: 0,
    celsius: 30,
    xid: '',
    podsOnGpu: 1,
    peerClockMhz: 0,
  });
});
