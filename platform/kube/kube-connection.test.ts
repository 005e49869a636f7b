import { once } from 'node:events';
import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { watchCluster } from './kube-cluster.ts';
import { KubeConnection } from './kube-connection.ts';
import { configFor } from './testing/mock-api-server.ts';

const REQUEST = { method: 'GET', path: '/version' } as const;

/** Real sockets, which msw does not have. */
async function serve(handler) {
  const sockets = [];
  const server = createServer(handler).on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { sockets, config: configFor(`http://127.0.0.1:${server.address().port}`) };
}

test('calls share one connection, and follow a token that rotates', async () => {
  const { config, sockets } = await serve((request, response) => response.end(request.headers.authorization));
  const connection = new KubeConnection(config, 10_000);
  for (const token of ['a', 'b', 'c']) {
    config.users[0].token = token;
    expect(await connection.text(REQUEST)).toBe(`Bearer ${token}`);
  }
  expect(sockets).toHaveLength(1);
});

test('a connection that drops before or during the answer is retried', async () => {
  const answers = [
    (response) => response.destroy(),
    (response) => response.write('{"maj', () => response.destroy()),
    (response) => response.end('{"major":"1"}'),
  ];
  const { config } = await serve((_, response) => answers.shift()(response));
  expect(await new KubeConnection(config, 10_000).json(REQUEST)).toEqual({ major: '1' });
});

test('an answer that stalls halfway is a time-out', async () => {
  const { config } = await serve((_, response) => response.write('{'));
  await expect(new KubeConnection(config, 200).text(REQUEST)).rejects.toThrow('got no answer within 200 ms');
});

test.each([
  ['is open', (response) => response.flushHeaders()],
  ['has had no answer', () => {}],
])('closing a cluster hangs up a watch that %s', async (_, answerWatch) => {
  let watchSocket: Socket;
  const { config } = await serve((request, response) => {
    if (!request.url.includes('watch=true')) return response.end('{"metadata":{"resourceVersion":"1"},"items":[]}');
    watchSocket = request.socket;
    answerWatch(response);
  });
  const onError = vi.fn();
  const cluster = await watchCluster(config, { kinds: ['Pod'], onError });
  await vi.waitUntil(() => watchSocket, 10_000);
  cluster.close();
  await vi.waitUntil(() => watchSocket.destroyed, 10_000);
  expect(onError).not.toHaveBeenCalled();
});

test('a 410 event is heard although the server ends the watch with it', async () => {
  let lists = 0;
  const { config } = await serve((request, response) => {
    if (request.url.includes('watch=true')) response.end('{"type":"ERROR","object":{"kind":"Status","code":410}}\n');
    else response.end(JSON.stringify({ metadata: { resourceVersion: String(++lists) }, items: [] }));
  });
  const cluster = await watchCluster(config, { kinds: ['Pod'], onError: vi.fn() });
  onTestFinished(() => cluster.close());
  await expect.poll(() => lists, { timeout: 10_000 }).toBeGreaterThan(1);
});

test('a watch whose connection is cut resumes after its last event', async () => {
  const watches = [];
  const { config } = await serve((request, response) => {
    if (!request.url.includes('watch=true')) return response.end('{"metadata":{"resourceVersion":"1"},"items":[]}');
    watches.push({ request, response });
    response.write('{"type":"ADDED","object":{"metadata":{"name":"a","resourceVersion":"7"}}}\n{"type":"MOD');
  });
  const cluster = await watchCluster(config, { kinds: ['Pod'], onError: vi.fn() });
  onTestFinished(() => cluster.close());
  await vi.waitUntil(() => cluster.get('Pod', 'default', 'a'), 10_000);
  watches[0].response.socket.resetAndDestroy();
  await expect.poll(() => watches[1]?.request.url, { timeout: 10_000 }).toContain('resourceVersion=7&');
});
