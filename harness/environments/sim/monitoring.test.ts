import { describe, expect, it } from 'vitest';
import { VirtualTime } from '../../../platform/virtual-time.ts';
import { analyzer, backend, failuresOf, load, runSketch, sketch } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { Monitoring } from './monitoring.ts';
import { simEnvironment } from './simulate.ts';

/** The answer to each query, with only llama-0 under load unless `changes` says otherwise. */
async function answers(fields, queries, changes = {}) {
  const { expectations } = await runSketch({
    backends: [backend('llama', 4, fields)],
    analyzer: 'none',
    load: [load({ route: undefined, pod: 'llama-0', concurrency: 16 })],
    expect: queries.map((query) => ({ check: 'promql', query, from: '110s', min: 0 })),
    ...changes,
  });
  return expectations.map(({ observed }) => observed);
}

const ofPods = (name) => [0, 1, 2].map((index) => `DCGM_FI_${name}{exported_pod="llama-${index}"}`);
const GPUS = 'count(count by (UUID) (DCGM_FI_DEV_SM_CLOCK))';

describe('a shared GPU', () => {
  it('has one UUID, and shows the work of any of its pods under each name', async () => {
    const queries = [GPUS, 'count(DCGM_FI_DEV_GPU_UTIL)', ...ofPods('DEV_GPU_UTIL')];
    expect(await answers({ podsPerGpu: 2 }, queries)).toEqual([2, 4, 100, 100, 0]);
  });

  it('is as active for two busy pods as for one, which has all its time', async () => {
    const both = [0, 1].map((index) => load({ route: undefined, pod: `llama-${index}`, concurrency: 16 }));
    const [one] = await answers({ podsPerGpu: 2 }, ofPods('PROF_DRAM_ACTIVE'));
    const [two] = await answers({ podsPerGpu: 2 }, ofPods('PROF_DRAM_ACTIVE'), { load: both });
    expect(two / one).toBeCloseTo(1, 1);
    expect(two).toBeLessThan(1);
  });
});

describe('MIG', () => {
  it('shows each instance on its own, with no GPU_UTIL', async () => {
    const queries = [GPUS, 'absent(DCGM_FI_DEV_GPU_UTIL)', ...ofPods('PROF_GR_ENGINE_ACTIVE')];
    expect(await answers({ mig: '3g.40gb' }, queries)).toEqual([2, 1, expect.closeTo(1, 1), 0, 0]);
  });

  it.each([
    ['1g.20gb', 4],
    ['2g.20gb', 3],
    ['3g.40gb', 2],
    ['4g.40gb', 1],
  ])('fits %s into a GPU %d times', (mig, pods) => {
    expect(sketch({ backends: [backend('llama', 1, { mig, precision: 'fp8' })] }).backends[0].podsPerGpu).toBe(pods);
  });
});

describe('a backend', () => {
  it('is slower in a MIG instance, even beside idle ones', async () => {
    const queries = ['rate(vllm:generation_tokens_total{pod="llama-0"}[1m])'];
    const [[part], [whole]] = [await answers({ mig: '3g.40gb' }, queries), await answers({}, queries)];
    expect(part / whole).toBeGreaterThan(0.4);
    expect(part / whole).toBeLessThan(0.7);
  });

  it('serves all but the metrics that it omits', async () => {
    const omitMetrics = ['vllm:inter_token_latency_seconds', 'DCGM_FI_DEV_GPU_UTIL_RATIO'];
    const names = ['vllm:inter_token_latency_seconds_sum', 'DCGM_FI_DEV_GPU_UTIL', 'vllm:num_requests_running'];
    const queries = names.map((name) => `count(${name}) or vector(0)`);
    expect(await answers({ omitMetrics }, queries)).toEqual([0, 0, 4]);
    expect(await answers({}, queries)).toEqual([4, 4, 4]);
  });

  it.each([
    [{ mig: '3g.41gb' }, 'mig: unknown h100 profile "3g.41gb"; did you mean "3g.40gb"?'],
    [{ mig: '3g.40gb', gpu: 'l40s' }, 'mig: l40s has no MIG'],
    [{ mig: '3g.40gb', podsPerGpu: 2 }, 'podsPerGpu: cannot go with mig'],
    [{ podsPerGpu: 2, gpusPerPod: 2 }, 'gpusPerPod: must be 1 with podsPerGpu'],
    [{ mig: '1g.10gb' }, /does not fit its GPUs.* 0\.125 of 1 .*; use (precision: fp8 or )?a larger mig profile$/],
    [{ podsPerGpu: 7 }, /0\.143 of 1 .*; use precision: fp8 or a smaller podsPerGpu$/],
    [
      { omitMetrics: ['num_requests_waiting'] },
      /omitMetrics\[0\]: unknown .* did you mean "vllm:num_requests_waiting"/,
    ],
  ])('refuses %j', (fields, message) => {
    expect(() => sketch({ backends: [backend('llama', 1, fields)] })).toThrow(message);
  });
});

it('keeps an hour of samples for a custom script, and otherwise does not', () => {
  const askAfterTwoHours = (scenario) => {
    const { prometheus } = new Monitoring(scenario, new VirtualTime().clock('scrapes'));
    const target = prometheus.addTarget({});
    for (let minute = 1; minute <= 120; minute++) target.record(minute * 60_000, undefined);
    return prometheus.instant('count_over_time(up[1h])', 120 * 60_000);
  };
  const script = { type: 'custom', custom: { file: 'script.py' } };
  const withScript = sketch({ analyzer: { schedule: '10s', script } }, { 'script.py': 'pass' });
  expect(askAfterTwoHours(withScript)).toMatchObject([{ value: 60 }]);
  expect(() => askAfterTwoHours(sketch())).toThrow('retention');
});

describe('series that nothing reads', () => {
  it.each([
    ['sum(vllm:e2e_request_latency_seconds_bucket{le="5.0"})'],
    ['sum(vllm:request_queue_time_seconds_count) + sum(DCGM_FI_DEV_POWER_USAGE)'],
    ['sum({__name__=~"vllm:request_prompt_tokens_sum|vllm:iteration_tokens_total_count"})'],
    ['count({__name__=~"vllm:.+"})'],
    ['count({__name__!="up", job="llama"})'],
  ])('are left out with no effect on %s, the analyzer or the charts', async (query) => {
    const scenario = sketch({
      analyzer: analyzer(['vLLM', 'DCGM']),
      events: [{ at: '30s', do: 'slow-down', pod: 'llama-0', factor: 2 }],
      expect: [{ check: 'promql', query, from: '110s', min: 1 }],
    });
    const runWith = (options) => runScenario(scenario, { keepsSeries: true }, simEnvironment(options));
    const [brief, whole] = [await runWith({}), await runWith({ keepMetrics: () => {} })];
    expect(failuresOf(brief.result)).toEqual([]);
    expect(brief.result).toEqual(whole.result);
    expect(brief.series).toEqual(whole.series);
  });
});
