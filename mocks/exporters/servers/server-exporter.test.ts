import fc from 'fast-check';
import { expect, test } from 'vitest';
import { completeRequest, FACTS, newStats, valuesOf } from '../testing/pages.ts';
import { ServerExporter } from './server-exporter.ts';

test('V1 serves zeros before any traffic, and V0 no latency series until each has a value', () => {
  const stats = newStats();
  const name = 'vllm:time_to_first_token_seconds_count';
  const v0 = new ServerExporter('vllm-v0', FACTS);
  expect(valuesOf(new ServerExporter('vllm-0.14', FACTS).collect(stats, 0), name)).toEqual([0]);
  expect(valuesOf(v0.collect(stats, 0), name)).toEqual([]);
  stats.engines[0].firstTokenSeconds.observe(0.1);
  expect(valuesOf(v0.collect(stats, 0), name)).toEqual([1]);
  expect(valuesOf(v0.collect(stats, 0), 'vllm:e2e_request_latency_seconds_count')).toEqual([]);
  expect(valuesOf(v0.collect(newStats(), 0), name)).toEqual([]);
});

test('coarser buckets hold what a plain count of the values gives, over all engines', () => {
  const bounds = [1, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, Infinity];
  const exporter = new ServerExporter('nim-1', { ...FACTS, engines: 2 });
  fc.assert(
    fc.property(fc.array(fc.nat(200).map((halves) => halves / 2)), (values) => {
      const stats = newStats(2);
      for (const [index, value] of values.entries()) stats.engines[index % 2].requestSeconds.observe(value);
      const page = exporter.collect(stats, 0);
      const counts = bounds.map((bound) => values.filter((value) => value <= bound).length);
      expect(valuesOf(page, 'e2e_request_latency_seconds_bucket')).toEqual(counts);
      expect(valuesOf(page, 'e2e_request_latency_seconds_count')).toEqual([values.length]);
      expect(valuesOf(page, 'e2e_request_latency_seconds_sum')).toEqual([values.reduce((a, b) => a + b, 0)]);
    }),
  );
});

test('engines have a series each where there is an engine label, and share one where there is none', () => {
  const stats = newStats(2);
  Object.assign(stats.engines[0], { running: 3, kvCacheUsage: 0.25 });
  Object.assign(stats.engines[1], { running: 5, kvCacheUsage: 0.75 });
  const pageOf = (flavour) => new ServerExporter(flavour, { ...FACTS, engines: 2 }).collect(stats, 0);
  expect(valuesOf(pageOf('nim-2'), 'vllm:num_requests_running', { engine: '1' })).toEqual([5]);
  expect(valuesOf(pageOf('nim-1'), 'num_requests_running')).toEqual([8]);
  expect(valuesOf(pageOf('nim-1'), 'gpu_cache_usage_perc')).toEqual([0.5]);
  expect(valuesOf(pageOf('nim-1'), 'num_request_max')).toEqual([512]);
});

test('0.11 serves the ITL under both names, and dates its counters from the start of the process', () => {
  const stats = newStats(1, 1_700_000_000_500);
  completeRequest(stats.engines[0]);
  const page = new ServerExporter('vllm-0.11', FACTS).collect(stats, stats.startedAtMs);
  expect(valuesOf(page, 'vllm:inter_token_latency_seconds_bucket', { le: '0.025' })).toEqual([10]);
  expect(valuesOf(page, 'vllm:time_per_output_token_seconds_bucket', { le: '0.025' })).toEqual([10]);
  expect(valuesOf(page, 'vllm:request_params_n_bucket', { le: '1.0' })).toEqual([1]);
  expect(valuesOf(page, 'vllm:prompt_tokens_created')).toEqual([1_700_000_000.5]);
});

test('errors show by HTTP status in vLLM, and as failures in NIM 1', () => {
  const stats = { ...newStats(), failedRequests: 4 };
  completeRequest(stats.engines[0]);
  const exporter = new ServerExporter('vllm-0.14', FACTS);
  const countsByStatus = () =>
    ['2xx', '4xx', '5xx'].map((status) => valuesOf(exporter.collect(stats, 0), 'http_requests_total', { status }));
  expect(countsByStatus()).toEqual([[1], [], [4]]);
  stats.refusedRequests = 2;
  expect(countsByStatus()).toEqual([[1], [2], [4]]);
  expect(valuesOf(new ServerExporter('nim-1', FACTS).collect(stats, 0), 'request_failure_total')).toEqual([6]);
});

test('a client that hangs up is not among the finished requests', () => {
  const stats = newStats();
  completeRequest(stats.engines[0]);
  stats.engines[0].abortedRequests = 5;
  const page = new ServerExporter('vllm-0.11', FACTS).collect(stats, 0);
  expect(valuesOf(page, 'vllm:request_success_total')).toEqual([0, 1, 0]);
});

test('frozen gauges keep their value while counters go on', () => {
  const stats = newStats();
  const exporter = new ServerExporter('nim-1', FACTS);
  const read = () =>
    ['num_requests_waiting', 'prompt_tokens_total'].flatMap((name) => valuesOf(exporter.collect(stats, 0), name));
  stats.engines[0].waiting = 9;
  exporter.setFrozen(true, stats);
  stats.engines[0].waiting = 0;
  completeRequest(stats.engines[0]);
  expect(read()).toEqual([9, 100]);
  exporter.setFrozen(false, stats);
  expect(read()).toEqual([0, 100]);
});

test("V0's throughput gauges average over 5 s or more, and start again with the process", () => {
  const exporter = new ServerExporter('vllm-v0', FACTS);
  const rateAt = (stats, nowMs) => valuesOf(exporter.collect(stats, nowMs), 'vllm:avg_prompt_throughput_toks_per_s')[0];
  const stats = newStats();
  completeRequest(stats.engines[0]);
  expect([rateAt(stats, 10_000), rateAt(stats, 11_000), rateAt(stats, 15_000)]).toEqual([10, 10, 0]);
  expect(rateAt(newStats(1, 16_000), 30_000)).toBe(0);
});

test('equal pods share their families and keep their own values', () => {
  const [busy, idle] = [newStats(), newStats()];
  busy.engines[0].running = 7;
  const pages = [busy, idle].map((stats) => new ServerExporter('vllm-0.14', { ...FACTS }).collect(stats, 0));
  expect(pages[0].families).toBe(pages[1].families);
  expect(pages.flatMap((page) => valuesOf(page, 'vllm:num_requests_running'))).toEqual([7, 0]);
  const other = new ServerExporter('vllm-0.14', { ...FACTS, modelName: 'other' }).collect(idle, 0);
  expect(other.families[0].series[0].labels.model_name).toBe('other');
});
