import { expect, test } from 'vitest';
import { backend, failuresOf, load, runSketch } from '../../../testing/run-sketch.ts';
import { startArrivals } from './arrivals.ts';

const run = async (arrivals, { pods = 1, pod = {}, policy = 'round-robin', ...changes } = {}) =>
  runSketch(
    { version: 2, backends: [backend('llama', pods, pod)], load: [load({ rate: 2, ...arrivals })], ...changes },
    { policy },
  );
const SHARED = { promptTokens: 4000, outputTokens: 50, sharedPrefix: { tokens: 3200, groups: 2 } };
const CHATS = { promptTokens: 640, outputTokens: 160, until: '1m', session: { turns: 3, thinkTime: '2s' } };

test('a shared prefix is served from the cache, which shortens the first token and shows in the counters', async () => {
  const query = 'sum(vllm:prefix_cache_hits_total) / sum(vllm:prefix_cache_queries_total)';
  const cached = await run(SHARED, { expect: [{ check: 'promql', query, from: '90s', min: 0.78, max: 0.8 }] });
  const plain = await run(SHARED, { pod: { prefixCaching: false } });
  expect(failuresOf(cached)).toEqual([]);
  expect(cached.summary.cacheHitPercent).toBeCloseTo(80 * (1 - 2 / cached.summary.requests), 1);
  expect(plain.summary.cacheHitPercent).toBe(0);
  expect(cached.summary.ttftMs.p50).toBeLessThan(plain.summary.ttftMs.p50 / 2);
});

test('a cache that is too small for the prefixes evicts them, and a restart empties it', async () => {
  const many = { ...SHARED, rate: 4, sharedPrefix: { tokens: 3200, groups: 40 } };
  const hits = [{ check: 'cache-hits', from: '80s', until: '90s', min: 0 }];
  const hitsOf = async (changes) => (await run(many, { expect: hits, ...changes })).expectations[0].observed;
  expect(await hitsOf({})).toBeGreaterThan(75);
  expect(await hitsOf({ pod: { kvCacheTokens: 40_000, maxContextTokens: 8000 } })).toBeLessThan(30);
  expect(await hitsOf({ events: [{ at: '75s', until: '79s', do: 'crash', pod: 'llama-0' }] })).toBeLessThan(50);
});

test('each turn sends the conversation again, and every policy gets the same conversations', async () => {
  const [one, rotated, picked] = [
    await run(CHATS, { load: [load({ ...CHATS, until: undefined, concurrency: 4, requests: 20 })] }),
    await run(CHATS, { pods: 4 }),
    await run(CHATS, { pods: 4, policy: 'endpoint-picker' }),
  ];
  // Prompts of 640, 1,440 and 2,240 tokens find all but the last block of the 800 and 1,600 that came before.
  expect(one.summary).toMatchObject({ requests: 60, cacheHitPercent: expect.closeTo((100 * (784 + 1584)) / 4320, 1) });
  expect(Math.abs(picked.summary.requests - rotated.summary.requests)).toBeLessThan(4);
  expect(picked.summary.cacheHitPercent).toBeGreaterThan(2 * rotated.summary.cacheHitPercent);
});

test.each([5, 1000])('conversations of %i turns are the same in whatever order their answers come', (turns) => {
  const spread = { min: 1, max: 1000 };
  const sizes = { promptTokens: spread, outputTokens: spread, session: { turns, thinkMs: spread } };
  const plan = { fromMs: 0, untilMs: Infinity, arrivals: { kind: 'concurrency', clients: 3, requests: 3, ...sizes } };
  const sizesWith = (answerMs) => {
    const arrivals = startArrivals(plan, 1, 0);
    const seen = [];
    while (arrivals.atMs < Infinity) {
      const { atMs, promptTokens, outputTokens, sequel } = arrivals;
      seen.push(`${promptTokens} ${outputTokens}`);
      arrivals.advance();
      arrivals.release(atMs + answerMs(outputTokens), sequel);
    }
    return seen;
  };
  const [quick, slow] = [sizesWith(() => 1), sizesWith((tokens) => tokens ** 2)];
  expect(new Set(quick).size).toBe(3 * turns);
  expect(slow).not.toEqual(quick);
  expect(slow.toSorted()).toEqual(quick.toSorted());
});
