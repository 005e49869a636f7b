import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { readRateCurve } from './rate-file.ts';

const DONE = 'vllm:request_success_total';
const steady = (value) => Array(6).fill(value);
const CLIMB = [7000, 7240, 7480, 7720, 7960, 8200];

/** A row a minute. */
function read(legend, values, options = {}, name = 'rate.csv') {
  const rows = values.map((value, minute) => `2026-04-01 12:0${minute}:00,${value}`);
  const text = [`Time,"${legend.replaceAll('"', '""')}"`, ...rows].join('\n');
  return readRateCurve(join(folderWith({ [name]: text }), name), { scale: 1, ...options });
}
const ratesOf = ({ points }) => [...new Set(points.map(({ perSecond }) => Number(perSecond.toPrecision(3))))];

test.each([
  [`sum(rate(${DONE}{model_name="a/m", job=~"x|y"}[5m]))`, steady(4)],
  [`sum(irate(${DONE}[$__rate_interval]))`, steady(4)],
  [`sum(rate(${DONE}[1m0s])) * 60`, steady(240)],
  [`60 * 60 * sum(rate(${DONE}[$__rate_interval]))`, steady(14_400)],
  [`sum(rate(${DONE}[1m])) * 2`, steady(4)],
  [`sum by (model_name) (increase(${DONE}[5m]))`, steady(1200)],
  [`round(sum(increase(${DONE}[$__interval]))) or vector(0)`, steady(240)],
  [`sum(increase(${DONE}[5m])) / 300`, steady(4)],
  [`sum(increase(${DONE}[5m])) / 5`, steady(240)],
  [`sum(increase(${DONE}[1m]))`, steady('240 req/s')],
  ['sum(increase(a_total[1h])) + sum(increase(b_total[1h]))', steady(14_400)],
  ['sum(rate(vllm:time_to_first_token_seconds_count[1m]))', steady(4)],
  ['sum(rate({app="gateway"} |= "POST" [1m]))', steady(4)],
  ['job:requests:rate5m', steady(4)],
  ['job:requests:rate5m * 60', steady(240)],
  ['job:requests:increase5m', steady(1200)],
  ['RequestsPerMinute', steady(240)],
  ['requests a minute', steady(240)],
  ['req / 5 min', steady(1200)],
  ['Request count (30s)', steady(120)],
  ['Hourly requests', steady(14_400)],
  ['requests per day', steady(345_600)],
  ['Total requests/s', steady(4)],
  [DONE, CLIMB],
  [DONE.toUpperCase(), CLIMB],
  [`sum(${DONE})`, CLIMB],
  [`{__name__="${DONE}", pod="a-0"}`, CLIMB],
  ['vllm:e2e_request_latency_seconds_count{pod="a-0"}', CLIMB],
  ['rate_checked_requests_total', CLIMB],
  ['request_count', CLIMB],
  ['Cumulative requests', CLIMB],
  [DONE, [7000, 7240, 100, 340, '', 820]],
  [`sum(${DONE})`, [7000, 7240, 5100, 7720, 7960, 8200]],
])('%s with %j is 4 requests a second', (legend, values) => {
  const curve = read(legend, values);
  expect([ratesOf(curve), curve.doubt]).toEqual([[4], undefined]);
});

test.each([
  ['Count', steady(240), { per: 60_000 }],
  ['Value', CLIMB, { counter: true }],
  [DONE, steady(4), { per: 1000 }],
  ['Count', steady(240), { scale: 1 / 60 }],
  [`increase(${DONE}[1m])`, steady(240), { scale: 0.01667 }],
  [`increase(${DONE}[1m])`, steady(120), { scale: 2 }],
  ['rate(vllm:generation_tokens_total[1m])', steady(800), { scale: 0.005 }],
])('%s with %j and %j is too', (legend, values, options) => {
  expect(ratesOf(read(legend, values, options))).toEqual([4]);
});

test("the panel's title speaks where the legend does not", () => {
  expect(ratesOf(read('llama', steady(240), {}, 'Requests per minute-data-2026-04-01 12_06_00.csv'))).toEqual([4]);
});

test("a counter's rises are played in their own intervals, and its resets are noted", () => {
  const { points, notes } = read(DONE, [60, 120, 720, 30, 30, 150]);
  expect(points.map(({ atMs, perSecond }) => `${Math.round(atMs / 60_000)}m ${perSecond}`).join()).toBe(
    '0m 1,1m 1,1m 10,2m 10,3m 0,4m 0,4m 2,5m 2,5m 2',
  );
  expect(notes).toEqual([expect.stringContaining('from a running total'), expect.stringContaining('over 1 reset')]);
});

test.each([
  ['Value', CLIMB, /whose values climb as a counter's do; add per: 1s .* per: 1m .* counter: true/],
  ['Total', [7000, 7240, 7480, 20, 260, 500], /whose values climb/],
  ['Count of records', steady(240), /counts requests, and does not say over what time/],
  ['Total requests', steady(240), /counts requests/],
  ['Requests (5m)', steady(1200.5), /unit cannot be told/],
  ['request_count', [240, 250, 230, 245, 235, 240], /named as a counter, but/],
  [DONE, [4.1, 4.4, 4.6, 5.2, 5.5, 5.9], /named as a counter, but/],
  [DONE, [240, 250, 245, 260, 255, 270], /named as a counter, but/],
  [DONE, steady(4.5), /named as a counter, but/],
  [`sum(increase(${DONE}[$__range]))`, steady(240), /a query whose unit cannot be told/],
  ['sum(count_over_time({app="gateway"} |= "POST" [1m]))', steady(240), /unit cannot be told/],
  [`${DONE} - (${DONE} offset 1m)`, steady(240), /unit cannot be told/],
  [`rate(errors_total[1m]) / rate(${DONE}[1m])`, steady(0.1), /unit cannot be told/],
  [`rate(${DONE}[1m]) * 300`, steady(1200), /unit cannot be told/],
  ['sum(rate(vllm:generation_tokens_total[1m]))', steady(800), /says "tokens", and so is no rate of requests/],
  ['vllm:num_requests_running', steady(30), /says "running"/],
])('refuses %s with %j', (legend, values, message) => {
  expect(() => read(legend, values)).toThrow(message);
});

test('under a legend with no unit, values are rates, and whole numbers raise a doubt', () => {
  expect(read('pool-a-h100', steady(4.5))).toMatchObject({ doubt: undefined, notes: [] });
  expect(ratesOf(read('ai/h100', steady(4.5)))).toEqual([4.5]);
  expect(read('Requests', [10, 20, 30, 40, 50, 60]).doubt).toMatch(/whole numbers are read as requests a second/);
  expect(ratesOf(read('rate', CLIMB))).toEqual(CLIMB);
});
