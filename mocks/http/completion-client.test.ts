import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { remoteWorker } from './completion-client.ts';
import { CONTROL } from './protocol.ts';
import { startModel } from './testing/model-client.ts';

test("a worker gets the client's prompt, and the frontend hears of its first token before its end", async () => {
  let body = {};
  const server = createServer(async (request, response) => {
    body = await json(request);
    response.end('data: {"text":"word "}\n\n');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const link = remoteWorker({ id: 'a', host: '127.0.0.1', port: server.address().port, cacheTokens: 100 }, () => {});
  const heard = [];
  await new Promise((resolve) => {
    const owner = {
      jobStarted: () => heard.push('started'),
      jobEnded: (_, completed) => resolve(heard.push(completed)),
    };
    link.submit(owner, { promptTokens: 2, outputTokens: 1, prompt: [7, 8] }, 0);
  });
  expect(body).toMatchObject({ prompt: [7, 8], max_tokens: 1 });
  expect(heard).toEqual(['started', true]);
});

test('a frontend passes the words of a prompt on to its worker', async () => {
  const worker = await startModel();
  const frontend = await startModel({ server: 'dynamo', graph: { router: 'kv' } });
  await frontend.put(CONTROL.workers, [
    { id: 'a', role: 'decode', host: '127.0.0.1', port: worker.port, cacheTokens: 1000 },
  ]);
  const response = await frontend.complete({ prompt: 'one two three four' });
  expect((await response.json()).usage).toMatchObject({ prompt_tokens: 4, completion_tokens: 3 });
  expect(await worker.metric('vllm:prompt_tokens_total')).toBe(4);
});
