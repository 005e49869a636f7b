import { describe, expect, it } from 'vitest';
import { analyzer, backend, failuresOf, load, runSketch } from '../../../testing/run-sketch.ts';
import { CHECKS } from './checks.ts';

const pinned = {
  at: '30s',
  do: 'set-annotation',
  route: 'chat',
  value: '{"llama":{"10.244.0.2":70,"10.244.0.3":10,"10.244.0.4":10,"10.244.0.5":10}}',
};
const pod = { route: 'chat', pod: 'llama-0' };

// Each row: a check that holds, one of the same kind that does not, and what the failure says.
const CASES = [
  [
    { check: 'weight', ...pod, until: '30s', max: 25 },
    { max: 20 },
    /^weight of llama-0 on chat until 30s: expected at most 20%, saw 25% at 0s$/,
  ],
  [{ check: 'weight', ...pod, max: '70%' }, { max: 50 }, /saw 70% at 30.5s$/],
  [
    { check: 'weight', ...pod, min: 70, eventually: true },
    { min: 71 },
    /at least 71% at some moment, saw 70% at 30.5s$/,
  ],
  [
    { check: 'annotation-weight', route: 'chat', backend: 'llama', from: '31s', min: 100 },
    { min: 101 },
    /saw 100 at 31s$/,
  ],
  [
    { check: 'annotation-weight', ...pod, from: '31s', min: 1 },
    { from: '0s', until: '30s' },
    /no data: the route had no annotation/,
  ],
  [
    { check: 'share', ...pod, from: '1m', min: 69, max: 71 },
    { max: 69.5 },
    /expected 69% to 69.5%, saw (69\.9\d*|70(\.\d+)?)%$/,
  ],
  [{ check: 'capacity-reduction', route: 'chat', max: 0 }, { min: 10, max: 90 }, /saw 0% at 0s$/],
  [
    { check: 'capacity-reduction', route: 'chat', steps: [] },
    { steps: [10] },
    /expected the steps 10, saw no step by 2m$/,
  ],
  [
    { check: 'ttft', percentile: 99, max: '1s' },
    { max: '1ms' },
    /^p99 time to first token: expected at most 1ms, saw [\d.]+ms$/,
  ],
  [{ check: 'itl', percentile: 50, min: '5ms' }, { min: '1s' }, /expected at least 1s, saw [\d.]+ms$/],
  [{ check: 'latency', route: 'chat', percentile: 95, max: '10s' }, { max: '1s' }, /saw [\d.]+s$/],
  [{ check: 'latency', percentile: 95, max: '10s' }, { from: '110s' }, /no data: no request arrived/],
  [{ check: 'throughput', until: '100s', min: 4800, max: 5400 }, { max: 4800 }, /saw \d{4}(\.\d+)? tokens\/s$/],
  [{ check: 'goodput', min: 99 }, { min: 0, max: 50 }, /saw 100% within ttft 2s and itl 100ms$/],
  [
    { check: 'itl', percentile: 50, from: '1m', versus: 'round-robin', min: 1.05 },
    { min: null, max: 1 },
    /÷ round-robin from 1m: expected at most 1×, saw 1\.\d+× \([\d.]+ms against [\d.]+ms\)$/,
  ],
  [
    { check: 'throughput', pod: 'llama-1', from: '1m', until: '100s', min: 400, max: 620 },
    { pod: 'llama-0' },
    /of llama-0 .* saw 3\d{3}/,
  ],
  [{ check: 'weight-movement', route: 'chat', from: '1m', max: 0 }, { from: '20s' }, /at most 0, saw 4.5$/],
  [
    { check: 'relative-weight', route: 'chat', backend: 'llama', from: '1m', min: 0.4, max: 2.8 },
    { max: 2 },
    /^relative weight of each pod of llama on chat from 1m: expected 0.4 to 2, saw 2.8 for llama-0$/,
  ],
  [{ check: 'relative-weight', route: 'chat', until: '61s', min: 0.7 }, { min: 0.71 }, /saw 0.7 for llama-1$/],
  [
    { check: 'valid-weights', route: 'chat', from: '31s' },
    { from: '0s', until: '30s' },
    /no data: the route had no annotation/,
  ],
  [
    { check: 'stale-addresses', route: 'chat', from: '31s', max: 0 },
    { min: 1, max: 1 },
    /^stale addresses on chat from 31s: .* saw 0 at 31s$/,
  ],
  [
    { check: 'missing-members', route: 'chat', from: '31s', max: 0 },
    { min: 1, max: 1 },
    /^missing members on chat from 31s: .* saw 0 at 31s$/,
  ],
  [{ check: 'requests', until: '100s', min: 1800, max: 2200 }, { until: '1ms' }, /saw 0$/],
  [
    { check: 'ready-pods', backend: 'llama', min: 4 },
    { min: 5 },
    /^ready pods of llama: expected at least 5, saw 4 at 0s$/,
  ],
  [{ check: 'cache-hits', max: 0 }, { min: 10, max: 20 }, /^cache hits: .* saw 0%$/],
  [{ check: 'rejected', max: 0 }, { min: 1, max: 2 }, /saw 0% \(0 of \d+\)$/],
  [{ check: 'failed', max: 0 }, { min: 1, max: 2 }, /saw 0% \(0 of \d+\)$/],
  [{ check: 'unfinished', max: 0 }, { min: 1, max: 2 }, /saw 0% \(0 of \d+\)$/],
  [{ check: 'promql', query: 'sum(up{job="llama"})', from: '20s', min: 4 }, { min: 5 }, /saw 4 at 20s$/],
  [
    { check: 'promql', query: 'up', min: 1 },
    { query: 'no_such_metric' },
    /no data: nothing serves the metric no_such_metric/,
  ],
  [{ check: 'promql', query: 'up', min: 1 }, { query: 'up + on() up' }, /the query failed at 10s/],
  [
    { check: 'notice', code: 'bad-weight', max: 0 },
    { max: null },
    /^notices of bad-weight: expected at least 1, saw 0$/,
  ],
];

