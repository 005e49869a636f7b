import { expect, test } from 'vitest';
import { ModelServer } from './model-server.ts';

const FREE = { perStepMs: 0, perRequestMs: 0, perTokenMs: 0, perContextTokenMs: 0, perAttentionPairMs: 0 };

/** A server whose every step takes 10 ms, so that times can be worked out by hand. */
function serve(changes = {}) {
  const log = [];
  const profile = {
    engines: 1,
    kvCacheTokens: 1000,
    maxRunning: 8,
    contextTokens: 500,
    stepTokenBudget: 100,
    admission: 'preempt',
    stepCost: { ...FREE, perStepMs: 10 },
    tensorCost: { ...FREE, perTokenMs: 1 },
    memoryCost: { ...FREE, perStepMs: 4 },
    ...changes,
  };
  const listener = {
    completed: (job, atMs) => log.push(`${job.owner} ${job.firstTokenMs}-${atMs}`),
    dropped: (job, atMs) => log.push(`${job.owner} dropped ${atMs}`),
  };
  return { server: new ModelServer(profile, listener, 0), log };
}

test('a long prompt is prefilled in chunks, and the last gives the first token', () => {
  const { server, log } = serve();
  const job = server.submit('a', { promptTokens: 250, outputTokens: 5 }, 0);
  expect([29, 30, 49, 50].map((atMs) => server.generatedTokens(job, atMs))).toEqual([0, 1, 2, 3]);
  server.advanceTo(70);
  expect(log).toEqual(['a 30-70']);
  expect(server.nextEventMs()).toBe(Infinity);
});

test('an arrival joins the first step that begins at or after it', () => {
  const { server, log } = serve();
  server.submit('a', { promptTokens: 1, outputTokens: 100 }, 0);
  server.submit('mid-step', { promptTokens: 1, outputTokens: 1 }, 35);
  server.submit('on the boundary', { promptTokens: 1, outputTokens: 1 }, 100);
  server.advanceTo(Infinity);
  expect(log).toEqual(['mid-step 50-50', 'on the boundary 110-110', 'a 10-1000']);
});

test.each([
  ['preempt', ['old 10-400', 'new 10-500'], 1],
  ['reserve', ['old 10-400', 'new 410-800'], 0],
])('%s, when the KV cache cannot hold two requests to their ends', (admission, expected, preemptions) => {
  const { server, log } = serve({ admission, kvCacheTokens: 78 });
  server.submit('old', { promptTokens: 10, outputTokens: 40 }, 0);
  server.submit('new', { promptTokens: 10, outputTokens: 40 }, 0);
  expect(server.stats(1000).engines[0].preemptions).toBe(preemptions);
  expect(log).toEqual(expected);
});

test('a cancelled job frees its slot without a callback, once', () => {
  const { server, log } = serve({ maxRunning: 1 });
  const job = server.submit('a', { promptTokens: 1, outputTokens: 100 }, 0);
  server.submit('b', { promptTokens: 1, outputTokens: 2 }, 0);
  server.cancel(job, 35);
  server.cancel(job, 36);
  expect(server.stats(100).engines[0]).toMatchObject({ abortedRequests: 1, completedRequests: 1, generatedTokens: 5 });
  expect(server.generatedTokens(job, 100)).toBe(3);
  expect(log).toEqual(['b 50-60']);
});

test('a slowdown starts and ends in the middle of a step', () => {
  const { server, log } = serve();
  server.submit('a', { promptTokens: 1, outputTokens: 3 }, 0);
  server.setSlowdown(1000, 5);
  server.setSlowdown(1, 1005);
  server.advanceTo(2000);
  expect(log).toEqual(['a 1009-1029']);
});

test("a restart drops the jobs and the counters, and keeps the faults and the GPU's totals", () => {
  const { server, log } = serve();
  server.setSlowdown(2, 0);
  server.submit('a', { promptTokens: 7, outputTokens: 100 }, 0);
  server.restart(50);
  expect(server.stats(50)).toMatchObject({ startedAtMs: 50, engines: [{ generatedTokens: 0, running: 0 }] });
  expect(server.gpuWork(60)).toEqual({ busyMs: 50, tensorMs: 8, memoryMs: 8 });
  server.submit('b', { promptTokens: 1, outputTokens: 1 }, 100);
  server.advanceTo(200);
  expect(log).toEqual(['a dropped 50', 'b 120-120']);
});

test('refusals are counted', () => {
  const { server } = serve();
  expect(server.submit('a', { promptTokens: 400, outputTokens: 100 }, 0)).toMatchObject({
    owner: 'a',
    firstTokenMs: Number.NaN,
  });
  expect(server.submit('b', { promptTokens: 400, outputTokens: 101 }, 0)).toBe('too-long');
  expect(serve({ kvCacheTokens: 50 }).server.submit('c', { promptTokens: 50, outputTokens: 1 }, 0)).toBe('too-long');
  server.setFailing(true);
  expect(server.submit('d', { promptTokens: 1, outputTokens: 1 }, 0)).toBe('failed');
  expect(server.stats(0)).toMatchObject({ refusedRequests: 1, failedRequests: 1 });
});

test('a request goes to the engine with the fewest jobs', () => {
  const { server } = serve({ engines: 2 });
  server.submit('long', { promptTokens: 1, outputTokens: 100 }, 0);
  for (const atMs of [0, 20, 40]) server.submit('short', { promptTokens: 1, outputTokens: 1 }, atMs);
  expect(server.stats(60).engines.map((engine) => engine.completedRequests)).toEqual([0, 3]);
});

test('following nextEventMs meets every completion on time, at the size of epoch times too', () => {
  const { server, log } = serve({ engines: 2, stepCost: { ...FREE, perStepMs: Math.PI, perContextTokenMs: 0.013 } });
  let nowMs = 1.8e12;
  for (let owner = 0; owner < 50; owner++)
    server.submit(owner, { promptTokens: 10 + owner, outputTokens: 300 - owner }, nowMs);
  let completions = 0;
  for (let events = 0; events < 1000 && completions < 50; events++) {
    expect(server.nextEventMs()).toBeGreaterThan(nowMs);
    nowMs = server.nextEventMs();
    server.advanceTo(nowMs);
    for (const line of log.splice(0)) {
      expect(Number(line.split('-')[1])).toBe(nowMs);
      completions++;
    }
  }
  expect(completions).toBe(50);
});

test('a clock that steps back undoes nothing', () => {
  const { server } = serve();
  server.submit('a', { promptTokens: 1, outputTokens: 100 }, 0);
  expect([500, 300].map((atMs) => server.stats(atMs).engines[0].generatedTokens)).toEqual([50, 50]);
});

test.each([0, -1, 1.5, Number.NaN])('%d tokens is an error', (tokens) => {
  expect(() => serve().server.submit('a', { promptTokens: tokens, outputTokens: 1 }, 0)).toThrow(
    'token counts must be whole and at least 1',
  );
  expect(() => serve().server.submit('a', { promptTokens: 1, outputTokens: tokens }, 0)).toThrow(
    'token counts must be whole and at least 1',
  );
});

test.each([0, Infinity, Number.NaN])('a slowdown of %d is an error', (factor) => {
  expect(() => serve().server.setSlowdown(factor, 0)).toThrow('a slowdown must be a number above 0');
});
