import { expect, test } from 'vitest';
import { deployment, preStop, quota, route, runCluster, service, vllm } from '../../testing/manifests.ts';
import { livesOf, timesOf } from '../../testing/pod-lives.ts';
import { backend, failuresOf, runSketch, sketch } from '../../testing/run-sketch.ts';

const GPUS = 'requests.nvidia.com/gpu';
const backends = [{ name: 'llm', startupTime: '1m' }];
const rollout = (more) => [{ at: '0s', do: 'rollout', backend: 'llm', ...more }];
const grow = [{ at: '0s', do: 'scale', backend: 'llm', pods: 9 }];
const resources = (limits, requests = {}) => ({ resources: { limits: { 'nvidia.com/gpu': 1, ...limits }, requests } });

test.each([
  [{ [GPUS]: '3' }, {}, 3],
  [{ [GPUS]: 5 }, { ...vllm('-tp', '2'), ...resources({ 'nvidia.com/gpu': 2 }) }, 2],
  [{ pods: 4 }, {}, 4],
  [{ cpu: '10' }, resources({ cpu: 8 }, { cpu: '2500m' }), 4],
  [{ 'requests.memory': '100Gi' }, resources({ memory: '32Gi' }), 3],
  [{ 'limits.nvidia.com/gpu': 2, services: 1 }, {}, 9],
])('a quota of %j bounds the pods', async (hard, container, most) => {
  const { changes, warnings } = await livesOf([deployment('llm', 1, { container }), quota(hard)], { events: grow });
  expect(1 + changes.filter(({ what }) => what === 'started').length).toBe(most);
  expect(warnings).toEqual(most < 9 ? [expect.stringMatching(/^cannot-start ResourceQuota team spec.hard/)] : []);
});

test('other workloads take their part, and a quota elsewhere or with a scope takes none', async () => {
  const started = async (objects, more = {}) =>
    timesOf(await livesOf([deployment('llm', 7), ...objects], { events: grow, ...more }), 'started');
  expect(await started([deployment('batch', 2), quota({ [GPUS]: 10 })])).toBe('llm-7 at 0');
  expect(await started([deployment('batch', 2)], { gpus: { h100: 10, l4: 0 } })).toBe('llm-7 at 0');
  const elsewhere = { ...quota({ [GPUS]: 1 }), metadata: { name: 'team', namespace: 'other' } };
  expect(await started([elsewhere])).toBe('llm-7 at 0, llm-8 at 0');
  const scoped = await livesOf([deployment('llm', 7), quota({ pods: 1 }, { scopes: ['BestEffort'] })], {});
  expect(scoped.warnings).toEqual([expect.stringMatching(/^not-modelled ResourceQuota team spec.scopes/)]);
});

test('a rollout that must surge is stuck without a spare GPU', async () => {
  const lives = await livesOf([deployment('llm', 2)], { gpus: { h100: 2 }, backends, events: rollout() });
  expect(lives).toEqual({ changes: [], warnings: ['cannot-start gpus.h100=2'] });
});

test('one that may take a pod down waits for each GPU to be given up, which is no fault', async () => {
  const objects = [deployment('llm', 4, { container: preStop(20) })];
  const lives = await livesOf(objects, { gpus: { h100: 4 }, backends, events: rollout() });
  expect([timesOf(lives, 'started'), ...lives.warnings]).toEqual([
    'llm-4 at 20, llm-5 at 100, llm-6 at 180, llm-7 at 260',
  ]);
});

test('a rollout to more GPUs a pod, or another kind, is charged for those', async () => {
  const warningsOf = async (to) =>
    (await livesOf([deployment('llm', 1), quota({ [GPUS]: 2 })], { gpus: { h200: 0 }, events: rollout({ to }) }))
      .warnings;
  expect(await warningsOf({})).toEqual([]);
  expect(await warningsOf({ gpusPerPod: 2 })).toEqual([expect.stringContaining('cannot-start ResourceQuota')]);
  expect(await warningsOf({ gpu: 'h200' })).toEqual(['cannot-start gpus.h200=0']);
});

test('the first replicas and an autoscaler get no more than there is, even where that is accepted', async () => {
  const objects = [deployment('llm', 4), service('llm'), route('chat', 'llm'), quota({ [GPUS]: 3 })];
  const three = [{ check: 'ready-pods', backend: 'llm', from: '40s', min: 3, max: 3 }];
  expect(failuresOf(await runCluster(objects, { expect: three }))).toEqual([
    expect.stringContaining('llm-3 cannot start, since ResourceQuota team is used up'),
  ]);
  const autoscaler = { min: 1, max: 8, query: 'vector(8)', target: 1 };
  const accept = [{ code: 'cannot-start', subject: 'ResourceQuota team *' }];
  const result = await runCluster(objects, { backends: [{ name: 'llm', pods: 1, autoscaler }], accept, expect: three });
  expect([result.status, result.notices.some((notice) => 'accepted' in notice)]).toEqual(['passed', true]);
});

test('pods that share a GPU are charged their part of it', async () => {
  const backends = [backend('llama', 7, { podsPerGpu: 3 })];
  const result = await runSketch({ duration: '1s', gpus: { h100: 2 }, backends });
  expect(failuresOf(result)).toEqual([expect.stringContaining('llama-6 cannot start, since no GPU is left')]);
});

test('a kind of GPU must be known', () => {
  expect(() => sketch({ gpus: { h10: 2 } })).toThrow(/gpus.h10: unknown key "h10"; did you mean "h100"/);
});
