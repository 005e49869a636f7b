import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { damaged, resultOrRefusal, runs } from '../../../testing/damage.ts';
import { dumpOfText } from '../../../testing/inspect/dumps.ts';
import { ownersAmong } from '../metrics/attribute-series.ts';
import { readTimeTable } from '../tables/time-table.ts';

const CURVE = '"Time","rate"\n2026-03-02 09:00:00,0\n2026-03-02 09:01:00,40\n2026-03-02 09:02:00,20\n';

async function run(files, load, rest = {}, backend = {}) {
  const scenario = {
    ...{
      version: 2,
      duration: '4m',
      analyzer: 'none',
      backends: [{ name: 'a', pods: 2, server: 'vllm', model: 'llama-3.1-8b', gpu: 'h100', ...backend }],
    },
    routes: [{ name: 'chat', backendRefs: [{ name: 'a' }] }],
    load: [{ route: 'chat', promptTokens: 200, outputTokens: 50, ...load }],
    ...rest,
  };
  const { code, stdout, stderr } = await weighbridge(
    'run',
    join(folderWith({ ...files, 's.yaml': JSON.stringify(scenario) }), 's.yaml'),
    '--json',
  );
  return { code, stderr, result: stdout && JSON.parse(stdout).scenarios[0] };
}

test.each([
  ['as Grafana writes it', CURVE],
  ['for Excel', `\ufeffsep=;\r\n${CURVE.replaceAll(',', ';').replaceAll('\n', '\r\n')}`],
  ['unformatted, newest first', 'Time,rate\n1772442120000,20\n1772442060000,40\n1772442000000,0\n'],
  ['with a trailing separator', CURVE.replaceAll('\n', ',\n')],
  ['with the time last', ',rate,Time (UTC)\n0,0,2026-03-02 09:00\n1,40,2026-03-02 09:01\n2,20,2026-03-02 09:02\n'],
  ['per minute', CURVE.replace('rate', 'Requests/min').replace(',40', ',2400').replace(',20', ',1200')],
  [
    'per minute, in its cells too',
    CURVE.replace('rate', 'rpm').replace(',40', ',2400 req/min').replace(',20', ',1.2K req/min'),
  ],
  ['with units', CURVE.replace(',40', ',2.40K req/min').replace(',20', ',20 req/s')],
])('a rate curve %s sends the area under it', async (_, text) => {
  const { result } = await run({ 'rate.csv': text }, { rate: { file: 'rate.csv' } });
  expect(result.summary.requests / (60 * (20 + 30 + 20))).toBeCloseTo(1, 1);
  expect(JSON.stringify(result.notices)).toContain('23.3 requests a second over 3m; nothing is sent after that');
});

test('a rate curve that opens with no value starts at its first rate', async () => {
  const { result } = await run({ 'rate.csv': CURVE.replace(':00,0', ':00,') }, { rate: { file: 'rate.csv' } });
  expect(result.summary.requests / (60 * (40 + 30 + 20))).toBeCloseTo(1, 1);
  expect(JSON.stringify(result.notices)).toContain('interpolated over 1 row with no value');
});

test('a gap between rows is noted, and is not how long the last rate holds', async () => {
  const { result } = await run({ 'rate.csv': 'time_s,rate\n0,5\n10,5\n20,5\n100,5\n' }, { rate: { file: 'rate.csv' } });
  expect(JSON.stringify(result.notices)).toMatch(
    /5 requests a second over 1m50s.*interpolated over 1 gap between rows/,
  );
});

test('rates a minute are not divided a second time by scale', async () => {
  const { stderr } = await run(
    { 'rate.csv': CURVE.replace('rate', 'rpm') },
    { rate: { file: 'rate.csv', scale: 0.0167 } },
  );
  expect(stderr).toContain('is already converted to rates a second; remove scale');
});