describe('checks', () => {
  const run = (expectation) =>
    runSketch({
      analyzer: expectation.check === 'capacity-reduction' ? analyzer(['vLLM'], { enabled: true }) : 'none',
      backends: [backend('llama', 4, { prefixCaching: expectation.check === 'cache-hits' })],
      load: [load({ rate: 20, until: '100s' })],
      events: [pinned],
      expect: [expectation],
    });

  it.each(CASES)('%j holds, and fails with %j', async (holds, change, failure) => {
    expect(failuresOf(await run(holds))).toEqual([]);
    const result = await run({ ...holds, ...change });
    expect(result.status).toBe('failed');
    expect(failuresOf(result)).toEqual([expect.stringMatching(failure)]);
    expect(result.replay).toMatch(/^weighbridge run .*sketch.yaml --seed 1$/);
  });

  it('has a failing case for every kind', () => {
    // The ladder needs an analyzer to fail, and has a test of its own.
    expect(new Set([...CASES.map(([{ check }]) => check), 'ladder'])).toEqual(new Set(Object.keys(CHECKS)));
  });

  it('judges the rule and the backend that a check names', async () => {
    const refs = (weight) => ({
      backendRefs: [
        { name: 'a', weight },
        { name: 'b', weight: 100 - weight },
      ],
    });
    const subjects = [
      { check: 'weight', backend: 'a' },
      { check: 'weight', backend: 'a', rule: 1 },
      { check: 'relative-weight', backend: 'a' },
      { check: 'relative-weight' },
      { check: 'throughput', backend: 'b', versus: { backend: 'a' } },
    ];
    const { expectations } = await runSketch({
      backends: [backend('a', 1), backend('b', 1)],
      routes: [{ name: 'chat', rules: [refs(25), refs(60)] }],
      analyzer: 'none',
      expect: subjects.map((subject) => ({ ...subject, route: 'chat', max: 100 })),
    });
    expect(expectations.map(({ observed }) => observed)).toEqual([25, 60, 1, 1.5, expect.closeTo(3, 0)]);
  });

  it('counts each notice in the window in which it was given', async () => {
    const events = Array.from({ length: 15 }, (_, index) => ({ ...pinned, at: `${index * 5}s`, value: `{${index}` }));
    const windows = [{}, { until: '10500ms' }, { from: '10500ms', until: '1m' }, { from: '90s' }];
    const checks = windows.map((window) => ({ check: 'notice', code: 'bad-annotation', ...window }));
    const { expectations } = await runSketch({ analyzer: 'none', load: [], events, expect: checks });
    expect(expectations.map(({ observed }) => observed)).toEqual([15, 2, 10, 0]);
    expect(expectations.map(({ passed }) => passed)).toEqual([true, true, true, false]);
  });

  it('annotation-weight sees a number that outlives its pod, and nothing in an unreadable annotation', async () => {
    const events = [
      pinned,
      { at: '40s', do: 'crash', pod: 'llama-0', until: '2m' },
      { ...pinned, at: '1m', value: '{' },
    ];
    const checks = [
      { check: 'annotation-weight', ...pod, from: '45s', until: '1m', max: 0 },
      { check: 'weight', ...pod, from: '45s', until: '1m', max: 0 },
      { check: 'annotation-weight', ...pod, from: '70s', max: 100 },
    ];
    const { expectations, timeline } = await runSketch({ analyzer: 'none', load: [], events, expect: checks });
    expect(expectations.map(({ observed }) => observed)).toEqual([70, 0, null]);
    expect(Object.keys(timeline[4].weights)).toEqual(['llama-1', 'llama-2', 'llama-3']);
  });

  it('ready-pods follows crashes, replacements and scaling', async () => {
    const events = [
      { at: '10s', do: 'crash', pod: 'llama-0', until: '20s' },
      { at: '30s', do: 'replace', pod: 'llama-1' },
      { at: '40s', do: 'replace', backend: 'llama', until: '50s' },
      { at: '1m', do: 'scale', backend: 'llama', pods: 6 },
    ];
    const windows = [
      { until: '10s' },
      { until: '20s' },
      { from: '20s', until: '40s' },
      { until: '1m' },
      { from: '1m' },
    ];
    const checks = windows.map((window) => ({ check: 'ready-pods', backend: 'llama', min: 0, ...window }));
    const { expectations } = await runSketch({ analyzer: 'none', load: [], events, expect: checks });
    expect(expectations.map(({ saw }) => saw)).toEqual(['4 at 0s', '3 at 10s', '4 at 20s', '0 at 40s', '6 at 1m']);
  });

  it('itl counts a request that stalls after its first token', async () => {
    const { expectations } = await runSketch({
      load: [load({ concurrency: 1, requests: 1, promptTokens: 1, client: { timeout: '10s' } })],
      events: [{ at: '0s', do: 'slow-down', factor: 500 }],
      expect: [{ check: 'itl', percentile: 50, max: '100ms' }],
    });
    expect(expectations[0].observed).toBeGreaterThan(1000);
  });

  it.each([
    [{ do: 'scale', backend: 'llama', pods: 0 }, 'it has no ready pod'],
    [{ ...pinned, value: pinned.value.replace(/:\d+/g, ':0') }, 'all its weights are 0'],
  ])('says why every request fails after %j', async (event, cause) => {
    const checks = [{ check: 'notice', code: 'no-member', until: '30s', max: 0 }];
    const result = await runSketch({ analyzer: 'none', events: [{ at: '30s', ...event }], expect: checks });
    expect(failuresOf(result)).toEqual([]);
    expect(result.notices.at(-1).message).toBe(`chat: rule 0 fails every request, since ${cause}`);
  });

  it.each([
    ['{"llama":{"10.244.0.2":-2,"10.244.0.3":6}}', /saw at 30.5s that .*-2/],
    ['{"llama":{"10.244.0.2":0,"10.244.0.3":0}}', /saw at 30.5s that .*(0|zero)/],
    ['{"llama"', /saw at 30.5s that .*JSON/],
  ])('finds no valid weights in %s', async (value, failure) => {
    const checks = [{ check: 'valid-weights', route: 'chat' }];
    const result = await runSketch({ analyzer: 'none', load: [], events: [{ ...pinned, value }], expect: checks });
    expect(failuresOf(result)).toEqual([expect.stringMatching(failure)]);
  });

  it('refuses a notice that nothing gives', async () => {
    const run = runSketch({ expect: [{ check: 'notice', code: 'MetricMissing', max: 0 }] });
    await expect(run).rejects.toThrow('did you mean "MetricsMissing"?');
  });

  it("gives the analyzer's reason at the moment of a failure", async () => {
    const events = [{ at: '0s', do: 'lose-metrics', pod: 'llama-0' }];
    const result = await runSketch({ events, expect: [{ check: 'weight', ...pod, from: '75s', max: 20 }] });
    expect(result.expectations[0].explanation).toMatch(/^analyzer at 1m10s: llama-0 has had no vLLM metrics for 1m10s/);
  });
});
