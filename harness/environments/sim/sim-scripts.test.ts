import { expect, test } from 'vitest';
import { callsOf, runScript, SOURCE } from '../../../testing/run-script.ts';
import { failuresOf } from '../../../testing/run-sketch.ts';

/** `body` runs on each `run`, with the input in `request`. */
const onRun = (body) => `import json, sys, time
request = json.load(sys.stdin)
if request["action"] == "run":
    ${body}
print(json.dumps({"status": "success", "weights": {ip: 1 for ip in request["pod_ip_mapping"].values()}}))`;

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

test('reports the queries that tell a script nothing, and only those', async () => {
  const queries = [
    'up',
    'vllm:num_requests_wating',
    'up{pod="nobody"}',
    'sum(num_requests_running) or vector(0)',
    'sum(',
    'rate(vllm:prompt_tokens_total[1m])',
    'vllm:num_requests_waiting / vllm:num_requests_running',
  ];
  const ask = `import contextlib, urllib.parse, urllib.request
    for query in ${JSON.stringify(queries)}:
        with contextlib.suppress(OSError): urllib.request.urlopen(request["data_source"]["endpoint"] + "/api/v1/query?query=" + urllib.parse.quote(query))`;
  const changes = { load: [], expect: [{ check: 'notice', code: 'MetricsMissing', from: '10s', max: 0 }] };
  const { result } = await runScript(onRun(ask), {
    ...changes,
    analyzer: { schedule: '30s', script: { type: 'custom', custom: { configMapRef: { name: 'c', key: 'w.py' } } } },
    duration: '1m',
  });
  expect(result.scriptQueries.map(({ query, asked, answered }) => [query, asked, answered])).toEqual(
    queries.map((query, index) => [query, 3, [2, 0, 0, 3, 0, 2, 0][index]]),
  );
  expect(result.notices.filter(({ code }) => code === 'MetricsMissing').map(({ message }) => message)).toEqual([
    expect.stringMatching(/wating came back empty all 3 times: .* the nearest is vllm:num_requests_waiting$/),
    expect.stringMatching(/"nobody".* look at its labels/),
    expect.stringMatching(
      /read no metric: nothing serves the metric num_requests_running; the nearest is vllm:num_requests_running$/,
    ),
    expect.stringMatching(/query sum\( came back empty .* unexpected end/),
    expect.stringMatching(/running came back empty all 3 times: .* NaN from 0 \/ 0$/),
  ]);
  expect(result.status).toBe('failed');
});

test('a script that asks nothing is warned of, and cannot show that no metric was missing', async () => {
  const { result } = await runScript(onRun('pass'), { expect: [{ check: 'notice', code: 'MetricsMissing', max: 0 }] });
  expect(result.notices).toContainEqual(expect.objectContaining({ level: 'warning', code: 'no-queries' }));
  expect(failuresOf(result)).toEqual([expect.stringContaining("the script asked the scenario's Prometheus nothing")]);
});
