import { expect, test } from 'vitest';
import { deployment, object, probe, route, service, vllm, warningsOn } from '../../../../testing/manifests.ts';
import { livesOf, timesOf } from '../../../../testing/pod-lives.ts';
import { backend, sketch } from '../../../../testing/run-sketch.ts';

const [H100, L4] = ['NVIDIA-H100-80GB-HBM3', 'NVIDIA-L4'];
const gpus = (count) => ({ resources: { limits: { 'nvidia.com/gpu': count } } });
const LONGER = { env: [{ name: 'VLLM_ALLOW_LONG_MAX_MODEL_LEN', value: '1' }] };

test.each([
  [L4, vllm(), '--max-model-len=131072'],
  [L4, vllm('--max-model-len=64k'), '--max-model-len=64000'],
  [L4, vllm('--max-model-len=8192'), undefined],
  [L4, vllm('--max-model-len=auto'), undefined],
  [L4, { image: 'nvcr.io/nim/meta/llama-3.1-8b-instruct:2.0.1', args: [] }, undefined],
  [H100, vllm('--max-model-len=200k'), '--max-model-len=200000'],
  [H100, { ...vllm('--max-model-len=200k'), ...LONGER }, undefined],
  [H100, { ...vllm('--tensor-parallel-size=3'), ...gpus(3) }, '--tensor-parallel-size=3'],
  [H100, { ...vllm('--tensor-parallel-size=16'), ...gpus(16) }, undefined],
  [H100, { ...vllm('--data-parallel-size=3'), ...gpus(3) }, undefined],
  [H100, vllm('--tensor-parallel-size=2'), '--tensor-parallel-size=2'],
  [H100, vllm('--max-num-batched-tokens=256', '--max-num-seqs=512'), '--max-num-batched-tokens=256'],
  [H100, { ...vllm('--shutdown-timeout=9'), image: 'vllm/vllm-openai:v0.17.1' }, '--shutdown-timeout'],
  [H100, { ...vllm('--shutdown-timeout=9'), image: 'vllm/vllm-openai:v0.18.0' }, undefined],
])('on %s, %j exits for %s', (gpu, container, flag) => {
  const objects = [deployment('llm', 1, { gpu, container }), service('llm'), route('chat', 'llm')];
  expect(warningsOn(objects)).toEqual(flag ? [`cannot-start Deployment llm ${flag}`] : []);
});

test('a cache that is short by less than our estimate can tell is only a doubt', () => {
  const container = { args: ['--model', 'Qwen/Qwen3-32B'] };
  expect(warningsOn([deployment('llm', 1, { container }), service('llm'), route('chat', 'llm')])).toEqual([
    'may-not-start Deployment llm --max-model-len=40960',
  ]);
});

test('the short form is judged only by a length that it gives', () => {
  const subjectsOf = (more) =>
    sketch({ version: 2, backends: [backend('llama', 1, { gpu: 'l4', ...more })] }).notes.flatMap(
      ({ subject }) => subject ?? [],
    );
  expect(subjectsOf({})).toEqual([]);
  expect(subjectsOf({ maxContextTokens: 100_000 })).toEqual(['backend llama --max-model-len=100000']);
});

test('a rollout to such a server replaces no pod, unless the warning is accepted', async () => {
  const events = [{ at: '0s', do: 'rollout', backend: 'llm', to: { gpu: 'l4', startupTime: '1m' } }];
  const refused = await livesOf([deployment('llm', 1)], { duration: '3m', events });
  expect(['restarted', 'ready', 'ended'].map((what) => timesOf(refused, what))).toEqual([
    'llm-1 at 60, llm-1 at 130',
    '',
    '',
  ]);
  const accept = [{ code: 'cannot-start', subject: 'Deployment llm --max-model-len=131072' }];
  expect(timesOf(await livesOf([deployment('llm', 1)], { events, accept }), 'ended')).toBe('llm-0 at 60');
});

const asking = (more) => ({ readinessProbe: { httpGet: { ...probe().httpGet, ...more } } });
const KEYED = { env: [{ name: 'VLLM_API_KEY', valueFrom: { secretKeyRef: { name: 'api', key: 'key' } } }] };

test.each([
  [asking({ scheme: 'HTTPS' }), 'the server does not speak HTTPS'],
  [vllm('--ssl-certfile=/tls/crt'), 'the server does not speak plain HTTP'],
  [{ ...vllm('--ssl-certfile=/tls/crt'), ...asking({ scheme: 'HTTPS' }) }, undefined],
  [asking({ path: '/v1/completions' }), '/v1/completions takes only a POST'],
  [{ ...KEYED, ...asking({ path: '/v1/models' }) }, "/v1/models needs the server's API key"],
  [{ ...KEYED, ...asking({ path: '/v1/models', httpHeaders: [{ name: 'Authorization', value: 'x' }] }) }, undefined],
  [KEYED, undefined],
  [
    { readinessProbe: { exec: { command: ['curl', 'localhost:80/health'] } } },
    'it asks port 80, and the server has 8000',
  ],
])('the probe of %j never passes, since %s', (container, why) => {
  const objects = [deployment('llm', 1, { container }), service('llm'), route('chat', 'llm')];
  expect(warningsOn(objects)).toEqual(why ? [`cannot-start Deployment llm readinessProbe: ${why}`] : []);
});

test.each([
  ['store', { tensorParallelism: '2', gpus: [{ product: 'h100' }] }, undefined],
  ['store', { tensorParallelism: '4' }, /^cannot-start NIMService llm --tensor-parallel-size=4/],
  ['store', { gpus: [{ product: 'l40s' }] }, /^not-modelled NIMService llm a NIMCache for l40s on the h100/],
  ['other', {}, /^cannot-start NIMService llm spec.storage.nimCache.name=store/],
])('a NIM on two GPUs, beside the cache %s of %j', (name, model, warning) => {
  const nim = object('apps.nvidia.com/v1alpha1', 'NIMService', 'llm', {
    image: { repository: 'nvcr.io/nim/meta/llama-3.1-8b-instruct', tag: '1.8.4' },
    env: [{ name: 'NIM_SERVED_MODEL_NAME', value: 'assistant' }],
    storage: { nimCache: { name: 'store' } },
    nodeSelector: { 'nvidia.com/gpu.product': H100 },
    ...gpus(2),
  });
  const cache = object('apps.nvidia.com/v1alpha1', 'NIMCache', name, { source: { ngc: { model } } });
  expect(warningsOn([nim, cache, route('chat', 'llm')], { analyzer: 'none' })).toEqual(
    warning ? [expect.stringMatching(warning)] : [],
  );
});
