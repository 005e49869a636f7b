import { describe, expect, test } from 'vitest';
import { GPUS, MODELS } from './hardware.ts';
import { ModelServer } from './model-server.ts';
import { deriveProfile, ShapeError } from './profile.ts';

describe.each(['vllm', 'tensorrt-llm'])('%s', (engine) => {
  const small = { engine, gpu: GPUS.h100, model: MODELS['llama-3.1-8b'], gpusPerPod: 1, precision: 'bf16' };
  const large = { ...small, model: MODELS['llama-3.1-70b'] };

  test.each([
    ['h200', 1, 'fp8'],
    ['h100', 2, 'bf16'],
    ['a100', 4, 'bf16'],
    ['l40s', 4, 'bf16'],
  ])('70B fits %s × %d in %s', (gpu, gpusPerPod, precision) => {
    expect(deriveProfile({ ...large, gpu: GPUS[gpu], gpusPerPod, precision }).kvCacheTokens).toBeGreaterThan(16_384);
  });

  test.each(Object.keys(GPUS))('70B in bf16 does not fit one %s', (gpu) => {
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
    expect(fp8.memoryCost).toEqual({ ...bf16.memoryCost, perStepMs: bf16.memoryCost.perStepMs / 2 });
  });

  test('an fp8 KV cache holds twice the tokens', () => {
    const tokens = (changes) => deriveProfile({ ...small, precision: 'fp8', ...changes }).kvCacheTokens;
    expect(tokens({ kvCachePrecision: 'fp8' }) / tokens({ kvCachePrecision: 'bf16' })).toBeCloseTo(2);
  });

  test('with fp8 weights the KV cache is FP8 on an H200, and on an H100 for TensorRT-LLM alone', () => {
    for (const [gpu, kvCachePrecision] of [
      [GPUS.h200, 'fp8'],
      [GPUS.h100, engine === 'vllm' ? 'bf16' : 'fp8'],
    ]) {
      const shape = { ...small, gpu, precision: 'fp8' };
      expect(deriveProfile(shape)).toEqual(deriveProfile({ ...shape, kvCachePrecision }));
    }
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
    const [whole, half] = [1, 0.5].map((gpuShare) => deriveProfile({ ...small, gpuShare }));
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
    expect(busyMs).toBeCloseTo(200_000);
    expect(tensorMs + memoryMs).toBeLessThan(busyMs);
  });
});
