import { describe, expect, test } from 'vitest';
import { sum } from '../../platform/numbers.ts';
import { charted, check, momentAt } from '../../testing/charted-run.ts';
import { analyzer, backend, load, sketch } from '../../testing/run-sketch.ts';
import { timeAxisOf } from '../model/charting.ts';
import { runScenario } from './run-scenario.ts';

const TROUBLED = {
  duration: '3m',
  backends: [backend('llama', 3)],
  analyzer: analyzer(['vLLM'], { enabled: true, aggressiveness: 'high' }),
  load: [
    load({ rate: 30 }),
    load({ rate: 200, from: '1m', until: '2m' }),
    load({ route: undefined, pod: 'llama-1', rate: 1 }),
  ],
  events: [
    { at: '23s', until: '2m', do: 'slow-down', pod: 'llama-0', factor: 3 },
    { at: '150s', do: 'crash', pod: 'llama-2' },
  ],
  expect: [
    check('share', { pod: 'llama-0', from: '40s', until: '45s' }),
    check('weight', { pod: 'llama-0', from: '30s', until: '50s' }),
    check('ttft', { percentile: 95, min: '0s', from: '70s', until: '75s' }),
    check('rejected', { from: '100s', until: '105s' }),
    check('capacity-reduction', { min: undefined, max: 100 }),
    { check: 'promql', query: 'vllm:num_requests_waiting{pod="llama-0"}', max: 1e9 },
    { check: 'promql', query: '100 * vllm:kv_cache_usage_perc{pod="llama-1"}', max: 100 },
    check('share', { pod: 'llama-1', from: '7s', until: '93s' }),
  ],
};

describe("a run's series", async () => {
  const scenario = sketch(TROUBLED);
  const { result, series, decisions } = await runScenario(scenario, { keepsSeries: true });
  const [route] = series.routes;
  const [{ members, requests }] = route.rules;

  test.each(['analyzer', 'least-outstanding'])('changes no result under %s', async (policy) => {
    const plain = await runScenario(scenario, { policy });
    const { series, ...rest } = await runScenario(scenario, { policy, keepsSeries: true });
    expect(plain).toEqual(rest);
    expect(Math.max(...series.pods[0].queue)).toBeGreaterThan(0);
  });

  test('counts what the summary counts', () => {
    const { arrived, rejected, failed, unfinished } = series.requests;
    const { summary } = result;
    expect([arrived, rejected, failed, unfinished].map(sum)).toEqual([
      summary.requests,
      summary.rejected,
      summary.failed,
      summary.unfinished,
    ]);
    expect(Math.min(summary.rejected, summary.failed)).toBeGreaterThan(0);
    expect(sum(requests.arrived)).toBeLessThan(summary.requests);
  });

  test('sees what the checks see', () => {
    expect(series).toMatchObject({ bucketSeconds: 5, buckets: 36 });
    const seen = [
      members[0].share[8],
      Math.min(...members[0].weight.min.slice(6, 10)),
      requests.ttftMs.p95[14],
      (100 * requests.rejected[20]) / requests.arrived[20],
      Math.max(...route.capacityReduction.max),
      Math.max(...series.pods[0].queue),
      Math.max(...series.pods[1].kvPercent),
    ];
    seen.forEach((value, index) => {
      expect(value).toBeGreaterThan(0);
      expect(value / result.expectations[index].observed).toBeCloseTo(1, 2);
    });
  });

  test("holds the timeline's annotations, with the reasons for them", () => {
    for (const { atSeconds, annotation, capacityReduction } of result.timeline.slice(0, -1)) {
      expect(momentAt(route, atSeconds)).toMatchObject({ annotation, capacityReduction });
    }
    const { decision, annotation } = momentAt(route, 45);
    const { weights } = decisions.find(({ atMs }) => atMs === 40_000);
    expect(decision.reasons).toMatchObject(weights.map(({ pod, weight, reason }) => ({ pod, weight, reason })));
    expect(Object.values(JSON.parse(annotation).llama)).toEqual(weights.map(({ weight }) => weight));
  });

  test('names the events', () => {
    expect(series.events).toEqual([
      { atSeconds: 23, untilSeconds: 120, action: 'slow-down', description: 'slow-down llama-0, factor 3' },
      { atSeconds: 150, action: 'crash', description: 'crash llama-2' },
    ]);
  });
});

test('a step far shorter than a bucket shows in its extremes', async () => {
  const { series } = await charted({
    analyzer: 'none',
    backends: [backend('a', 1), backend('b', 1)],
    routes: [{ name: 'chat', backendRefs: [{ name: 'a' }, { name: 'b' }] }],
    duration: '1h',
    load: [],
    events: [{ at: '602s', until: '603s', do: 'set-weight', route: 'chat', backend: 'b', weight: 0 }],
  });
  const { weight, share } = series.routes[0].rules[0].members[0];
  expect([weight.min[60], weight.mean[60], weight.max[60], weight.max[61], share[60]]).toEqual([50, 55, 100, 50, null]);
});

test.each(['vllm-v0', 'vllm-0.11', 'vllm-0.14', 'nim-1', 'nim-2'])(
  'queue and KV use are read from %s, with gaps where Prometheus has none',
  async (server) => {
    const { series } = await charted({
      duration: '150s',
      analyzer: 'none',
      backends: [backend('llama', 1, { server })],
      load: [load({ concurrency: 1500 })],
      events: [{ at: '61s', until: '80s', do: 'prometheus-down' }],
    });
    const [{ queue, kvPercent }] = series.pods;
    expect(queue[10]).toBeGreaterThan(100);
    expect(queue[10]).toBeLessThan(1500);
    expect(kvPercent[10]).toBeGreaterThan(10);
    expect(kvPercent[10]).toBeLessThanOrEqual(100);
    expect([queue[13], kvPercent[13]]).toEqual([null, null]);
  },
);

test("a script's stderr and failure are among the reasons", async () => {
  const script = { type: 'custom', custom: { file: 'weigh.py' } };
  // As YAML, this text is written as it stands, which is Python too.
  const files = { 'weigh.py': 'raise SystemExit("no luck")' };
  const scenario = sketch({ duration: '15s', analyzer: { schedule: '10s', script } }, files);
  const { result, series } = await runScenario(scenario, { keepsSeries: true });
  expect(momentAt(series.routes[0], result.expectations[0].atSeconds).warnings.join()).toContain('weigh.py');
  expect(momentAt(series.routes[0], 14).decision.scriptCalls[0]).toMatchObject({
    stderr: expect.stringContaining('no luck'),
    failure: expect.any(String),
  });
});

test.each([
  ['30s', 4, 1000, 30],
  ['61s', 4, 5000, 13],
  ['1d', 4, 300_000, 288],
  ['1d', 300, 600_000, 144],
])('%s, scaled to %i pods, has buckets of %i ms', (duration, pods, bucketMs, count) => {
  const scenario = sketch({ duration, events: [{ at: '1s', do: 'scale', backend: 'llama', pods }] });
  const axis = timeAxisOf(scenario);
  expect([axis.bucketMs, axis.buckets.length, axis.buckets.at(-1).untilMs]).toEqual([
    bucketMs,
    count,
    scenario.durationMs,
  ]);
});
