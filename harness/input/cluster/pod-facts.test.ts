import { expect, test } from 'vitest';
import { factsOf } from './pod-facts.ts';

const MODEL = 'meta-llama/Llama-3.1-8B-Instruct';
const SERVE = `vllm serve ${MODEL}`;
const NIM = 'nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8';
const UNSETTLED = 'arguments whose values the manifests do not settle';

const shell = (script: string) => ({ command: ['/bin/bash', '-c'], args: [script] });
const env = (values: Record<string, string>) => ({
  env: Object.entries(values).map(([name, value]) => ({ name, value })),
});
const limits = (values: Record<string, number>) => ({ resources: { limits: values } });

function factsWith(container: object, nodeSelector = {}) {
  const containers = [{ image: 'vllm/vllm-openai:v0.12.0', ...limits({ 'nvidia.com/gpu': 1 }), ...container }];
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: { containers, nodeSelector } };
  return factsOf(pod, { get() {} });
}

test.each([
  { args: ['--model', MODEL, '--max_num_seqs=4'] },
  { args: [MODEL, '--max-num-seq', '4', '--block-size', '16'] },
  { args: ['--model=$(M)', '--max-num-seqs', '$(N)'], ...env({ M: MODEL, N: '4' }) },
  { command: ['vllm', 'serve'], args: ['--port', '8000', '--trust-remote-code', MODEL, '--max-num-seqs', '4'] },
  { command: ['tini', '--', 'sh', '-ec', '--', `${SERVE} --max-num-seqs 4`] },
  { command: ['sh', '-c', `exec ${SERVE} "\${@}"`, '--'], args: ['--max-num-seqs', '4'] },
  shell(`# it's here\n${SERVE} \\\r\n --port $PORT --max-num-seqs 4`),
  shell(`export seqs=4; cd /app && ${SERVE} --max-num-seqs $seqs`),
  shell(`ARGS="--port 1"\nARGS+=" --max-num-seqs 4"\nexec ${SERVE} $ARGS`),
  shell(`ARGS=(\n --port 1 # (http)\n)\nARGS+=(--max-num-seqs 4)\n${SERVE} "\${ARGS[@]}"`),
  shell(`${SERVE} 2>&1 >/tmp/log --max-num-seqs 4 | tee /log`),
  { ...shell(`${SERVE} --max-num-seqs \${N:-4}`), ...env({ N: '' }) },
  { image: NIM, ...env({ NIM_MAX_NUM_SEQS: '4', NIM_CACHE_PATH: '/c', NIM_LOG_LEVEL: 'INFO' }) },
])('finds the model and a batch limit of 4 in %j', (container) => {
  expect(factsWith(container)).toMatchObject({ keys: { model: 'llama-3.1-8b', maxRunning: 4 }, unmodelled: [] });
});

test.each([
  [{ args: [MODEL, '--block-size', '128'] }, '--block-size'],
  [{ args: [MODEL, '--load-format', 'bitsandbytes'] }, '--load-format, which quantizes the weights'],
  [
    { args: [MODEL, '--max-model-len', '1m'] },
    "a context longer than the model's 131072 tokens, with which a server may not start",
  ],
  [
    { args: [MODEL], image: 'a/vllm-cpu-release-repo:v0.12.0' },
    'an image for CPUs, which is timed as if it used its GPU',
  ],
  [{ args: [MODEL, '--page-size=64'] }, '--page-size'],
  [{ args: [MODEL, '--disaggregation-mode', 'prefill'] }, '--disaggregation-mode'],
  [{ args: [MODEL, '--quantization', 'modelopt'] }, "--quantization, whose precision is not in the model's name"],
  [shell(`${SERVE} --trust-remote-code $EXTRA`), UNSETTLED],
  [shell(`A=""\nif [ -n "$X" ]; then A="--max-num-seqs 9"; fi\n${SERVE} $A`), UNSETTLED],
  [shell(`N=4\n[ -n "$X" ] && N=9\n${SERVE} --max-num-seqs $N`), UNSETTLED],
  [shell(`${SERVE}\n --max-num-seqs 4`), '--max-num-seqs, which does not reach the server'],
  [{ command: ['sh', '-c'], args: [SERVE, '--max-num-seqs', '4'] }, '--max-num-seqs, which does not reach the server'],
  [
    shell(`if [ "$R" = a ]; then\n ${SERVE} --enforce-eager\nelse\n ${SERVE}\nfi`),
    'a script that starts the server in 2 ways, of which the last is run',
  ],
  [{ image: NIM, ...env({ NIM_DISABLE_CUDA_GRAPH: '1' }) }, 'NIM_DISABLE_CUDA_GRAPH'],
  [
    { image: NIM, envFrom: [{ configMapRef: { name: 'tuning' } }] },
    'the variables of ConfigMap tuning, which is not in the manifests',
  ],
])('names what %j leaves unmodelled', (container, remark) => {
  expect(factsWith(container).unmodelled).toEqual([remark]);
});

test('a block size scales a number of blocks', () => {
  const { keys, unmodelled } = factsWith({ args: [MODEL, '--block-size=32', '--num-gpu-blocks-override=1000'] });
  expect([keys.kvCacheTokens, unmodelled]).toEqual([32_000, []]);
});

test('vLLM is not set by variables that it does not read', () => {
  expect(factsWith({ args: [MODEL], ...env({ NIM_MAX_NUM_SEQS: '4', tp: '4' }) }).keys).toEqual({
    server: 'vllm',
    model: 'llama-3.1-8b',
  });
});

test('the ranks of data-parallel attention add no GPUs', () => {
  const args = ['--model-path', MODEL, '--tp', '4', '--dp', '4', '--enable-dp-attention'];
  expect(factsWith({ args, ...limits({ 'nvidia.com/gpu': 4 }) }).keys.gpusPerPod).toBe(4);
});

test.each([
  ['/models/current', 'llama-3.1-8b'],
  ['/models/Mistral-7B-Instruct', undefined],
  ['/models/llama-3.1-8b/draft-1b', undefined],
])('the folder %s, served as Llama, holds the built-in model %s', (folder, model) => {
  expect(factsWith({ args: ['--model', folder, '--served-model-name', MODEL] }).keys.model).toBe(model);
});

test.each([
  { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3-MIG-3g.40gb' },
  { 'cloud.google.com/gke-accelerator': 'nvidia-h100-80gb', 'cloud.google.com/gke-gpu-partition-size': '3g.40gb' },
])('a pod on %j has a MIG instance', (selector) => {
  expect(factsWith({ args: [MODEL] }, selector).keys).toMatchObject({ gpu: 'h100', mig: '3g.40gb' });
});

test.each([
  [{}, { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3-SHARED' }, true],
  [{}, { 'cloud.google.com/gke-gpu-sharing-strategy': 'time-sharing' }, true],
  [{}, { 'nvidia.com/gpu.sharing-strategy': 'none' }, false],
  [limits({ 'nvidia.com/gpu.shared': 1 }), {}, true],
  [limits({ 'nvidia.com/gpu': 1, 'nvidia.com/gpumem': 30_000 }), {}, true],
])('%j on %j shares its GPU: %s', (container, selector, isGpuShared) => {
  expect(factsWith(container, selector)).toMatchObject({ gpus: 1, isGpuShared });
});

test('of flags that disagree, the last counts', () => {
  const [on, off] = ['--enable-prefix-caching', '--no-enable-prefix-caching'];
  expect(factsWith({ args: [MODEL, off, on, off] }).keys.prefixCaching).toBe(false);
});
