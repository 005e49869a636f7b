import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { analyzer, pod, reproduced, route, slice } from '../../../testing/reproduce/dumps.ts';

const member = (name, graph, type, container) => {
  const object = pod(
    name,
    { image: 'nvcr.io/nvidia/ai-dynamo/vllm-runtime:0.7.0', ...container },
    { nodeSelector: { 'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3' } },
  );
  object.metadata.labels = {
    'nvidia.com/dynamo-graph-deployment-name': graph,
    'nvidia.com/dynamo-component-type': type,
    'nvidia.com/dynamo-component': type,
  };
  return object;
};
const WORKER = {
  command: ['python3', '-m', 'dynamo.vllm'],
  args: ['--model', 'meta-llama/Llama-3.1-8B-Instruct'],
  resources: { limits: { 'nvidia.com/gpu': '1' } },
};
const graph = (name, address, workers) => [
  slice(name, [address]),
  member(`${name}-pod-0`, name, 'frontend', { command: ['python3', '-m', 'dynamo.frontend'] }),
  ...Array.from({ length: workers }, (_, index) => member(`${name}-worker-${index}`, name, 'worker', WORKER)),
];

test('99/1 in front of two equal graphs fails while it is pinned, and heals when the analyzer runs', async () => {
  const applications = [{ kind: 'L4Route', group: 'gateway.k8s.f5net.com', name: 'chat', namespace: 'llm' }];
  const { text, run } = await reproduced(
    [
      route({ a: { '10.0.0.1': 99 }, b: { '10.0.1.1': 1 } }, [[{ name: 'a' }, { name: 'b' }]], 'chat', 'L4Route'),
      ...graph('a', '10.0.0.1', 2),
      ...graph('b', '10.0.1.1', 2),
      analyzer({ applications }),
    ],
    '--expect',
    'healthy',
  );
  const { backends } = parse(text);
  expect(backends.filter(({ server }) => server === 'dynamo')).toHaveLength(2);
  expect(backends.filter(({ server }) => server !== 'dynamo').map(({ pods }) => pods)).toEqual([2, 2]);
  expect((await run()).status).toBe('failed');
  expect((await run('--set', 'pinned=false')).status).toBe('passed');
});
