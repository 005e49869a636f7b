import { expect, test } from 'vitest';
import { backend, load, runSketch } from '../../../testing/run-sketch.ts';

const WORKLOAD = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'llama' };
const object = (apiVersion, kind, spec) => ({
  apiVersion,
  kind,
  metadata: { name: 'llama' },
  spec: { scaleTargetRef: WORKLOAD, ...spec },
});
const keda = (triggers, spec = {}) =>
  object('keda.sh/v1alpha1', 'ScaledObject', { maxReplicaCount: 4, triggers, ...spec });
const trigger = (query) => ({
  type: 'prometheus',
  metadata: { serverAddress: 'http://127.0.0.1:1', query, threshold: '1' },
});

const runWith = (manifest, changes = {}) =>
  runSketch(
    { backends: [backend('llama', 1)], manifests: ['scaler.yaml'], load: [], ...changes },
    {},
    { 'scaler.yaml': manifest },
  );
const changesOf = ({ readyPods }) => readyPods[0].changes.map(({ atSeconds, pods }) => [atSeconds, pods]);
const warningsOf = ({ notices }) => notices.filter(({ level }) => level === 'warning').map(({ message }) => message);

test('a ScaledObject takes the pool to zero after its cooldown, and wakes it at a poll', async () => {
  const scaler = keda([trigger('vector(time() > bool 100)')], { cooldownPeriod: 60 });
  const result = await runWith(scaler, { duration: '3m', backends: [backend('llama', 1, { startupTime: '20s' })] });
  expect(changesOf(result)).toEqual([
    [0, 1],
    [60, 0],
    [140, 1],
  ]);
  // A pod holds its GPU while it starts.
  expect(result.summary.gpuHours).toBeCloseTo(120 / 3600, 3);
});

test("an HPA's Pods metric is read under the name that an adapter gives it", async () => {
  const pods = {
    metric: { name: 'vllm_num_requests_running' },
    target: { type: 'AverageValue', averageValue: '15000m' },
  };
  const scaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', {
    maxReplicas: 3,
    metrics: [{ type: 'Pods', pods }],
  });
  const result = await runWith(scaler, { load: [load({ concurrency: 60 })] });
  expect(changesOf(result)).toEqual([
    [0, 1],
    [15, 3],
  ]);
});

test.for([
  [{ type: 'cpu', metadata: { value: '50' } }, /the cpu trigger of ScaledObject llama is not modelled/],
  [trigger('sum(requests_at_the_gateway)'), /requests_at_the_gateway\), never gave a number/],
])('a trigger that cannot be evaluated is named in a warning: %j', async ([unknown, warning]) => {
  const result = await runWith(keda([unknown, trigger('vector(2)')]));
  expect(warningsOf(result)).toEqual([expect.stringMatching(warning)]);
  expect(changesOf(result).at(-1)[1]).toBe(2);
});
