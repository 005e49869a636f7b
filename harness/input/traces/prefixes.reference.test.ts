import { expect, test } from 'vitest';
import { backend, runSketch } from '../../../testing/run-sketch.ts';
import { sharedPath } from '../../../testing/shared.ts';

test("with room for everything, one pod finds the 37% of the Mooncake trace's prompt tokens that repeat", async () => {
  const trace = sharedPath('data/traces/mooncake_conversation.jsonl');
  const { summary } = await runSketch({
    ...{ version: 2, duration: '10h', analyzer: 'none' },
    backends: [backend('llama', 1, { kvCacheTokens: 1e9 })],
    load: [{ route: 'chat', trace, speed: 0.1 }],
  });
  expect(summary.completed).toBe(summary.requests);
  expect(Math.round(summary.cacheHitPercent)).toBe(37);
});
