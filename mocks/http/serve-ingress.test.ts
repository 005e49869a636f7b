import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CAPACITY_ANNOTATION } from '../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../platform/annotations/weights.ts';
import { MemoryCluster } from '../../platform/memory-cluster.ts';
import { processClock } from '../../platform/real-clock.ts';
import { putService, routeObject } from '../../platform/testing/objects.ts';
import { Pool } from '../ingress/pool.ts';
import { CONTROL, POD_HEADER } from './protocol.ts';
import { serveIngress } from './serve-ingress.ts';
import { listen } from './sockets.ts';
import { ENDLESS, eventsOf, modelClient, startModel } from './testing/model-client.ts';
import { outcomeOf, startEcho } from './testing/tcp.ts';

const PATIENT = { timeout: 20_000, interval: 10 };
const KINDS = ['HTTPRoute', 'L4Route'];
const ONE_AT_A_TIME = { [CAPACITY_ANNOTATION]: '{"percent":50,"connectionLimit":1}' };
const rawRequest = (body, extraBytes = 0) =>
  `POST /v1/completions HTTP/1.1\r\nhost: chat\r\ncontent-length: ${body.length + extraBytes}\r\n\r\n${body}`;

async function startIngress(kind, upstreamPort, { pods = { a: '127.0.0.2' }, annotations, policy = 'analyzer' } = {}) {
  const cluster = new MemoryCluster(processClock);
  const route = { ...routeObject('chat', [{ llama: 1 }], annotations), kind };
  putService(cluster, 'llama', pods);
  cluster.put(route);
  const settings = { scope: 'route', replicas: 1, profile: 'standard', policy, annotationDelayMs: 0 };
  const listeners = [{ port: 0, route: { kind, namespace: 'default', name: 'chat' }, rule: 0 }];
  const [connects, disconnects] = [vi.spyOn(Pool.prototype, 'connect'), vi.spyOn(Pool.prototype, 'disconnect')];
  const options = { host: '127.0.0.1', port: 0, cluster, upstreamPort };
  const ingress = await serveIngress({ namespaces: ['default'], settings, listeners }, options);
  const held = () => connects.mock.results.filter(({ value }) => value.member).length - disconnects.mock.calls.length;
  onTestFinished(async () => {
    await ingress.close();
    await vi.waitFor(() => expect(held()).toBe(0), PATIENT).finally(() => vi.restoreAllMocks());
  });
  const [port] = ingress.listenerPorts;
  return {
    ...modelClient('127.0.0.1', port),
    held,
    open: () => connect(port, '127.0.0.1'),
    annotate: (weights) => cluster.patch(route, { metadata: { annotations: { [WEIGHTS_ANNOTATION]: weights } } }),
    log: async () => (await modelClient('127.0.0.1', ingress.port).get(CONTROL.log)).json(),
  };
}

const startFirstPod = () => startModel({ name: 'a' }, { host: '127.0.0.2' });

async function startPair(kind, policy) {
  const { port } = await startFirstPod();
  await startModel({ name: 'b' }, { host: '127.0.0.3', port });
  return startIngress(kind, port, { pods: { a: '127.0.0.2', b: '127.0.0.3' }, policy });
}

test('an HTTPRoute follows its weights request by request, and logs what it read', async () => {
  const startMs = processClock.nowMs();
  const ingress = await startPair('HTTPRoute', 'analyzer');
  await ingress.annotate('{"llama":{"127.0.0.2":80,"127.0.0.3":20}}');
  await expect.poll(async () => (await ingress.log()).at(-1).view.rules[0][0].percent, PATIENT).toBe(80);
  const counts = { a: 0, b: 0 };
  for (let sent = 0; sent < 20; sent++) {
    const response = await ingress.complete({ stream: true });
    await eventsOf(response);
    counts[response.headers.get(POD_HEADER)]++;
  }
  expect(counts).toEqual({ a: 16, b: 4 });
  await ingress.annotate('{oops');
  await expect.poll(async () => (await ingress.log()).find(({ code }) => code)?.atMs, PATIENT).toBeGreaterThan(startMs);
});

