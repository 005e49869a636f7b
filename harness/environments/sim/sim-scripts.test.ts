import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../../platform/installation.ts';
import { backend, failuresOf, load, sketch } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { simEnvironment } from './simulate.ts';

const EXAMPLE = readFileSync(packagePath('examples/scripts/prometheus.py'), 'utf8');
const SOURCE = { name: 'main', endpoint: 'http://prometheus.invalid', username: 'me', password: 'hunter2' };

/** `body` runs on each `run`, with the input in `request`. */
const onRun = (body) => `import json, sys, time
request = json.load(sys.stdin)
if request["action"] == "run":
    ${body}
print(json.dumps({"status": "success", "weights": {ip: 1 for ip in request["pod_ip_mapping"].values()}}))`;

function runScript(source, { script = {}, ...changes } = {}, options = {}) {
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { 'w.py': source } };
  const custom = { configMapRef: { name: 'c', key: 'w.py' } };
  const analyzer = { schedule: '10s', dataSources: [SOURCE], script: { type: 'custom', custom, ...script } };
  const scenario = sketch({ duration: '20s', manifests: ['c.yaml'], analyzer, ...changes }, { 'c.yaml': configMap });
  return runScenario(scenario, {}, simEnvironment(options));
}

const callsOf = ({ decisions }) => decisions.flatMap(({ scriptCalls }) => scriptCalls);

test('a crash fails the scenario, at its time and with its traceback, the same each time', async () => {
  const source = onRun('assert time.time() < 10, (request["data_source"], object())');
  const [first, second] = [await runScript(source), await runScript(source)];
  expect(first.result.status).toBe('failed');
  expect(first.result.expectations).toMatchObject([
    { atSeconds: 10, explanation: expect.stringMatching(/"w.py", line 4.*127.0.0.1:PORT.*\[redacted\]/s) },
  ]);
  expect(second.result.expectations).toEqual(first.result.expectations);
  expect(second.decisions).toEqual(first.decisions);
});

test('Prometheus asks for the credentials of the source, and a scenario can expect a failure', async () => {
  const source = onRun(
    'from urllib.request import urlopen; urlopen(request["data_source"]["endpoint"] + "/api/v1/labels")',
  );
  const { result } = await runScript(source, { expect: [{ check: 'notice', code: 'ScriptFailed' }] });
  expect(result.passed).toBe(true);
  expect(result.notices.find(({ code }) => code === 'ScriptFailed').message).toContain('HTTP Error 401');
});

test.each([
  { window: { from: '10s' }, unexpectedAt: [0] },
  { window: { until: '10s' }, unexpectedAt: [10] },
  { window: {}, unexpectedAt: [] },
])('a failure is allowed for only in the window of the check, $window', async ({ window, unexpectedAt }) => {
  const { result } = await runScript(onRun('1 / 0'), {
    expect: [{ check: 'notice', code: 'ScriptFailed', ...window }],
  });
  expect(result.expectations.filter(({ passed }) => !passed).map(({ atSeconds }) => atSeconds)).toEqual(unexpectedAt);
});

test('a check may name the notice data-source-allowed, which a redirected source does not give', async () => {
  const { result } = await runScript(onRun('pass'), { expect: [{ check: 'notice', code: 'data-source-allowed' }] });
  expect(result.expectations).toMatchObject([{ passed: false, observed: 0 }]);
});

test('a source that is allowed is not redirected', async () => {
  const source = onRun('print(request["data_source"]["endpoint"], file=sys.stderr)');
  expect(callsOf(await runScript(source, {}, { allowSources: ['main'] }))[1].stderr).toBe(`${SOURCE.endpoint}\n`);
});

test('a script that keeps hanging is given up', async () => {
  const run = await runScript('import time\ntime.sleep(60)', {
    duration: '1m',
    assumptions: { scriptTimeout: '100ms' },
  });
  const failures = callsOf(run).map(({ failure }) => failure);
  // Python may not have reached the script by then, and has no traceback to give.
  const causes = failures.slice(0, 3).map((failure) => failure.split('\nTraceback (most recent call last):')[0]);
  expect(causes).toEqual(Array(3).fill('timed out after 100ms'));
  expect(failures.at(-1)).toContain('no longer calls it');
});

test.each(['vllm', 'nim'])('capacity reduction works beside a script, on %s', async (server) => {
  const { result } = await runScript(EXAMPLE, {
    duration: '50s',
    backends: [backend('llama', 1, { server })],
    load: [load({ rate: 100 })],
    script: { dynamicCapacityReduction: { enabled: true, aggressiveness: 'high' } },
  });
  expect(failuresOf(result)).toEqual([]);
  expect(result.timeline.at(-1).capacityReduction).toBeGreaterThan(0);
});
