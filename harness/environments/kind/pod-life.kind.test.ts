import { expect, test } from 'vitest';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { deployment, loadCluster, preStop, probe, route, service, vllm } from '../../../testing/manifests.ts';
import { failuresOf, load } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { kindEnvironment } from './run-on-kind.ts';

const CONTAINERS = {
  cut: {},
  hooked: preStop(12),
  drained: vllm('--shutdown-timeout=12'),
  unprobed: { readinessProbe: undefined },
  withdrawn: {},
  hung: { readinessProbe: probe({ periodSeconds: 1 }), livenessProbe: probe({ periodSeconds: 2 }) },
};

test('pods live as their manifests say, as they do on sim', async () => {
  const names = Object.keys(CONTAINERS);
  const objects = Object.entries(CONTAINERS).flatMap(([name, container]) => [
    ...[deployment(name, name === 'unprobed' ? 0 : 1, { container }), service(name), route(name, name)],
  ]);
  const failed = (route, bounds) => ({ check: 'failed', route, ...bounds });
  const scenario = loadCluster(objects, {
    ...{ duration: '36s', analyzer: 'none' },
    backends: names.map((name) => ({ name, dcgm: false, startupTime: name === 'unprobed' ? '16s' : '0s' })),
    // Each takes 7s, so those of the first 4s are in flight when the events begin.
    load: [
      ...names.map((route) => load({ route, concurrency: 2, requests: 2, outputTokens: 1000 })),
      ...names.slice(3).map((route) => load({ route, rate: 3, from: '14s', outputTokens: 8 })),
    ],
    events: [
      ...names.slice(0, 3).map((backend) => ({ at: '3s', do: 'scale', backend, pods: 0 })),
      { at: '3s', until: '25s', do: 'unready', backend: 'withdrawn' },
      { at: '3s', do: 'hang', backend: 'hung', failsProbes: true },
      { at: '4s', do: 'scale', backend: 'unprobed', pods: 1 },
    ],
    expect: [
      ...['cut', 'hung'].map((route) => failed(route, { until: '1s', min: 100 })),
      ...['hooked', 'drained', 'withdrawn'].map((route) => failed(route, { until: '1s', max: 0 })),
      ...['unprobed', 'withdrawn'].map((route) => failed(route, { from: '14s', until: '19s', min: 100 })),
      ...names.slice(3).map((route) => failed(route, { from: '30s', max: 0 })),
      { check: 'ready-pods', backend: 'unprobed', from: '14s', min: 1 },
      { check: 'notice', code: 'pod-restarted', min: 1, max: 1 },
    ],
  });
  expect(failuresOf((await runScenario(scenario)).result)).toEqual([]);
  const kind = { cluster: await testCluster(), signal: new AbortController().signal, phase() {} };
  const { result } = await runScenario(scenario, {}, kindEnvironment(kind));
  expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
});
