import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { connectThroughRelay, serveRelay } from './serve-relay.ts';
import { startModel } from './testing/model-client.ts';
import { outcomeOf, startEcho } from './testing/tcp.ts';

const LOCAL = { host: '127.0.0.1', port: 0 };

async function startRelay() {
  const relay = await serveRelay({ cidrs: ['127.0.0.2/31'] }, LOCAL);
  onTestFinished(relay.close);
  return { ...relay, open: () => connect({ host: '127.0.0.1', port: relay.port, noDelay: true }) };
}

test('it answers a ping', async () => {
  expect(await outcomeOf((await startRelay()).open().end('ping\n'))).toEqual({ text: 'pong\n' });
});

test.each([0, 5, 1_000_000])('%i bytes that follow the line arrive, and so does a half-close', async (bytes) => {
  const [relay, echo] = [await startRelay(), await startEcho('127.0.0.3')];
  const payload = 'x'.repeat(bytes);
  const socket = relay.open();
  socket.write('127.0.');
  await sleep(10);
  expect(await outcomeOf(socket.end(`0.3:${echo.port}\n${payload}`))).toEqual({ text: `127.0.0.3 ${payload}` });
});

test.each(['client', 'pod'])('a reset by the %s reaches the other end', async (side) => {
  const [relay, echo] = [await startRelay(), await startEcho('127.0.0.2')];
  const client = connectThroughRelay(relay.port, '127.0.0.2', echo.port);
  const outcome = outcomeOf(client);
  client.write('hello');
  await expect.poll(() => echo.connections[0]?.chunks.length, { timeout: 20_000 }).toBe(1);
  const [pod] = echo.connections;
  (side === 'client' ? client : pod.socket).resetAndDestroy();
  expect((await (side === 'client' ? pod.outcome : outcome)).code).toBe('ECONNRESET');
});

test.each(['127.0.0.1:PORT\n', 'localhost:PORT\n', '127.0.0.2:99999\n', '127.0.0.2\n', '\n', 'x'.repeat(99)])(
  'it closes on %j and dials nothing',
  async (line) => {
    const [relay, outside] = [await startRelay(), await startEcho('127.0.0.1')];
    const socket = relay.open();
    socket.write(line.replace('PORT', outside.port));
    expect([(await outcomeOf(socket)).text, outside.connections]).toEqual(['', []]);
  },
);

test('a pod that is gone resets the client', async () => {
  const [relay, gone] = [await startRelay(), await startEcho('127.0.0.2')];
  await gone.close();
  expect(await outcomeOf(connectThroughRelay(relay.port, '127.0.0.2', gone.port))).toMatchObject({
    code: 'ECONNRESET',
  });
});

test('an HTTP agent keeps its connection through it', async () => {
  const [relay, pod] = [await startRelay(), await startModel({}, { host: '127.0.0.2' })];
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  let connections = 0;
  agent.createConnection = ({ host, port }) => {
    connections++;
    return connectThroughRelay(relay.port, host, Number(port));
  };
  for (let round = 0; round < 3; round++) {
    const [response] = await once(get(`${pod.url}/v1/models`, { agent }), 'response');
    expect(await json(response)).toMatchObject({ object: 'list' });
  }
  expect(connections).toBe(1);
});

test('a bad range is named', async () => {
  await expect(serveRelay({ cidrs: ['127.0.0.0/8', '127.0.0.0/33'] }, LOCAL)).rejects.toThrow('cidrs[1]');
});
