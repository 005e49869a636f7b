import { readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { GPUS } from '../../../../mocks/server/gpus.ts';
import { MODELS } from '../../../../mocks/server/models.ts';
import { cacheFor, deriveProfile } from '../../../../mocks/server/profile.ts';
import { sharedPath } from '../../../../testing/shared.ts';
import { Field } from '../../document/field.ts';
import { Findings } from '../../document/findings.ts';
import { readModelConfig } from './model-config.ts';

function read(name) {
  const origin = {
    file: 'scenario.yaml',
    findings: new Findings('scenario.yaml'),
    locate: () => ({ file: 'scenario.yaml' }),
  };
  const spec = readModelConfig(new Field(sharedPath(`data/models/${name}.json`), origin), undefined);
  origin.findings.throwIfAnyProblem();
  return spec;
}

// The sizes that their makers publish. DeepSeek's leaves out the layer that predicts a second token.
test.each([
  ['Meta-Llama-3.1-70B', 70.55],
  ['Mixtral-8x7B-v0.1', 46.7],
  ['Qwen3-32B', 32.8],
  ['Qwen3-235B-A22B-FP8', 235.1],
  ['gpt-oss-120b', 116.8],
  ['DeepSeek-R1', 671],
])('%s has %d billion parameters', (name, billions) => {
  expect(read(name).parameters / 1e9).toBeCloseTo(billions, 1);
});

test.each([
  ['Meta-Llama-3.1-70B', 'llama-3.1-70b'],
  ['Qwen3-32B', 'qwen3-32b'],
  ['Qwen3-235B-A22B-FP8', 'qwen3-235b-a22b'],
  ['gpt-oss-120b', 'gpt-oss-120b'],
  ['DeepSeek-R1', 'deepseek-r1'],
])('%s is the built-in %s', (name, builtIn) => {
  const { servedName: _, hasBlockScales: __, ...spec } = MODELS[builtIn];
  expect(read(name)).toMatchObject(spec);
});

// In billions, from each model's card or name. Qwen's VL models are by their checkpoints, with the encoder of images.
const PUBLISHED = Object.entries({
  'MiniMax-M2': 229,
  'MiniMax-M3': 428,
  'Qwen3-0.6B': 0.6,
  'Qwen3-1.7B': 1.7,
  'Qwen3-8B': 8.2,
  'Qwen3-30B': 30.5,
  'Qwen3-32B': 32.8,
  'Qwen3-235B': 235,
  'Qwen3-Coder-480B': 480,
  'Qwen3-VL-2B': 2.13,
  'Qwen3-VL-4B': 4.44,
  'Qwen3-VL-8B': 8.77,
  'Qwen3-VL-30B': 31.1,
  'Qwen3-VL-32B': 33.4,
  'Qwen3-VL-235B': 236,
  'Qwen3.[56]-27B': 27,
  'Qwen3.[56]-35B': 35,
  'Qwen3.5-122B': 122,
  'Qwen3.5-397B': 397,
  'MiMo-7B': 7.83,
  'MiMo-V2-Flash': 309,
  'DeepSeek-(R1|V3)': 671,
  'DeepSeek-V4-Flash': 284,
  'DeepSeek-V4-Pro': 1600,
  'Gemma-4-26B': 25.2 + 0.55,
  'Gemma-4-31B': 30.7 + 0.55,
  'Llama-4-Maverick': 400,
  'Llama-4-Scout': 109,
  'Llama-3.1-8B': 8.03,
  'Llama-3.1-70B': 70.6,
  'Llama-3.1-405B': 405,
  'Mixtral-8x7B': 46.7,
  'Mixtral-8x22B': 141,
  'Kimi-K2': 1000,
  'Kimi-K3': 2800,
  'GLM-5': 744,
  'Nemotron-Super-49B': 49,
  'Nemotron-3.*-30B': 31.6,
  'Nemotron-3-Super': 120,
  'Nemotron-3-Ultra': 550,
  'Nemotron-H-56B': 56,
  'gpt-oss-120b': 117,
  'gpt-oss-20b': 21,
  'Step-3.7-Flash': 196,
});
const CURRENT = readdirSync(sharedPath('data/models/current'), { recursive: true, encoding: 'utf8' })
  .filter((file) => basename(file) === 'config.json')
  .map(dirname);

test('there are 86 current models', () => expect(CURRENT).toHaveLength(86));

test.each(CURRENT)('%s is within 3%% of its published size, and can be served', (name) => {
  const model = read(`current/${name}/config`);
  const [, billions] = PUBLISHED.find(([pattern]) => new RegExp(pattern, 'i').test(name));
  expect(Math.abs((model.parameters + (model.visionParameters ?? 0)) / 1e9 / billions - 1)).toBeLessThan(0.03);
  const profile = deriveProfile({
    engine: 'vllm',
    gpu: GPUS.b300,
    gpusPerPod: 16,
    model,
    precision: model.precision ?? 'bf16',
  });
  expect(Object.values(profile.stepCost).every((ms) => ms > 0 && ms < 100)).toBe(true);
  expect(cacheFor(profile, 8192)).toBeLessThan(profile.kvCacheTokens);
});
