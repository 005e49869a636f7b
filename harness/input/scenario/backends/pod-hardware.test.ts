import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GPUS } from '../../../../mocks/server/gpus.ts';
import { folderWith } from '../../../../testing/cli/command-line.ts';
import { deployment, loadCluster, route, service, vllm } from '../../../../testing/manifests.ts';
import { loadScenario } from '../load-scenario.ts';

const PROFILE = `version: 1
gpu: a100
stepTimeMs: { base: 9, perOutputToken: 0.75, perPromptToken: 0.25, perContextToken: 0.00005, perAttentionPair: 0 }
maxStepTokens: 4096
maxRunning: 64
kvCacheTokens: 90000
`;
const MODEL = 'model: llama-3.1-8b';

function scenarioWith(keys: string, { version = 1, server = 'nim', files = {} } = {}) {
  const scenario = `version: ${version}\nduration: 1m\nanalyzer: none\nbackends:\n  - { name: own, pods: 1, server: ${server},\n      ${keys} }\n`;
  return loadScenario(join(folderWith({ 'scenario.yaml': scenario, 'pod.yaml': PROFILE, ...files }), 'scenario.yaml'));
}

const backendWith = (keys: string, profile = PROFILE) =>
  scenarioWith(keys, { files: { 'pod.yaml': profile } }).backends[0];