test.each([
  ['Time,a,b\n2026-03-02 09:00:00,1,2\n', /several columns of values; choose "a" or "b" with column/],
  ['Time,a\n0,1\n60,2\n', /rate.csv:2: Time: "0" has no unit/],
  [CURVE.replace(',40', ',40 GiB'), /rate.csv:3: rate: "40 GiB" has a unit that is not known/],
  [CURVE.replace('09:01', '09:00'), /rate.csv:3: has the same time as line 2/],
])('refuses the curve %j', async (text, message) => {
  expect(await run({ 'rate.csv': text }, { rate: { file: 'rate.csv' } })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

test('a damaged table gives finite rows or a located error', () => {
  fc.assert(
    fc.property(damaged(CURVE), (text) => {
      const rows = resultOrRefusal(() => readTimeTable(String(text), 'rate.csv'))?.rows ?? [];
      return rows.every(
        ({ atMs, values }) => Number.isFinite(atMs) && values.every((value) => value === undefined || value >= 0),
      );
    }),
    runs(200),
  );
});

test('a mirror follows the load under its own name, even where the original is omitted', async () => {
  const series = [
    { name: 'litellm_latency', labels: { team: 'x' }, mirrors: 'vllm:e2e_request_latency_seconds' },
    { name: 'in_flight', mirrors: 'vllm:num_requests_running' },
  ];
  const window = { check: 'promql', from: '2m' };
  const checks = [
    { ...window, query: 'sum(rate(litellm_latency_count{team="x"}[1m]))', min: 17, max: 23 },
    { ...window, query: 'sum(litellm_latency_bucket) - sum(vllm:e2e_request_latency_seconds_bucket)', min: 0, max: 0 },
    { ...window, query: 'sum(avg_over_time(in_flight[2m])) * absent(vllm:num_requests_running)', min: 1 },
  ];
  const { code, stderr } = await run(
    {},
    { rate: 20 },
    { expect: checks },
    { series, omitMetrics: ['vllm:num_requests_running'] },
  );
  expect(code, stderr).toBe(0);
});

test.each([
  ['"vllm:num_requests_waiting{job=""x"", pod=""a-0""}"', 'panel.csv'],
  ['"{__name__=""kserve_vllm:num_requests_waiting"", k8s_pod_name=""a-0""}"', 'panel.csv'],
  ['vllm_num_requests_waiting a-0', 'panel.csv'],
  ['10.0.0.1:8000', 'vllm_num_requests_waiting-data-2026-03-02.csv'],
])('the column %s of %s is the queue of a pod', (legend, file) => {
  const { series, notes } = dumpOfText(
    `"Time",${legend},"total"\n2026-03-02 09:00:00,3,9 GiB\n2026-03-02 09:00:15,,\n`.replace(
      /,"total"|,9 GiB|,$/gm,
      (found) => (file === 'panel.csv' ? found : ''),
    ),
    file,
  );
  expect(series).toMatchObject([
    { labels: { __name__: 'vllm:num_requests_waiting' }, points: [{ atMs: Date.UTC(2026, 2, 2, 9), value: 3 }] },
  ]);
  const pods = [0, 1].map((at) => ({ pod: `p${at}`, name: `a-${at}`, namespace: 'ai', address: `10.0.0.${at + 1}` }));
  expect(ownersAmong(pods)(series[0])).toEqual([pods[0]]);
  expect(notes.some((note) => note.includes('left out 1 column'))).toBe(file === 'panel.csv');
});

test.each([
  ['requests_total', [0, 1200, 1200, 4800], {}],
  ['Value', [0, 1200, 1200, 4800], { counter: true }],
  ['Count', [1200, 1200, 1200, 1200], { per: '1m' }],
])('the column %s of %j, with %j, sends the requests that it counted', async (legend, values, keys) => {
  const text = [`time_s,${legend}`, ...values.map((value, minute) => `${60 * minute},${value}`)].join('\n');
  const { result } = await run({ 'rate.csv': text }, { rate: { file: 'rate.csv', ...keys } });
  expect(result.summary.requests / 4800).toBeCloseTo(1, 1);
});
