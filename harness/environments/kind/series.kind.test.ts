import { expect, test } from 'vitest';
import { sum } from '../../../platform/numbers.ts';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { backend, load, sketch } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { kindEnvironment } from './run-on-kind.ts';

test("a run and its baseline are charted, with KV use from the cluster's Prometheus", async () => {
  const scenario = sketch({
    duration: '30s',
    backends: [backend('llama', 2, { dcgm: false })],
    load: [load({ rate: 4 })],
  });
  const kind = { cluster: await testCluster(), signal: new AbortController().signal, phase() {} };
  const settings = { keepsSeries: true, baselines: [{ policy: 'round-robin', replay: '' }] };
  const run = await runScenario(scenario, settings, kindEnvironment(kind));

  expect(run.result.reason).toBeUndefined();
  for (const { result, series } of [run, run.baselines[0]]) {
    expect(result.reason).toBeUndefined();
    expect(sum(series.routes[0].rules[0].requests.arrived)).toBe(run.result.summary.requests);
    expect(series.pods.map(({ pod, queue }) => [pod, queue.at(-1)])).toEqual([
      ['llama-0', expect.any(Number)],
      ['llama-1', expect.any(Number)],
    ]);
    expect(Math.max(...series.pods.flatMap(({ kvPercent }) => kvPercent))).toBeGreaterThan(0);
  }
  const { annotation, decision } = run.series.routes[0].moments.at(-1);
  expect(annotation).toContain('llama');
  expect(decision.reasons.map(({ pod }) => pod).sort()).toEqual(['llama-0', 'llama-1']);
});
