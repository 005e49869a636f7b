import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { backend, failuresOf, load, sketch } from '../../../testing/run-sketch.ts';
import { sharedPath } from '../../../testing/shared.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { kindEnvironment } from './run-on-kind.ts';

test("a cluster that has the Gateway API's own HTTPRoute keeps it, and runs scenarios with it", async () => {
  const { api } = await testCluster();
  const real = parse(readFileSync(sharedPath('data/gateway-api/httproutes.yaml'), 'utf8'));
  const installed = () => api.get(real.apiVersion, real.kind, undefined, real.metadata.name);
  const before = await installed();
  const install = async ({ spec }) => api.replace({ ...(await installed()), spec });
  await install(real);
  onTestFinished(() => install(before));

  const cluster = await testCluster();
  const portless = {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name: 'portless', namespace: 'default' },
    spec: { rules: [{ backendRefs: [{ name: 'blue' }] }] },
  };
  onTestFinished(() => api.delete(portless));
  await vi.waitFor(() => expect(api.apply(portless)).rejects.toThrow('Must have port'), {
    timeout: 30_000,
    interval: 500,
  });

  const scenario = sketch({
    duration: '15s',
    backends: [backend('blue', 1), backend('green', 1, { namespace: 'other' })],
    routes: [
      {
        name: 'chat',
        rules: [
          { backendRefs: [{ name: 'blue' }] },
          { backendRefs: [{ name: 'blue' }, { name: 'green', namespace: 'other' }] },
        ],
      },
    ],
    load: [load({ rule: 1, rate: 20, outputTokens: 16 })],
    events: [{ at: '5s', do: 'set-weight', route: 'chat', backend: 'green', weight: 0 }],
    expect: [
      { check: 'annotation-weight', route: 'chat', backend: 'green', until: '5s', min: 50, max: 50 },
      { check: 'share', route: 'chat', backend: 'green', until: '4s', min: 45, max: 55 },
      { check: 'share', route: 'chat', backend: 'green', from: '8s', max: 0 },
    ],
  });
  const kind = { cluster, signal: new AbortController().signal, phase() {} };
  const { result } = await runScenario(scenario, {}, kindEnvironment(kind));
  expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
});
