import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { main } from '../main.ts';

/** Makes a server of the test's own the current context, under the name `test`. */
async function useApiServer(respond) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(`${request.method} ${request.url.split('?')[0]}`);
    respond(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test' } }],
    clusters: [{ name: 'test', cluster }],
  };
  vi.stubEnv('KUBECONFIG', join(folderWith({ config: JSON.stringify(config) }), 'config'));
  return requests;
}

beforeEach(() => void vi.stubEnv('KUBERNETES_SERVICE_HOST', ''));
afterEach(() => void vi.unstubAllEnvs());

test.each([
  [[], 'name the cluster with --context'],
  [['--context', 'other'], 'no context is named "other"'],
  [['--context', 'test', '--port', '65536'], 'Write a whole number from 0 to 65535'],
  [['--context', 'test', '--namespace', ''], 'Write the name of a namespace'],
  [['--context', 'test', '--lease-namespace', 'A'], "'A' is invalid. Write the name of a namespace"],
  [['--context', 'test', '--prometheus', '127.0.0.1:9090'], '--prometheus needs an http'],
  [['--context', 'test', '--settings', '{"assumptions":{"rampUp":40}}'], '--settings:1:26: assumptions.rampUp'],
  [['--run-scripts'], '--run-scripts needs --context'],
  [['--context', 'test', '--run-scripts', '--script-runner', 'socket'], 'not both'],
  [['--context', 'test', '--script-runner', ''], '--script-runner needs the path'],
  [['--context', 'test', '--settings', 'absent.json'], 'absent.json: no such file'],
])('refuses %j before it reaches any cluster', async (args, message) => {
  const requests = await useApiServer((response) => response.writeHead(403).end());
  const { code, stderr } = await weighbridge('analyzer', '--write', ...args);
  expect([code, stderr, requests]).toEqual([2, expect.stringContaining(message), []]);
});

test('says what to grant when it may not list', async () => {
  await useApiServer((response) => response.writeHead(403).end());
  const { code, stderr } = await weighbridge('analyzer', '--context', 'test');
  expect([code, stderr]).toEqual([3, expect.stringContaining('Grant list and watch')]);
});

test('is ready once it has listed, and a dry run only reads until it is stopped', async () => {
  const gate = new EventTarget();
  const opened = once(gate, 'open');
  const requests = await useApiServer((response) => opened.then(() => response.writeHead(404).end()));
  const entries = [];
  const output = { write: (line) => entries.push(JSON.parse(line)) };
  const args = ['analyzer', '--context', 'test', '--port', '0', '--namespace', 'llm'];
  const exited = main(args, { stdout: output, stderr: output });
  const logged = (code) => vi.waitUntil(() => entries.find((entry) => entry.code === code), { timeout: 60_000 });
  const port = (await logged('Listening')).message.match(/\d+/)[0];
  const statuses = () =>
    Promise.all(
      ['healthz', 'readyz', 'metrics', 'other'].map(
        async (path) => (await fetch(`http://127.0.0.1:${port}/${path}`)).status,
      ),
    );
  expect(await statuses()).toEqual([200, 503, 200, 404]);
  gate.dispatchEvent(new Event('open'));
  await logged('Started');
  expect(await statuses()).toEqual([200, 200, 200, 404]);
  process.emit('SIGTERM');
  expect(await exited).toBe(0);
  expect(requests).toContainEqual(expect.stringMatching(/namespaces\/llm\/httproutes/));
  expect(
    requests.filter((request) => !/^GET .*\/namespaces\/llm\//.test(request) || /configmaps|services/.test(request)),
  ).toEqual([]);
});
