import { describe, expect, test } from 'vitest';
import { GPUS } from './gpus.ts';
import { ModelServer } from './model-server.ts';
import { MODELS } from './models.ts';
import { cacheFor, deriveProfile, ShapeError } from './profile.ts';
import { expertsChosen } from './step-cost.ts';

describe.each(['vllm', 'tensorrt-llm'])('%s', (engine) => {
  const small = { engine, gpu: GPUS.h100, model: MODELS['llama-3.1-8b'], gpusPerPod: 1, precision: 'bf16' };
  const large = { ...small, model: MODELS['llama-3.1-70b'] };

  test.each([
    ['h200', 1, 'fp8'],
    ['b200', 1, 'bf16'],
    ['a100', 4, 'bf16'],
    ['l40s', 4, 'bf16'],
  ])('70B fits %s × %d in %s', (gpu, gpusPerPod, precision) => {
    expect(deriveProfile({ ...large, gpu: GPUS[gpu], gpusPerPod, precision }).kvCacheTokens).toBeGreaterThan(16_384);
  });

  test.each(['a100', 'h100', 'h200', 'l4', 'l40s', 'rtx-pro-6000'])('70B in bf16 does not fit one %s', (gpu) => {
    expect(() => deriveProfile({ ...large, gpu: GPUS[gpu] })).toThrow(ShapeError);
  });

  test.each([
    [large, /needs 134 GiB, and 1 × NVIDIA H100 80GB HBM3 has 7\d GiB usable; use gpusPerPod: 2 or precision: fp8$/],
    [{ ...large, gpu: GPUS.l40s }, /use gpusPerPod: 4$/],
    [
      { ...large, gpusPerPod: 2, engines: 2 },
      /each engine needs .* use gpusPerPod: 4 or precision: fp8 or engines: 1$/,
    ],
    [{ ...small, gpuShare: 0.1 }, /0\.1 of 1 × .* or gpuShare: 1$/],
    [{ ...small, gpusPerPod: 3, engines: 2 }, 'engines: 2 does not divide gpusPerPod: 3; use gpusPerPod: 4'],
    [{ ...small, gpusPerPod: 0 }, 'gpusPerPod must be a whole number, at least 1, not 0'],
    [{ ...small, maxRunning: 1.5 }, 'maxRunning must be a whole number, at least 1, not 1.5'],
    [{ ...small, gpuShare: 2 }, 'gpuShare must be above 0 and at most 1, not 2'],
  ])('an impossible shape says what to change (%#)', (shape, message) => {
    expect(() => deriveProfile(shape)).toThrow(message);
  });

  test('a profile survives JSON', () => {
    const profile = deriveProfile(small);
    expect(JSON.parse(JSON.stringify(profile))).toEqual(profile);
  });

  test('fp8 without FP8 arithmetic halves the weights and nothing else', () => {
    const [bf16, fp8] = ['bf16', 'fp8'].map((precision) => deriveProfile({ ...small, gpu: GPUS.a100, precision }));
    expect(fp8.tensorCost).toEqual(bf16.tensorCost);
    expect(fp8.stepCost).toEqual(bf16.stepCost);
    expect(fp8.batchCost).toEqual({ ...bf16.batchCost, readMs: bf16.batchCost.readMs / 2 });
  });

  test('an fp8 KV cache holds twice the tokens', () => {
    const tokens = (changes) => deriveProfile({ ...small, precision: 'fp8', ...changes }).kvCacheTokens;
    expect(tokens({ kvCachePrecision: 'fp8' }) / tokens({ kvCachePrecision: 'bf16' })).toBeCloseTo(2);
  });

  test('with fp8 weights the KV cache is FP8 for TensorRT-LLM alone', () => {
    const { memory } = deriveProfile({ ...small, gpu: GPUS.h200, precision: 'fp8' });
    expect(memory.kvCachePrecision).toBe(engine === 'vllm' ? 'bf16' : 'fp8');
  });

  test('PCIe slows a pod of several GPUs, and not a pod of one', () => {
    const withNvlink = { ...GPUS.l40s, linkGbPerSecond: 450 };
    const tokenMs = (gpu, gpusPerPod) => deriveProfile({ ...small, gpu, gpusPerPod }).stepCost.perTokenMs;
    expect(tokenMs(GPUS.l40s, 4)).toBeGreaterThan(2 * tokenMs(withNvlink, 4));
    expect(tokenMs(GPUS.l40s, 1)).toBe(tokenMs(withNvlink, 1));
  });

  test('each engine is a pod of its own GPUs', () => {
    expect(deriveProfile({ ...small, gpusPerPod: 2, engines: 2 })).toEqual({ ...deriveProfile(small), engines: 2 });
  });

  test('half a GPU has half the bandwidth and arithmetic, and less than half the KV cache', () => {
    const [whole, half] = [1, 0.5].map((gpuShare) => deriveProfile({ ...small, gpuShare, maxStepTokens: 2048 }));
    expect(half.memoryCost.perStepMs).toBeCloseTo(2 * whole.memoryCost.perStepMs);
    expect(half.tensorCost.perTokenMs).toBeCloseTo(2 * whole.tensorCost.perTokenMs, 6);
    expect(half.kvCacheTokens).toBeLessThan(whole.kvCacheTokens / 2);
  });

  test('8B on an H100 tops out at 25 to 45 requests a second of 512 tokens in and 256 out', () => {
    const server = new ModelServer(deriveProfile(small), { completed() {}, dropped() {} }, 0);
    for (let owner = 0; owner < 10_000; owner++) server.submit(owner, { promptTokens: 512, outputTokens: 256 }, 0);
    const perSecond = server.stats(200_000).engines[0].completedRequests / 200;
    expect(perSecond).toBeGreaterThan(25);
    expect(perSecond).toBeLessThan(45);
    const { busyMs, tensorMs, memoryMs } = server.gpuWork(200_000);
    expect(busyMs).toBeCloseTo(200_000, -2);
    expect(tensorMs + memoryMs).toBeLessThan(busyMs);
  });
});

