import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { POLICIES } from '../../../mocks/ingress/settings.ts';
import { analyzer, backend, load, runSketch, sketch } from '../../../testing/run-sketch.ts';
import { startArrivals } from './arrivals.ts';
import { randomStream, tokenSampler } from './random.ts';

const oneSlowPod = {
  backends: [backend('llama', 1)],
  analyzer: 'none',
  events: [{ at: '0s', do: 'slow-down', factor: 100 }],
};

describe('traffic', () => {
  it('accounts for every request, whatever goes wrong', async () => {
    const seconds = fc.integer({ min: 0, max: 50 });
    const verbs = [
      { do: 'crash' },
      { do: 'replace' },
      { do: 'fail-requests' },
      { do: 'slow-down', factor: 50 },
      { do: 'scale', pods: 0 },
    ];
    const event = fc
      .tuple(fc.constantFrom(...verbs), seconds)
      .map(([verb, at]) => ({ ...verb, backend: 'llama', at: `${at}s`, until: `${at + 9}s` }));
    const client = fc.record(
      {
        timeout: fc.constantFrom('50ms', '3s'),
        retries: fc.nat(3),
        backoff: fc.constantFrom('0s', '20s'),
        requestsPerConnection: fc.integer({ min: 1, max: 9 }),
      },
      { requiredKeys: [] },
    );
    const cases = fc.record({
      events: fc.array(event, { maxLength: 4 }),
      client,
      rate: fc.integer({ min: 1, max: 150 }),
      kind: fc.constantFrom('HTTPRoute', 'L4Route'),
      policy: fc.constantFrom(...POLICIES),
    });
    await fc.assert(
      fc.asyncProperty(cases, async ({ events, client, rate, kind, policy }) => {
        const changes = {
          duration: '1m',
          backends: [backend('llama', 2)],
          routes: [{ name: 'chat', kind, backendRefs: [{ name: 'llama' }] }],
          analyzer: analyzer(['vLLM'], { enabled: true, aggressiveness: 'high' }),
          assumptions: { drainTime: '10s' },
          load: [load({ rate, client })],
          events,
        };
        let arrived = 0;
        for (
          const arrivals = startArrivals(sketch(changes).load[0], 1, 0);
          arrivals.atMs < Infinity;
          arrivals.advance()
        )
          arrived++;
        const { summary } = await runSketch(changes, { policy });
        expect(summary.completed + summary.rejected + summary.failed + summary.unfinished).toBe(arrived);
      }),
      { numRuns: 40 },
    );
  });

  it('gives all three policies the same arrivals, and another seed others', async () => {
    const changes = { load: [load({ rate: 20, outputTokens: { mean: 100, stddev: 80 } })] };
    const seen = async (options) => {
      const { summary } = await runSketch(changes, options);
      return `${summary.requests} ${summary.outputTokensPerSecond}`;
    };
    const byPolicy = new Set(await Promise.all(POLICIES.map((policy) => seen({ policy }))));
    expect(byPolicy.size).toBe(1);
    expect(byPolicy).not.toContain(await seen({ seed: 2 }));
  });

  it('counts a request that timed out with the whole time that it waited', async () => {
    const client = { timeout: '2s', retries: 2, backoff: '1s' };
    const { summary } = await runSketch({ ...oneSlowPod, load: [load({ concurrency: 3, requests: 3, client })] });
    expect(summary).toMatchObject({ requests: 3, failed: 3, timedOut: 3, retries: 6 });
    expect(summary.latencyMs.mean).toBe(2000 + 1000 + 2000 + 2000 + 2000);
  });

  it('ends what is still running when the drain time is over', async () => {
    const { summary } = await runSketch({
      ...oneSlowPod,
      duration: '10s',
      assumptions: { drainTime: '5s' },
      load: [load({ concurrency: 2 })],
    });
    expect(summary).toMatchObject({ requests: 2, unfinished: 2, latencyMs: { mean: 15_000 } });
    expect(summary.ttftMs.mean).toBeLessThan(10_000);
  });

  it('never shows more throughput than the pods can deliver', async () => {
    const throughput = async (rate) =>
      (await runSketch({ analyzer: 'none', load: [load({ rate })] })).summary.outputTokensPerSecond;
    expect((await throughput(200)) / (await throughput(140))).toBeCloseTo(1, 1);
  });

  it('keeps an L4 connection on its pod, where an HTTPRoute balances each request', async () => {
    const shareOfFirst = async (kind) => {
      const routes = [{ name: 'chat', kind, backendRefs: [{ name: 'llama' }] }];
      const loads = [load({ concurrency: 1, requests: 20, client: { requestsPerConnection: 20 } })];
      const checks = [{ check: 'share', route: 'chat', pod: 'llama-0', min: 0 }];
      return (await runSketch({ analyzer: 'none', routes, load: loads, expect: checks })).expectations[0].observed;
    };
    expect([await shareOfFirst('L4Route'), await shareOfFirst('HTTPRoute')]).toEqual([100, 25]);
  });

  it.each([
    [512, 128],
    [200, 300],
  ])('draws token counts with the mean %d and the deviation %d', (mean, stddev) => {
    const counts = Array.from({ length: 200_000 }, tokenSampler({ mean, stddev }, randomStream(1, 'test')));
    const average = (values) => values.reduce((a, b) => a + b) / values.length;
    expect(average(counts) / mean).toBeCloseTo(1, 1);
    expect(Math.sqrt(average(counts.map((count) => (count - mean) ** 2))) / stddev).toBeCloseTo(1, 1);
  });
});
