import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { ENDLESS, modelConfig, startStandaloneModel } from './testing/model-client.ts';

test('a client that hangs up ends every request that it had pipelined', async () => {
  const model = await startStandaloneModel();
  const body = JSON.stringify({ prompt: 'one', ...ENDLESS });
  const socket = connect(model.port, '127.0.0.1').resume();
  socket.write(`POST /v1/completions HTTP/1.1\r\nhost: x\r\ncontent-length: ${body.length}\r\n\r\n${body}`.repeat(5));
  const running = () => expect.poll(() => model.metric('vllm:num_requests_running'), { timeout: 20_000 });
  await running().toBe(5);
  socket.destroy();
  await running().toBe(0);
});

test("a prompt's own words decide what the cache holds", async () => {
  const model = await startStandaloneModel({ profile: { ...modelConfig().profile, prefixCaching: true } });
  const words = (word, count) => `${word} `.repeat(count);
  for (const prompt of [words('a', 40) + words('b', 40), words('a', 40) + words('c', 40), words('d', 80)])
    await model.complete({ prompt });
  expect(await model.metric('vllm:prefix_cache_hits_total')).toBe(32);
});
