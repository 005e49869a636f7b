import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { CONFIG_VARIABLE, CONTROL, PORTS } from './protocol.ts';
import { ENDLESS, eventsOf, modelClient, modelConfig } from './testing/model-client.ts';

const DIST = fileURLToPath(new URL('../../dist', import.meta.url));
const POD = join(DIST, 'pod.js');
// The port is fixed, so test runs that overlap differ by address.
const HOST = `127.0.0.${20 + (process.pid % 200)}`;
const pod = modelClient(HOST, PORTS.model);

async function startProcess(config) {
  const env = { [CONFIG_VARIABLE]: JSON.stringify(modelConfig(config)) };
  const child = spawn(process.execPath, [POD, 'model', HOST], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exitCode = once(child, 'exit').then(([code]) => code);
  onTestFinished(async () => void (child.kill('SIGKILL') && (await exitCode)));
  await Promise.race([once(child.stdout, 'data'), exitCode]);
  return { child, exitCode };
}

test('a crash ends the process, and the next keeps its faults and stays down until told', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-pod-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const config = { stateFile: join(folder, 'state.json') };
  const first = await startProcess(config);
  await pod.complete({ max_tokens: 10 });
  const broken = expect((await pod.complete(ENDLESS)).text()).rejects.toThrow();
  await pod.setFaults({ failing: true, xid: 79 });
  expect((await pod.put(CONTROL.status, { isUp: false, isReady: false })).status).toBe(204);
  await broken;
  expect(await first.exitCode).toBe(1);

  await startProcess(config);
  await pod.put(CONTROL.status, { isUp: false, isReady: false });
  expect(await pod.status('/health')).toBe(503);
  const { xid, work } = await (await pod.get(CONTROL.gpu)).json();
  expect([xid, work.busyMs > 19]).toEqual([79, true]);
  await pod.put(CONTROL.status, { isUp: true, isReady: true });
  expect([await pod.status('/health'), (await pod.complete()).status]).toEqual([200, 500]);
});

test('SIGTERM refuses new requests and finishes those in flight', async () => {
  const { child, exitCode } = await startProcess({});
  await pod.setFaults({ slowdown: 1e6 });
  const response = await pod.complete({ stream: true });
  child.kill('SIGTERM');
  await expect.poll(() => pod.status('/health'), { timeout: 20_000 }).toBe(503);
  expect((await pod.complete()).status).toBe(503);
  await pod.setFaults({});
  expect((await eventsOf(response)).at(-1).choices[0].finish_reason).toBe('length');
  expect(await exitCode).toBe(0);
});

test.each([
  ['gateway', undefined, 2, 'usage: pod.js model|dcgm|ingress|relay'],
  ['model', undefined, 2, `${CONFIG_VARIABLE}: is not set`],
  ['relay', '{oops', 2, `${CONFIG_VARIABLE}: is not JSON`],
  ['dcgm', '{"hostname":"a","names":"classic"}', 2, `${CONFIG_VARIABLE}: intervalMs: is missing`],
  ['ingress', '{"namespaces":[],"settings":{},"listeners":[]}', 3, 'must run in a pod'],
])('%s with %s exits with %i', (role, config, status, message) => {
  const options = { env: { [CONFIG_VARIABLE]: config }, encoding: 'utf8' };
  const result = spawnSync(process.execPath, [POD, role, HOST], options);
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(message) });
});

test('a model pod loads no package', () => {
  const read = (file) => readFileSync(join(DIST, file), 'utf8');
  const files = new Set(['pod.js', /serve-model-\w+\.js/.exec(read('pod.js'))[0]]);
  for (const file of files) {
    for (const [, imported] of read(file).matchAll(/(?:from|import) "\.\/(.+)"/g)) files.add(imported);
  }
  expect(files.size).toBeGreaterThan(2);
  expect([...files].filter((file) => read(file).includes('node_modules/'))).toEqual([]);
});
