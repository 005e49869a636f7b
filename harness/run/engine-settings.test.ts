import { expect, test } from 'vitest';
import { analyzer, backend, load, runSketch, sketch } from '../../testing/run-sketch.ts';

const throttling = analyzer(['vLLM'], { enabled: true, aggressiveness: 'high' });
const highestStep = ({ timeline }) => Math.max(...timeline.map(({ capacityReduction }) => capacityReduction));
const warningsOf = ({ notices }) => notices.filter(({ level }) => level === 'warning').map(({ message }) => message);

test("900 clients on two H100 pods are throttled with version 1's batch, and not with vLLM's own", async () => {
  const crowd = { backends: [backend('llama', 2)], analyzer: throttling, load: [load({ concurrency: 900 })] };
  expect(highestStep(await runSketch({ ...crowd, version: 1 }))).toBeGreaterThan(0);
  expect((await runSketch({ ...crowd, version: 2 })).summary.rejected).toBe(0);
});

test('the ladder sees a full cache with no queue', async () => {
  const nearlyFull = (concurrency) => ({
    version: 2,
    backends: [backend('llama', 1, { kvCacheTokens: 100_000 })],
    analyzer: throttling,
    load: [load({ concurrency, promptTokens: 9600, outputTokens: 200 })],
  });
  expect(highestStep(await runSketch(nearlyFull(11)))).toBeGreaterThan(0);
  expect(highestStep(await runSketch(nearlyFull(8)))).toBe(0);
});

test('requests past maxQueued fail at once, so the rest wait little', async () => {
  const overloaded = (more) =>
    runSketch({ backends: [backend('llama', 1, { maxRunning: 8, ...more })], load: [load({ rate: 10 })] });
  const [bounded, unbounded] = [(await overloaded({ maxQueued: 4 })).summary, (await overloaded({})).summary];
  expect(unbounded).toMatchObject({ failed: 0, ttftMs: { p99: expect.toSatisfy((p99) => p99 > 60_000) } });
  expect(bounded.failed).toBeGreaterThan(500);
  expect(bounded.ttftMs.p99).toBeLessThan(3000);
});

test('SGLang is balanced as the engine of a NIM, and under any other source the run warns', async () => {
  const under = (source) =>
    runSketch({
      version: 2,
      backends: [backend('llama', 4, { server: 'sglang' })],
      analyzer: analyzer([source]),
      events: [{ at: '0s', do: 'slow-down', pod: 'llama-0', factor: 4 }],
    });
  const [asNim, asVllm] = [await under('NIM'), await under('vLLM')];
  expect(asNim.timeline.at(-1).weights['llama-0']).toBeLessThan(15);
  expect(warningsOf(asNim)).toEqual([]);
  expect(asVllm.timeline.at(-1).weights['llama-0']).toBe(25);
  expect(warningsOf(asVllm).join()).toMatch(/sglang.*NIM/i);
});

test('version 1 keeps the fp8 cache that it gave an fp8 model on vLLM and an H200, and to nothing else', () => {
  const cacheOf = (more) => sketch({ backends: [backend('llama', 1, more)] }).backends[0].profile.kvCacheTokens;
  const had = { gpu: 'h200', precision: 'fp8' };
  expect(cacheOf(had)).toBe(cacheOf({ ...had, kvCachePrecision: 'fp8' }));
  expect(cacheOf(had)).toBeGreaterThan(cacheOf({ ...had, kvCachePrecision: 'bf16' }));
  for (const other of [{ ...had, gpu: 'h100' }, { gpu: 'h200' }])
    expect(cacheOf(other)).toBe(cacheOf({ ...other, kvCachePrecision: 'bf16' }));
});
