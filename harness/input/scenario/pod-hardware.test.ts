import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GPUS } from '../../../mocks/server/hardware.ts';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { loadScenario } from './load-scenario.ts';

const PROFILE = `version: 1
gpu: a100
stepTimeMs: { base: 9, perOutputToken: 0.75, perPromptToken: 0.25, perContextToken: 0.00005, perAttentionPair: 0 }
maxStepTokens: 4096
maxRunning: 64
kvCacheTokens: 90000
`;
const MODEL = 'model: llama-3.1-8b';

function backendWith(keys: string, profile = PROFILE) {
  const scenario = `version: 1\nduration: 1m\nanalyzer: none\nbackends:\n  - { name: own, pods: 1, server: nim,\n      ${keys} }\n`;
  const folder = folderWith({ 'scenario.yaml': scenario, 'pod.yaml': profile });
  return loadScenario(join(folder, 'scenario.yaml')).backends[0];
}

test('like starts from a built-in one', () => {
  const builtIn = backendWith(`${MODEL}, gpu: h200`);
  expect(backendWith('model: { like: llama-3.1-8b }, gpu: { like: h200 }')).toEqual(builtIn);
  const slower = backendWith(`${MODEL}, gpu: { like: h200, bandwidthGbPerSecond: 2400 }`);
  expect(slower?.profile.stepCost.perContextTokenMs).toBe(2 * (builtIn?.profile.stepCost.perContextTokenMs ?? 0));
});

test('a GPU and a model can be described from nothing', () => {
  const backend = backendWith(
    'gpu: { productName: L4, memoryMib: 23034, bandwidthGbPerSecond: 300, bf16Tflops: 121 }, model: { servedName: small, ' +
      'parameters: 3e9, layers: 28, hiddenSize: 3072, kvHeads: 8, headSize: 128, contextTokens: 8192 }',
  );
  expect(backend).toMatchObject({ modelName: 'small', gpu: { productName: 'L4' }, profile: { contextTokens: 8192 } });
  // 6 GB of weights at 300 GB a second.
  expect(backend?.profile.memoryCost.perStepMs).toBeCloseTo(20);
});

test('a profile becomes plain data, and the backend fills in what it leaves open', () => {
  const backend = backendWith('profile: pod.yaml, maxRunning: 32');
  expect(JSON.parse(JSON.stringify(backend))).toMatchObject({
    gpu: GPUS.a100,
    profile: {
      stepCost: { perStepMs: 9, perRequestMs: 0.5, perTokenMs: 0.25 },
      stepTokenBudget: 4096,
      maxRunning: 32,
      contextTokens: 90_000,
      admission: 'reserve',
    },
  });
});

test.each([
  [MODEL, /backends\[0\].gpu: is required/],
  [`${MODEL}, gpu: { like: h10 }`, /:6:\d+: backends\[0\].gpu.like: unknown value "h10"/],
  [`${MODEL}, gpu: { like: h100, memoryMib: 80 }`, /:6:\d+: backends\[0\].gpu.memoryMib: must be at least 1024/],
  [`${MODEL}, gpu: { like: h100, bf16Flops: 80 }`, /did you mean "bf16Tflops"/],
  ['gpu: h100, model: { layers: 3 }', /model.parameters: is required/],
  [`${MODEL}, gpu: { like: h100 }, mig: 3g.40gb`, /mig: needs a built-in gpu/],
  ['profile: absent.yaml', /:6:\d+: backends\[0\].profile: .*absent.yaml/],
  ['profile: pod.yaml, precision: fp8', /precision: cannot go with profile/],
  ['profile: pod.yaml, gpu: h100', /was measured with gpu: a100/],
])('refuses %s', (keys, message) => {
  expect(() => backendWith(keys)).toThrow(message);
});

test.each([
  [PROFILE.replace('base: 9', 'base: 0'), /pod.yaml:3:\d+: stepTimeMs.base: must be at least/],
  [PROFILE.replace('version: 1', 'version: 2'), /pod.yaml:1:\d+: version: .*not 2/],
  ['concurrency,isl\n1,2', /is not a profile/],
])('locates a mistake in the profile %#', (profile, message) => {
  expect(() => backendWith('profile: pod.yaml', profile)).toThrow(message);
});
