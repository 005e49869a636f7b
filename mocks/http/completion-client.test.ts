import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { remoteWorker } from './completion-client.ts';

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