const podOf = (model, more = {}) =>
  deriveProfile({
    engine: 'vllm',
    gpu: GPUS.h200,
    model: MODELS[model],
    gpusPerPod: 8,
    precision: MODELS[model].precision ?? 'bf16',
    ...more,
  });

test.each([
  ['vllm', 'l40s', 256, 2048],
  ['vllm', 'a100', 256, 2048],
  ['vllm', 'h100', 1024, 8192],
  ['vllm', 'rtx-pro-6000', 1024, 8192],
  ['vllm', 'b200', 1024, 16_384],
  ['sglang', 'l4', 2048, 2048],
  ['sglang', 'h200', 2048, 8192],
  ['tensorrt-llm', 'h100', 2048, 8192],
])('%s on %s starts with a batch of %d and %d tokens a step', (engine, gpu, maxRunning, stepTokenBudget) => {
  expect(podOf('llama-3.1-8b', { engine, gpu: GPUS[gpu], gpusPerPod: 1 })).toMatchObject({
    maxRunning,
    stepTokenBudget,
  });
});

test('a latent cache is copied to every GPU, so a second set of GPUs makes a token no cheaper to read', () => {
  const [eight, sixteen] = [8, 16].map(
    (gpusPerPod) => podOf('deepseek-r1', { gpusPerPod }).memoryCost.perContextTokenMs,
  );
  // 61 layers of 576 values, at 4,800 GB a second.
  expect([eight, sixteen]).toEqual([expect.closeTo((61 * 576 * 2) / 4.8e9, 12), eight]);
});

test('a mixture reads few experts for one token, and nearly all for a long prompt', () => {
  const { experts } = podOf('gpt-oss-120b').batchCost;
  expect(expertsChosen(experts, 1)).toBeCloseTo(4 / 128, 2);
  expect(expertsChosen(experts, 8192)).toBeGreaterThan(0.9);
});

test('gpt-oss fits one H100 in fp4, and half of its layers keep 128 tokens', () => {
  const profile = podOf('gpt-oss-120b', { gpu: GPUS.h100, gpusPerPod: 1 });
  expect([cacheFor(profile, 100), cacheFor(profile, 1128)]).toEqual([100, 628]);
});
