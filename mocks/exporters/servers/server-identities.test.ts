import { describe, expect, test } from 'vitest';
import { sum } from '../../../platform/numbers.ts';
import { loadedPod as podWithIntake } from '../testing/loaded-pod.ts';
import { SERVER_FLAVOURS } from './flavours.ts';

/** The gauges leave out a request that is still on its way to the scheduler, so here none ever is. */
const loadedPod = (server, options = {}) =>
  podWithIntake(server, { ...options, limits: { ...options.limits, intake: undefined } });

const SGLANG_NAMES = {
  num_running_reqs: 'num_requests_running',
  num_queue_reqs: 'num_requests_waiting',
  token_usage: 'kv_cache_usage_perc',
  num_requests_total: 'request_success_total',
};
const sharedName = (name) => SGLANG_NAMES[name] ?? name;

const PODS = {
  'at ease': { rate: 10 },
  'with two engines': { rate: 20, engines: 2 },
  'short of KV cache': { rate: 6, limits: { kvCacheTokens: 6000 } },
};

/** A page's samples, under the names that all flavours share. */
function read(pod, nowMs) {
  const { families, values } = pod.scrape(nowMs);
  let index = 0;
  const samples = families.flatMap(({ type, series }) =>
    series.map(({ name, labels }) => ({
      type,
      name: sharedName(name.replace(/^(vllm|sglang):/, '')),
      labels,
      value: values[index++],
    })),
  );
  const named = (wanted) => samples.filter(({ name }) => name === wanted);
  const total = (...names) => sum((names.map(named).find((found) => found.length > 0) ?? []).map(({ value }) => value));
  const gaps = (part) => total(`inter_token_latency_seconds_${part}`, `time_per_output_token_seconds_${part}`);
  const cacheUse = () => total('kv_cache_usage_perc', 'gpu_cache_usage_perc');
  const held = () => total('num_requests_running') + total('num_requests_waiting');
  return { samples, named, total, gaps, cacheUse, held };
}

const keyOf = ({ name, labels }) => name + JSON.stringify(labels);
const isCumulative = ({ type }) => type !== 'gauge';

function brokenHistograms({ samples }) {
  return samples.flatMap((sample, index) => {
    if (sample.labels.le === undefined) return [];
    const { value } = samples[index + 1];
    const isSound = sample.labels.le === '+Inf' ? value === sample.value : value >= sample.value;
    return isSound ? [] : [keyOf(sample)];
  });
}

/** The sums that lie outside what their buckets allow. */
function impossibleSums({ samples }) {
  let [least, most, floor, below] = [0, 0, 0, 0];
  return samples.flatMap(({ type, name, labels, value }) => {
    if (labels.le !== undefined) {
      const ceiling = Number(labels.le.replace('Inf', 'Infinity'));
      if (value > below) [least, most] = [least + (value - below) * floor, most + (value - below) * ceiling];
      [floor, below] = [ceiling, value];
    }
    if (type !== 'histogram' || !name.endsWith('_sum')) return [];
    const isPossible = value >= least && value <= most;
    [least, most, floor, below] = [0, 0, 0, 0];
    return isPossible ? [] : [name];
  });
}

function fallen(before, after) {
  const values = new Map(after.samples.map((sample) => [keyOf(sample), sample.value]));
  return before.samples.filter((sample) => isCumulative(sample) && !(values.get(keyOf(sample)) >= sample.value));
}

