import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_OUTPUT_BYTES } from '../ports/script-runner.ts';
import { runPython } from '../script/python.ts';
import { checkScriptServer, remoteRunner, serveScripts } from './script-socket.ts';

const JOB = { source: 'print(input())', fileName: 'echo.py', input: 'é', timeoutMs: 20_000 };
const ENDING = { stdout: 'é\n', stderr: '', exitCode: 0 };

let socketPath: string;
beforeEach(() => {
  const folder = mkdtempSync(join(tmpdir(), 'weighbridge-'));
  socketPath = join(folder, 'socket');
  return () => rmSync(folder, { recursive: true });
});

async function serve(run, shouldStop = () => false) {
  const server = await serveScripts(socketPath, run, shouldStop);
  onTestFinished(() => server.close().closeAllConnections());
  return server;
}

test('waits for a runner that is still starting', async () => {
  const ending = remoteRunner(socketPath)(JOB);
  await expect(checkScriptServer(socketPath)).rejects.toThrow('ENOENT');
  await serve(runPython);
  expect(await ending).toEqual(ENDING);
  await checkScriptServer(socketPath);
});

test('says when there is no runner', async () => {
  await expect(remoteRunner(socketPath, { patienceMs: 300 })(JOB)).rejects.toThrow(/did not take the script: ENOENT/);
});

test('a script that takes the runner down is not run again', async () => {
  const run = vi.fn(async () => server.closeAllConnections());
  const server = await serve(run);
  await expect(remoteRunner(socketPath)(JOB)).rejects.toThrow('was lost while the script ran');
  expect(run).toHaveBeenCalledOnce();
});

test('gives up on a runner that has stopped', async () => {
  await serve(() => new Promise(() => {}));
  await expect(remoteRunner(socketPath, { patienceMs: 500 })({ ...JOB, timeoutMs: 1 })).rejects.toThrow(/answer/);
});

test('runs eight at once, and the rest afterwards', async () => {
  let [running, most] = [0, 0];
  const gate = new EventTarget();
  const opened = once(gate, 'open');
  await serve(async () => {
    most = Math.max(most, ++running);
    if (running === 8) setTimeout(() => gate.dispatchEvent(new Event('open')), 200);
    await opened;
    running -= 1;
    return ENDING;
  });
  const endings = await Promise.all(Array(12).fill(JOB).map(remoteRunner(socketPath)));
  expect([most, endings]).toEqual([8, Array(12).fill(ENDING)]);
});

test('the largest ending arrives whole from a runner that then stops', async () => {
  const flood = '\0'.repeat(MAX_OUTPUT_BYTES);
  const ending = { stdout: flood, stderr: flood, exitCode: null, stopped: 'flood' };
  const closed = once(
    await serve(
      async () => ending,
      () => true,
    ),
    'close',
  );
  expect(await remoteRunner(socketPath)(JOB)).toEqual(ending);
  await closed;
});

test.each([
  ['its answer is garbled', '{"ending":{"stdout":1}}'],
  ['the script runner failed: no python3', '{"error":"no python3"}'],
  ['(the message is not JSON)', 'hunter2'],
  ['is over 16 MiB', ' '.repeat(17 * 2 ** 20)],
])('refuses an answer: %s', async (message, body) => {
  const server = createServer((request, response) => request.resume().on('end', () => response.end(body)));
  await once(server.listen(socketPath), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await expect(remoteRunner(socketPath)(JOB)).rejects.toThrow(message);
});
