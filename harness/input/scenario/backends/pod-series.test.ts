import { expect, test } from 'vitest';
import { backend, failuresOf, runSketch, sketch } from '../../../../testing/run-sketch.ts';

const depth = { name: 'depth', value: 1 };
const jobs = { name: 'jobs_total', type: 'counter', value: 2 };
const withSeries = (series, more = {}) => ({
  analyzer: 'none',
  backends: [backend('llama', 2, { series }), backend('spare', 1)],
  ...more,
});
const reads = (query, value, from = '50s', until = '1m') => ({
  check: 'promql',
  query,
  from,
  until,
  min: value - 1e-9,
  max: value + 1e-9,
});
const set = (fields) => ({ at: '20s', do: 'set-series', name: 'depth', value: 5, ...fields });
const failures = async (series, events, checks) =>
  failuresOf(await runSketch(withSeries(series, { events, expect: checks })));

test("a pod's own entry replaces the backend's, also on a pod that comes later", async () => {
  const series = [{ ...depth, pod: 'llama-2', value: 7 }, depth, { ...jobs, pod: 'llama-0' }];
  const events = [{ at: '10s', do: 'scale', backend: 'llama', pods: 3 }];
  const checks = [reads('depth{pod="llama-2"}', 7), reads('sum(depth)', 9), reads('sum(rate(jobs_total[20s]))', 2)];
  expect(await failures(series, events, checks)).toEqual([]);
});

test('a counter changes its pace without a jump, and a crash resets it', async () => {
  const events = [
    set({ name: 'jobs_total', value: 10, pod: 'llama-0' }),
    { at: '30s', until: '40s', do: 'crash', pod: 'llama-1' },
  ];
  const less = (pod, rate) => `sum(jobs_total{pod="${pod}"} - ${rate} * timestamp(jobs_total))`;
  expect(await failures([jobs], events, [reads(less('llama-0', 10), -160), reads(less('llama-1', 2), -80)])).toEqual(
    [],
  );
});

test('changes to different series add up, and labels narrow one', async () => {
  const series = [{ ...depth, labels: { tier: 'a' } }, jobs, { ...depth, labels: { tier: 'b' } }];
  const events = [set({ labels: { tier: 'a' } }), set({ name: 'jobs_total', value: 0 })];
  const checks = [reads('depth{tier="a"}', 5), reads('depth{tier="b"}', 1), reads('jobs_total', 40)];
  expect(await failures(series, events, checks)).toEqual([]);
});

test('a frozen gauge shows a change only after the thaw', async () => {
  const events = [{ at: '10s', until: '1m', do: 'freeze-metrics' }, set({})];
  expect(await failures([depth], events, [reads('depth', 1), reads('depth', 5, '90s', '2m')])).toEqual([]);
});

test.each([
  [[{ ...depth, name: 'queue-depth' }], /:\d+:\d+.*series\[0\].name: expected a metric name/],
  [[{ ...depth, name: 'vllm:num_requests_waiting' }], /name: .* already a metric of vllm-0.14/],
  [[{ ...depth, name: 'vllm:inter_token_latency_seconds_sum' }], /already a metric of vllm-0.14/],
  [[{ ...depth, name: 'DCGM_FI_DEV_GPU_UTIL' }], /already a metric of DCGM/],
  [[{ ...depth, name: 'up' }], /already a metric of Prometheus/],
  [[{ ...depth, labels: { pod: 'x' } }], /labels.pod: Prometheus sets/],
  [[{ ...depth, labels: { __name__: 'x' } }], /labels.__name__: expected a label name/],
  [[{ ...jobs, value: -1 }], /value: must be at least 0/],
  [[depth, depth], /series\[1\].name: depth is listed twice/],
  [[depth, { ...depth, type: 'counter', pod: 'llama-0' }], /series\[1\].type: depth is a gauge above/],
  [[{ ...depth, pod: 'llama-2' }], /pod: unknown pod "llama-2"/],
  [[{ ...depth, pod: 'spare-0' }], /pod: is a pod of spare, not of llama/],
])('the series %j are refused', (series, message) => {
  expect(() => sketch(withSeries(series))).toThrow(message);
});

test.each([
  [{ name: 'dept' }, /events\[0\].name: .*did you mean "depth"/],
  [{ backend: 'spare' }, /name: spare has no series/],
  [{ name: 'jobs_total', pod: 'llama-1' }, /name: on llama-1, unknown series "jobs_total"/],
  [{ labels: { tier: 'a' } }, /labels: .*no series of depth has these labels/],
  [{ name: 'jobs_total', value: -1 }, /value: must be at least 0/],
])('set-series with %j is refused', (fields, message) => {
  expect(() => sketch(withSeries([depth, { ...jobs, pod: 'llama-0' }], { events: [set(fields)] }))).toThrow(message);
});