// A Dynamo frontend has no engine, and a test of its own.
describe.each(Object.keys(SERVER_FLAVOURS).filter((server) => server !== 'dynamo'))('%s', (server) => {
  // SGLang counts tokens as each request ends, and has no histograms of them.
  const countsAtEnd = server === 'sglang';
  const outputTokens = countsAtEnd ? 'generation_tokens_total' : 'request_generation_tokens_sum';
  const uncounted = ({ total, gaps }) =>
    gaps('count') + total('time_to_first_token_seconds_count') - total('generation_tokens_total');

  test.each(Object.entries(PODS))('%s: every scrape agrees with itself and with the clients', (_, options) => {
    const { pod, seen, run } = loadedPod(server, options);
    let before = read(pod, 0);
    for (let scrape = 0; scrape < 25; scrape++) {
      const page = read(pod, run(1237, options.rate));
      const { total } = page;
      if (!countsAtEnd) expect(uncounted(page)).toBe(0);
      expect(page.held()).toBe(seen.inFlight);
      expect(total('request_success_total')).toBe(seen.completed);
      expect(total('e2e_request_latency_seconds_count')).toBe(seen.completed);
      expect(total('e2e_request_latency_seconds_sum')).toBeCloseTo(seen.seconds, 6);
      expect(total(outputTokens)).toBe(seen.outputTokens);
      expect(page.cacheUse() > 0).toBe(total('num_requests_running') > 0);
      expect(page.cacheUse()).toBeLessThanOrEqual(options.engines ?? 1);
      expect([...brokenHistograms(page), ...impossibleSums(page), ...fallen(before, page)]).toEqual([]);
      before = page;
    }

    const { total, gaps, held, cacheUse, named } = read(pod, run(600_000, 0));
    expect(seen.completed).toBeGreaterThan(100);
    expect([held(), cacheUse()]).toEqual([0, 0]);
    expect(total('prompt_tokens_total')).toBe(seen.promptTokens);
    expect(total('request_prompt_tokens_sum')).toBe(countsAtEnd ? 0 : seen.promptTokens);
    expect(uncounted({ total, gaps })).toBe(0);
    expect(total('generation_tokens_total')).toBe(seen.outputTokens);
    expect(total('time_to_first_token_seconds_sum') + gaps('sum')).toBeCloseTo(seen.seconds, 5);
    if (options.limits && named('num_preemptions_total').length > 0) {
      expect(total('num_preemptions_total')).toBeGreaterThan(0);
    }
  });

  test("Little's law: the gauges' mean is the rate of requests times their mean latency", () => {
    const { pod, run } = loadedPod(server, { limits: { maxRunning: 24 } });
    // The last half has no arrivals, so that no request outlasts the window.
    const held = Array.from({ length: 400 }, (_, scrape) => read(pod, run(500, scrape < 200 ? 10 : 0)).held());
    const { total } = read(pod, run(0, 0));
    const rate = total('request_success_total') / 200;
    const meanSeconds = total('e2e_request_latency_seconds_sum') / total('e2e_request_latency_seconds_count');
    expect(Math.abs(sum(held) / held.length / (rate * meanSeconds) - 1)).toBeLessThan(0.02);
  });

  test('counters outlast a fault and a hang-up, and fall to zero on a restart', () => {
    const { pod, run } = loadedPod(server);
    const before = read(pod, run(10_000, 10));
    const job = pod.server.submit({}, { promptTokens: 100, outputTokens: 10_000 }, 10_000);
    pod.setFaults({ ...pod.faults, slowdown: 3 }, 10_000);
    pod.server.cancel(job, run(2000, 10));
    const after = read(pod, run(100, 10));
    expect(fallen(before, after)).toEqual([]);
    expect(uncounted(after) > 0).toBe(countsAtEnd);
    pod.setUp(false, 12_100);
    pod.setUp(true, 13_000);
    expect(read(pod, 13_000).samples.filter((sample) => isCumulative(sample) && sample.value !== 0)).toEqual([]);
  });
});

test.each(['vllm-0.11', 'vllm-0.14', 'nim-2'])("%s: a request's phases add up to its latency", (server) => {
  const { pod, run } = loadedPod(server, PODS['short of KV cache']);
  run(30_000, 6);
  const { total, gaps } = read(pod, run(600_000, 0));
  const [queue, prefill, decode, inference] = ['queue', 'prefill', 'decode', 'inference'].map((phase) =>
    total(`request_${phase}_time_seconds_sum`),
  );
  expect(queue).toBeGreaterThan(prefill);
  expect(queue + inference).toBeCloseTo(total('e2e_request_latency_seconds_sum'), 5);
  expect(queue + prefill).toBeCloseTo(total('time_to_first_token_seconds_sum'), 5);
  expect(prefill + decode).toBeCloseTo(inference, 5);
  expect(decode).toBeCloseTo(gaps('sum'), 5);
});

test.each([
  [{}, { gpu_memory_utilization: '0.92', cache_dtype: 'auto', enable_prefix_caching: 'True', sliding_window: 'None' }],
  [
    {
      kvCacheTokens: 3200,
      prefixCaching: false,
      window: { tokens: 128, share: 0.5 },
      memory: { fraction: 0.8, kvCachePrecision: 'fp8' },
    },
    {
      num_gpu_blocks: '200',
      enable_prefix_caching: 'False',
      sliding_window: '128',
      gpu_memory_utilization: '0.8',
      cache_dtype: 'fp8',
    },
  ],
])('vLLM advertises the settings that it runs with (%#)', (limits, labels) => {
  expect(read(loadedPod('vllm-0.14', { limits }).pod, 0).named('cache_config_info')[0].labels).toMatchObject(labels);
});
