import { expect, test } from 'vitest';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { backend, failuresOf, load, sketch } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { kindEnvironment } from './run-on-kind.ts';

test('conversations stay with their caches behind an endpoint picker, and a Dynamo graph serves', async () => {
  const chats = { rate: 0.5, until: '20s', promptTokens: 320, outputTokens: 32, session: { turns: 3 } };
  const scenario = sketch({
    version: 2,
    duration: '25s',
    analyzer: 'none',
    backends: [
      backend('pool', 2, { dcgm: false }),
      { name: 'front', pods: 1, server: 'dynamo', workers: 'decode', prefillWorkers: 'prefill' },
      ...['decode', 'prefill'].map((name) => backend(name, 1, { dcgm: false })),
    ],
    routes: [
      { name: 'chat', backendRefs: [{ name: 'pool', kind: 'InferencePool' }] },
      { name: 'graph', kind: 'L4Route', backendRefs: [{ name: 'front' }] },
    ],
    load: [load(chats), load({ ...chats, route: 'graph' })],
    expect: [
      ...['chat', 'graph'].map((route) => ({ check: 'cache-hits', route, min: 45 })),
      { check: 'failed', max: 0 },
      { check: 'promql', query: 'sum(dynamo_frontend_requests_total)', from: '22s', min: 1, eventually: true },
    ],
  });
  const kind = { cluster: await testCluster(), signal: new AbortController().signal, phase() {} };
  const { result } = await runScenario(scenario, {}, kindEnvironment(kind));
  expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
});