test('like starts from a built-in one', () => {
  const builtIn = backendWith(`${MODEL}, gpu: h200`);
  expect(backendWith('model: { like: llama-3.1-8b }, gpu: { like: h200 }')).toEqual({
    ...builtIn,
    keys: expect.anything(),
  });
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
  [`${MODEL}, gpu: { like: h10 }`, /:6:\d+: backends\[0\].gpu.like: unknown GPU "h10"/],
  [`${MODEL}, gpu: h20`, /unknown GPU "h20"; the built-in ones are a100, .* calibrate$/],
  [`${MODEL}, gpu: NVIDIA-H100`, /did you mean "h100"/],
  ['model: llama-3.2-70b, gpu: h100', /unknown model "llama-3.2-70b"; the built-in ones .*{config: FILE}/],
  [`${MODEL}, gpu: h100, gpuMemoryFraction: 0.1`, /does not fit .* gpuMemoryFraction: 0.95/],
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

test.each([
  ['vllm', 'gpu: h100', {}],
  ['vllm', 'gpu: h200, precision: fp8', { kvCachePrecision: 'fp8' }],
  ['vllm', 'gpu: { like: h200 }, precision: fp8', { kvCachePrecision: 'fp8' }],
  ['nim', 'gpu: h100, precision: fp8', { kvCachePrecision: 'fp8' }],
  ['nim', 'gpu: a100, precision: fp8', { kvCachePrecision: 'bf16' }],
])('a version 1 %s backend with %s is one of version 2 with the released defaults spelt out', (server, keys, more) => {
  const released = Object.entries({ maxRunning: 256, maxStepTokens: 2048, prefixCaching: false, ...more });
  const spelt = `${MODEL}, ${keys}, ${released.map((entry) => entry.join(': ')).join(', ')}`;
  expect(scenarioWith(`${MODEL}, ${keys}`, { server }).backends).toMatchObject(
    scenarioWith(spelt, { server, version: 2 }).backends.map(({ keys, ...plan }) => plan),
  );
});

test("a note names the defaults of version 1 that are not the engine's", () => {
  const notesOf = (keys, options) => scenarioWith(`${MODEL}, ${keys}`, options).notes.map(({ message }) => message);
  expect(notesOf('gpu: h100, maxStepTokens: 512', { server: 'vllm' })).toEqual([
    "version 1 gives backend own maxRunning 256 (not 1024) and prefixCaching false (not true); write version: 2 for the engine's own defaults",
  ]);
  expect(notesOf('gpu: h100', { server: 'vllm-v0' })).toEqual([]);
  expect(notesOf('gpu: h100', { server: 'vllm', version: 2 })).toEqual([]);
});

test.each([`${MODEL}, gpu: h100`, 'profile: pod.yaml'])('the settings of an engine reach the pod, with %s', (pod) => {
  const settings = 'maxStepTokens: 512, maxContextTokens: 4096, kvCacheTokens: 5000, prefixCaching: true, maxQueued: 0';
  expect(backendWith(`${pod}, ${settings}`).profile).toMatchObject({
    ...{ stepTokenBudget: 512, contextTokens: 4096, kvCacheTokens: 5000, prefixCaching: true, maxQueued: 0 },
  });
});

test.each([
  ['model: llama-3.1-70b, gpu: h200, precision: fp8', 'measured'],
  ['model: gpt-oss-120b, gpu: b200', 'measured'],
  ['model: gpt-oss-120b, gpu: b300', 'extrapolated'],
  ['model: gpt-oss-120b, gpu: { like: b200, bandwidthGbPerSecond: 4000 }', 'extrapolated'],
  [`${MODEL}, gpu: h100`, 'extrapolated'],
  ['profile: pod.yaml', 'profile'],
])('the timing of %s is %s', (keys, basis) => {
  expect(backendWith(keys).timing.basis).toBe(basis);
});

const DENSE = {
  ...{ model_type: 'mistral', num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 14_336 },
  ...{ num_attention_heads: 32, num_key_value_heads: 8, vocab_size: 32_000, max_position_embeddings: 32_768 },
};
const withConfig = (config) =>
  scenarioWith('model: { config: mine/config.json }, gpu: h100', {
    version: 2,
    server: 'vllm',
    files: { 'mine/config.json': JSON.stringify(config, undefined, 2) },
  });

test.each([
  [{ sliding_window: 4096 }, { tokens: 4096, share: 1 }],
  [{ sliding_window: 4096, use_sliding_window: false }, undefined],
  [
    { sliding_window: 4096, use_sliding_window: true, max_window_layers: 24 },
    { tokens: 4096, share: 0.25 },
  ],
  [
    { sliding_window: 4096, model_type: 'gemma2' },
    { tokens: 4096, share: 0.5 },
  ],
])('a config.json with %j has the window %j', (more, window) => {
  const [backend] = withConfig({ ...DENSE, ...more }).backends;
  expect([backend.modelName, backend.profile.window]).toEqual(['mine', window]);
});

const profileOf = (more) => withConfig({ ...DENSE, ...more }).backends[0].profile;

test('keys that leave the shape alone, or are not set, change nothing', () => {
  const more = {
    pruned_heads: {},
    num_kv_shared_layers: 0,
    attention_dropout: 0.1,
    num_nextn_predict_layers: 1,
    top_p: 1,
  };
  expect(profileOf(more)).toEqual(profileOf({}));
});

test('a linear layer keeps a state for each request, and nothing for each token', () => {
  const profile = profileOf({
    ...{ model_type: 'qwen3_next', mamba_ssm_dtype: 'float32', linear_conv_kernel_dim: 4 },
    ...{ linear_num_key_heads: 16, linear_key_head_dim: 128, linear_num_value_heads: 48, linear_value_head_dim: 128 },
  });
  // The shapes that vLLM gives its two states.
  const stateBytes = 24 * (4 * 48 * 128 * 128 + 2 * 3 * 10_240);
  expect(profile.kvBytesPerToken).toBe(profileOf({}).kvBytesPerToken / 4);
  expect(profile.stateTokens).toBe(Math.ceil(stateBytes / profile.kvBytesPerToken));
  expect(profile.memoryCost.perRequestMs / profile.memoryCost.perContextTokenMs).toBeCloseTo(
    (2 * stateBytes) / profile.kvBytesPerToken,
  );
  expect([profile.prefixCaching, profileOf({}).prefixCaching]).toEqual([false, true]);
});

test('sparse attention keeps every token, and past its picks reads only the keys of its indexer', () => {
  const profile = profileOf({ model_type: 'deepseek_v32', kv_lora_rank: 512, q_lora_rank: 1536, index_n_heads: 64 });
  expect(profile.kvBytesPerToken).toBe(32 * (1152 + 132));
  expect(profile.window).toMatchObject({ tokens: 2048, share: 0, readShare: expect.closeTo(1152 / (1152 + 132), 2) });
});

test('an encoder of images takes memory, and no time', () => {
  const [blind, seeing] = [{}, { vision_config: { depth: 27, hidden_size: 1152 } }].map(profileOf);
  expect(seeing.kvCacheTokens).toBeLessThan(blind.kvCacheTokens - 6000);
  expect(seeing.batchCost).toEqual(blind.batchCost);
});

test('a config.json may list every matrix of a large mixture', () => {
  const ignore = Array.from({ length: 200_000 }, (_, matrix) => `m${matrix}`);
  const quantization_config = { quant_method: 'fp8' };
  expect(profileOf({ quantization_config: { ...quantization_config, ignore } })).toEqual(
    profileOf({ quantization_config }),
  );
});

test('a model that is like another, with fewer layers, has fewer of each kind', () => {
  const [whole, half] = [36, 18].map(
    (layers) => backendWith(`model: { like: gpt-oss-120b, layers: ${layers} }, gpu: h200`).profile,
  );
  expect([half.kvBytesPerToken, half.window]).toEqual([whole.kvBytesPerToken / 2, whole.window]);
});

const FLOAT = (bits) => ({ type: 'float', num_bits: bits });
const MIXED = {
  quant_algo: 'MIXED_PRECISION',
  quantized_layers: { a: { quant_algo: 'FP8' }, b: { quant_algo: 'W4A16_NVFP4' } },
};
test.each([
  [undefined, { quantization: { quant_algo: 'FP8', kv_cache_quant_algo: 'FP8' } }, 'fp8', 'fp8'],
  [undefined, { quantization: { quant_algo: 'NVFP4', kv_cache_quant_algo: null } }, 'fp4', 'bf16'],
  [undefined, { quantization: { quant_algo: null, kv_cache_quant_algo: 'FP8' } }, 'bf16', 'fp8'],
  [undefined, MIXED, 'fp4', 'bf16'],
  [
    { config_groups: { a: { weights: FLOAT(8) }, b: { weights: FLOAT(4) } }, kv_cache_scheme: FLOAT(8) },
    undefined,
    'fp4',
    'fp8',
  ],
  [{ quant_algo: 'FP8', kv_cache_scheme: 'FP8' }, undefined, 'fp8', 'fp8'],
  [{ quant_method: 'compressed-tensors', kv_cache_scheme: FLOAT(8) }, undefined, 'bf16', 'fp8'],
  [{ quant_method: 'fp8', kv_cache_scheme: null }, undefined, 'fp8', 'bf16'],
])('a config.json with %j, beside %j, is timed as %s with a cache in %s', (inside, beside, precision, cache) => {
  const profileWith = (keys, files) => {
    const texts = Object.entries(files).flatMap(([name, value]) => (value ? [[name, JSON.stringify(value)]] : []));
    const { backends, notes } = scenarioWith(`model: { config: config.json }, gpu: h100${keys}`, {
      server: 'vllm',
      files: Object.fromEntries(texts),
    });
    expect(notes.filter(({ level, code }) => level === 'warning' && code !== 'mixed-precision')).toEqual([]);
    return backends[0].profile;
  };
  expect(
    profileWith('', { 'config.json': { ...DENSE, quantization_config: inside }, 'hf_quant_config.json': beside }),
  ).toEqual(profileWith(`, precision: ${precision}, kvCachePrecision: ${cache}`, { 'config.json': DENSE }));
});

const EXPERTS = { model_type: 'mixtral', num_local_experts: 2, num_experts_per_tok: 1 };
const GROUPS = { config_groups: { a: { weights: FLOAT(8) }, b: { weights: FLOAT(4) } } };
test.each([
  [{ quantization_config: MIXED }, [/^warning .*several precisions; all are timed as fp4, so it may be slower/]],
  [{ quantization_config: GROUPS }, [/^warning .*all are timed as fp4/]],
  [{ ...EXPERTS, quantization_config: MIXED }, [/^info .*its experts are timed as fp4, and the rest as bf16/]],
  [{ ...EXPERTS, quantization_config: { quant_method: 'fp8' }, expert_dtype: 'fp4' }, [/^info /]],
  [{ quantization_config: { quant_algo: 'NVFP4' } }, []],
  [{ quantization_config: { quant_method: 'fp8' } }, []],
])('says how a checkpoint with %j is timed, if it has several precisions', (keys, expected) => {
  const notes = withConfig({ ...DENSE, ...keys }).notes.filter(({ code }) => code === 'mixed-precision');
  expect(notes.map(({ level, message }) => `${level} ${message}`)).toEqual(
    expected.map((pattern) => expect.stringMatching(pattern)),
  );
});

test('a model that also sees is read by its text_config, and integer weights are warned of', () => {
  const { backends, notes } = withConfig({
    model_type: 'mistral3',
    text_config: DENSE,
    quantization_config: { quant_method: 'awq', bits: 4 },
  });
  expect(backends[0].profile.batchCost.readMs).toBeLessThan(withConfig(DENSE).backends[0].profile.batchCost.readMs / 2);
  expect(notes).toContainEqual(
    expect.objectContaining({ level: 'warning', message: expect.stringMatching(/4-bit awq .* timed as fp4/) }),
  );
});

test.each([
  [
    { ...DENSE, model_type: 'jamba', architectures: ['JambaForCausalLM'] },
    /config.json:2:\d+: model_type: .*JambaForCausalLM.* calibrate/,
  ],
  [
    { ...DENSE, layer_types: ['cross_attention', 'full_attention'] },
    /layer_types: its cross_attention layers are not modelled/,
  ],
  [{ ...DENSE, num_kv_shared_layers: 8 }, /config.json:10:\d+: num_kv_shared_layers: may change the model's shape/],
  [{ ...DENSE, attn_type_list: [1, 0] }, /attn_type_list\[1]: lightning attention is not modelled/],
  [{ ...DENSE, layer_types: ['full_attention'] }, /layer_types: has fewer entries than the model has layers/],
  [{ ...DENSE, model_type: 'qwen3_next' }, /linear_num_value_heads: is required/],
  [{ ...DENSE, model_type: 'nemotron_h', hybrid_override_pattern: '*X' }, /hybrid_override_pattern: its X layers/],
  [{ ...DENSE, model_type: 'nemotron_h', hybrid_override_pattern: '-'.repeat(32) }, /with no attention/],
  [{ ...DENSE, n_routed_experts: 8, top_k_experts: 9 }, /top_k_experts: must be from 1 to the 8 experts/],
  [{ ...DENSE, hidden_size: undefined }, /config.json:.* hidden_size: is required/],
  [{ ...DENSE, num_local_experts: 8 }, /num_experts_per_tok: must be from 1 to the 8 experts/],
  [{ temperature: 0.6 }, /has no model_type/],
  [[1], /is not a Hugging Face config.json/],
])('refuses the config.json %#', (config, message) => {
  expect(() => withConfig(config)).toThrow(message);
});

test.each([
  ['vllm/vllm-openai:v0.7.3', [], true],
  ['vllm/vllm-openai:v0.10.2', [], false],
  ['vllm/vllm-openai:v0.18.1', [], false],
  ['vllm/vllm-openai:v0.19.0-cu130', [], true],
  ['vllm/vllm-openai:latest', [], true],
  ['vllm/vllm-openai:v0.21.0', ['--no-scheduler-reserve-full-isl'], false],
  ['registry.invalid/vllm:2.1', [], false],
  ['registry.invalid/vllm:2.1', ['--scheduler-reserve-full-isl'], true],
])('%s with %j waits for room for a whole prompt: %s', (image, flags, waits) => {
  const container = { ...vllm(...flags), image };
  const [{ profile }] = loadCluster([
    deployment('llm', 1, { container }),
    service('llm'),
    route('chat', 'llm'),
  ]).backends;
  expect(profile.reserveFullPrompt ?? true).toBe(waits);
});