test.each([
  ['analyzer', 1],
  ['least-outstanding', 2],
])('under %s, two requests on one connection of an L4Route reach %i pods', async (policy, pods) => {
  const socket = (await startPair('L4Route', policy)).open();
  let text = '';
  socket.on('data', (chunk) => (text += chunk)).write(rawRequest('{"prompt":"hi"}').repeat(2));
  const names = () => text.match(new RegExp(`${POD_HEADER}: \\w`, 'g'));
  await expect.poll(names, PATIENT).toHaveLength(2);
  expect(new Set(names()).size).toBe(pods);
  socket.destroy();
});

test.each(KINDS)('%s: a hang-up frees the pod and the pool, even with a request queued or half sent', async (kind) => {
  const pod = await startFirstPod();
  const ingress = await startIngress(kind, pod.port);
  const socket = ingress.open().resume();
  socket.write(rawRequest(JSON.stringify({ prompt: 'hi', ...ENDLESS })) + rawRequest('{', 99));
  await expect.poll(() => pod.metric('vllm:num_requests_running'), PATIENT).toBe(1);
  socket.destroy();
  await expect.poll(() => pod.metric('vllm:num_requests_running'), PATIENT).toBe(0);
  await expect.poll(ingress.held, PATIENT).toBe(0);
});

test.each(KINDS)('%s: a pod that dies breaks its streams, and is then named in a 500', async (kind) => {
  const pod = await startFirstPod();
  const ingress = await startIngress(kind, pod.port);
  const stream = await ingress.complete(ENDLESS);
  await Promise.all([expect(stream.text()).rejects.toThrow(), pod.close()]);
  const response = await ingress.complete();
  expect([response.status, response.headers.get(POD_HEADER)]).toEqual([500, 'a']);
});

test.each(KINDS)('%s: no member gives a 500 that names no pod', async (kind) => {
  const response = await (await startIngress(kind, (await startFirstPod()).port, { pods: {} })).complete();
  expect([response.status, response.headers.get(POD_HEADER)]).toEqual([500, null]);
});

test('an HTTPRoute answers 429 at its limit, until a place is free', async () => {
  const ingress = await startIngress('HTTPRoute', (await startFirstPod()).port, { annotations: ONE_AT_A_TIME });
  const holder = await ingress.complete(ENDLESS);
  expect((await ingress.complete()).status).toBe(429);
  await holder.body.cancel();
  await expect.poll(async () => (await ingress.complete()).status, PATIENT).toBe(200);
});

test('an L4Route resets at its limit, and passes any bytes and a half-close', async () => {
  const ingress = await startIngress('L4Route', (await startEcho('127.0.0.2')).port, { annotations: ONE_AT_A_TIME });
  const holder = ingress.open();
  await expect.poll(ingress.held, PATIENT).toBe(1);
  expect(await outcomeOf(ingress.open())).toEqual({ text: '', code: 'ECONNRESET' });
  expect(await outcomeOf(holder.end('not HTTP'))).toEqual({ text: '127.0.0.2 not HTTP' });
});

test('an HTTPRoute keeps its connection to a member', async () => {
  let connections = 0;
  const member = createServer((socket) => {
    connections++;
    socket.on('error', () => {}).on('data', () => socket.write('HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok'));
  });
  const { port, close } = await listen(member, { host: '127.0.0.2', port: 0 });
  onTestFinished(close);
  const ingress = await startIngress('HTTPRoute', port);
  for (let sent = 0; sent < 5; sent++) expect(await (await ingress.get('/any')).text()).toBe('ok');
  expect(connections).toBe(1);
});

test.each(KINDS)('%s: a member that never takes the connection is given up', async (kind) => {
  // A process that is stuck, with a full queue, lets handshakes go unanswered, as a vanished pod does.
  const stuck = `const server = net.createServer().listen({ host: '127.0.0.2', port: 0, backlog: 1 }, () => {
    fs.writeSync(1, String(server.address().port));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000);
  })`;
  const child = spawn(process.execPath, ['-e', stuck]);
  onTestFinished(() => void child.kill());
  const port = Number(await once(child.stdout, 'data'));
  const queued = Array.from({ length: 4 }, () => connect(port, '127.0.0.2').on('error', () => {}));
  const response = await (await startIngress(kind, port)).complete();
  for (const socket of queued) socket.destroy();
  expect([response.status, response.headers.get(POD_HEADER)]).toEqual([500, 'a']);
});
