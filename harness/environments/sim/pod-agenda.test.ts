import { expect, it } from 'vitest';
import { analyzer, backend, load, runSketch } from '../../../testing/run-sketch.ts';

it('gives the same result whether requests are put off or served one by one', async () => {
  const run = (client) =>
    runSketch({
      duration: '5m',
      backends: [backend('llama', 4, { maxRunning: 32 })],
      analyzer: analyzer(['vLLM', 'DCGM'], { enabled: true, aggressiveness: 'high' }),
      load: [load({ rate: 20, client }), load({ rate: 90, from: '2m', until: '170s' })],
      events: [
        { at: '13s', until: '41s', do: 'slow-down', pod: 'llama-0', factor: 3 },
        { at: '27s', do: 'crash', pod: 'llama-1' },
        { at: '55s', until: '66s', do: 'fail-requests', pod: 'llama-2' },
        { at: '83s', do: 'replace', pod: 'llama-3' },
      ],
    });
  // A client that might time out needs every ending on time, even if none ever does.
  const [putOff, oneByOne] = [await run({}), await run({ timeout: '1h' })];
  expect(putOff.summary).toEqual(oneByOne.summary);
  expect(putOff.timeline).toEqual(oneByOne.timeline);
  expect(Math.min(putOff.summary.rejected, putOff.summary.failed)).toBeGreaterThan(0);
});
