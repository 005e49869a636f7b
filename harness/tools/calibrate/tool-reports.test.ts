import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { damaged, resultOrRefusal, runs } from '../../../testing/damage.ts';
import { readSweep } from './sweep.ts';

const RUN = { concurrency: 8, promptTokens: 600, outputTokens: 100, ttftMs: 90, gapMs: 12 };
const FLAT =
  '"completed": 80, "total_input_tokens": 48000, "total_output_tokens": 8000, "mean_ttft_ms": 90, "mean_tpot_ms": 12';
const VLLM = `{"date": "20260101-101010", "model_id": "m", "request_rate": "inf", "max_concurrency": 8, ${FLAT}, "std_ttft_ms": 9}`;
const SGLANG = `{"backend": "sglang", "request_rate": Infinity, "max_concurrency": 8, "concurrency": 7.1, "random_input_len": 800, "random_output_len": 133, ${FLAT}}`;
const METRIC_ROWS = `Metric,avg,min,max,std
Time to First Token (ms),90.00,1,"1,200.00",5
Time to Second Token (ms),7,1,9,1
Inter Token Latency (ms),12.00,1,20,1
Output Sequence Length (tokens),100.00,100,100,0
Input Sequence Length (tokens),600.00,600,600,0

Metric,Value
Request Count,80.00
`;
const perf = (input_config) =>
  JSON.stringify({
    time_to_first_token: { unit: 'ms', avg: 90 },
    inter_token_latency: { unit: 'ms', avg: 12 },
    input_sequence_length: { unit: 'tokens', avg: 600, std: 0 },
    output_sequence_length: { unit: 'tokens', avg: 100, std: 0 },
    input_config,
  });
const phased = (...phases) => perf({ phases: [{ name: 'warmup', concurrency: 1 }, ...phases] });
const PERF = JSON.parse(perf({ loadgen: { concurrency: 8 } }));
const early = ({ time_to_first_token: ttft, input_config, ...rest }) =>
  JSON.stringify({ records: { ttft, ...rest }, input_config: {} });
const TABLE = '| Concurrency | TTFT (ms) | ITL (ms) |\n|---|:--:|--:|\n| 8 | 90 | 12 |\n';

const read = (files, given?) => readSweep([folderWith(files)], given);

test.each([
  ['vllm bench serve', { 'vllm-infqps-concurrency8.json': VLLM }],
  ['JSON in a Markdown fence', { 'a.md': `\`\`\`json\n${VLLM}\n\`\`\`\n` }],
  ["SGLang's bench_serving, which writes a bare Infinity", { 'sglang_0101.jsonl': `${SGLANG}\n` }],
  ['GenAI-Perf, by its folder', { 'm-openai-chat-concurrency8/profile_export_genai_perf.csv': METRIC_ROWS }],
  ['GenAI-Perf, by the JSON beside it', { 'a.csv': METRIC_ROWS, 'a.json': '{"input_config": {"concurrency": 8}}' }],
  [
    'GenAI-Perf, once for both forms',
    { 'a.csv': METRIC_ROWS, 'a.json': perf({ perf_analyzer: { stimulus: { concurrency: 8 } } }) },
  ],
  ['AIPerf', { 'profile_export_aiperf.json': perf({ loadgen: { concurrency: 8 } }), 'inputs.json': '{' }],
  [
    'AIPerf, by its phases',
    { 'a.json': phased({ name: 'main', kind: 'profiling', type: 'concurrency', concurrency: 8 }) },
  ],
  ['AIPerf 0.1', { 'run-concurrency8/profile_export_aiperf.json': early(PERF) }],
  [
    'inference-perf, which has renamed prompt_len',
    {
      'stage_0_lifecycle_metrics.json': JSON.stringify({
        load_summary: { send_duration: 9, concurrency: 8 },
        successes: {
          ...{ prompt_tokens: { total: 48_000, mean: 600 }, output_len: { mean: 100 } },
          latency: { time_to_first_token: { mean: 0.09 }, time_per_output_token: { mean: 0.012 } },
        },
      }),
    },
  ],
  ['a table under a heading', { 'nim.md': `#### 600 Input Tokens / 100 Output Tokens\n\n${TABLE}` }],
])('reads %s', (_, files) => {
  expect(read(files)).toMatchObject({ rows: [RUN], notes: [] });
});

test('each table has the lengths of its own heading, and flags stand in for none', () => {
  const { rows } = read({ 'a.md': `# ISL 600, OSL 100\n${TABLE}\n# ISL: 5,000 / OSL: 500\n${TABLE}` });
  expect(rows).toMatchObject([RUN, { promptTokens: 5000, outputTokens: 500 }]);
  expect(() => read({ 'a.md': TABLE })).toThrow(/a.md:1: has no column for input tokens .*--prompt-tokens/);
  expect(read({ 'a.md': TABLE }, { promptTokens: 600, outputTokens: 100 }).rows).toMatchObject([RUN]);
});

test.each([
  ["SGLang's ratio, up to the nominal length", SGLANG.replace('{', '{"random_range_ratio": 0.5, '), 0.333],
  ["each request's length", VLLM.replace('{', '{"input_lens": [540, 660], '), 0.173],
])('takes the spread from %s', (_, text, spread) => {
  expect(read({ 'a.json': text }).rows).toMatchObject([{ spread }]);
});

test.each(['poisson', 'constant'])("AIPerf's %s phase is replayed at its pace", (type) => {
  expect(read({ 'a.json': phased({ name: 'profiling', type, rate: 3 }) }).rows).toMatchObject([
    { pace: { perSecond: 3, isEven: type === 'constant' } },
  ]);
});

test('a rate with no limit is a pace, and no rate with no limit sends everything at once', () => {
  const open = VLLM.replace('"max_concurrency": 8', '"max_concurrency": null');
  expect(read({ 'a.jsonl': `${open.replace('"inf"', '3')}\n${open}\n` }).rows).toMatchObject([
    { concurrency: 4, pace: { perSecond: 3, isEven: false } },
    { concurrency: 80, requests: 80 },
  ]);
});

test.each([
  [{ 'a.csv': METRIC_ROWS }, /a.csv: does not say at what load/],
  [{ 'a.json': perf({}).replace('{', '{"request_count": {"avg": 80},') }, /a.json: does not say at what load/],
  [{ 'a.json': phased({ concurrency: 1 }, { concurrency: 8 }) }, /a.json: has the means of several phases/],
  [{ 'a.jsonl': `${VLLM}\n${VLLM.slice(0, 50)}` }, /a.jsonl:2: is not valid JSON/],
  [{ 'a.json': VLLM, 'b.json': VLLM.replace('"m"', '"n"') }, /mixes 2 configurations, which differ in model_id/],
  [{ 'a.json': '{"name": "x"}' }, /holds no results of a benchmark\n.*a.json: holds no run of/],
])('refuses %j', (files, message) => {
  expect(() => read(files)).toThrow(message);
});

test('a damaged report gives sound rows or a located error', () => {
  const file = join(folderWith(), 'concurrency8.json');
  fc.assert(
    fc.property(damaged(VLLM, `${SGLANG}\n${SGLANG}`, METRIC_ROWS, perf({ loadgen: { request_rate: 2 } })), (text) => {
      writeFileSync(file, text);
      const rows = resultOrRefusal(() => readSweep([file]))?.rows ?? [];
      return rows.every((row) => Object.keys(RUN).every((key) => row[key] > 0 && row[key] < Infinity));
    }),
    runs(200),
  );
});

test('reads units in the cells of a pasted table, unless they are mixed', () => {
  const table = '| Concurrency | ISL | OSL | TTFT | ITL (ms) |\n| 8 | 600 | 100 | 0.09 s | 12ms |\n';
  expect(read({ 'a.md': table })).toMatchObject({ rows: [RUN], notes: [] });
  expect(() => read({ 'a.md': `${table}| 16 | 600 | 100 | 95 ms | 13ms |\n` })).toThrow(/"0.09 s" is not a number/);
});

test.each([
  [VLLM.replace('{', '{"burstiness": 1.0,'), []],
  [VLLM.replace('{', '{"burstiness": 0.2,'), [/burstiness "0.2", which is not replayed/]],
  [VLLM.replace('{', '{"ramp_up_strategy": "linear",'), [/ramp_up_strategy "linear"/]],
  [phased({ name: 'profiling', type: 'gamma', rate: 3 }), [/arrival_pattern "gamma"/]],
])('names a load that it cannot replay (%#)', (text, notes) => {
  expect(read({ 'a.json': text }).notes).toEqual(notes.map((note) => expect.stringMatching(note)));
});

const changed = (text, keys) => JSON.stringify({ ...JSON.parse(text.replace('Infinity', '"inf"')), ...keys });
const perfWith = (keys) =>
  JSON.stringify({ ...PERF, request_count: { avg: 80 }, request_latency: { avg: 1300 }, ...keys });
const sheetWith = (header, cell) => `concurrency;ISL;OSL;ttft_ms;itl_ms;${header}\n8;600;100;90;12;${cell}`;
const guidellm = (request_totals, ttft = 90) => {
  const means = {
    prompt_token_count: 600,
    output_token_count: 100,
    time_to_first_token_ms: ttft,
    inter_token_latency_ms: 12,
  };
  const metrics = Object.fromEntries(Object.entries(means).map(([name, mean]) => [name, { successful: { mean } }]));
  return JSON.stringify({
    benchmarks: [{ config: { strategy: { streams: 8 } }, metrics: { ...metrics, request_totals } }],
  });
};
const stage = (successes, failures = {}) =>
  JSON.stringify({ load_summary: { send_duration: 9, concurrency: 8 }, successes, failures });
const NO_TIMES = { time_to_first_token: undefined, inter_token_latency: undefined };

test.each([
  ['a.json', changed(VLLM, { num_prompts: 100 }), /:1: 20 of its 100 requests failed/],
  ['a.json', changed(VLLM, { failed: 40 }), /40 of its 120 requests failed/],
  [
    'a.json',
    changed(VLLM, { num_prompts: 80, completed: 0, total_output_tokens: 0, mean_ttft_ms: 0 }),
    /80 of its 80 /,
  ],
  ['a.jsonl', changed(SGLANG, { errors: Array(200).fill('') }), /120 of its 200 /],
  ['sglang_0401_400_800_133.jsonl', SGLANG, /320 of its 400 /],
  ['a.json', perfWith({ error_request_count: { avg: 80 } }), /80 of its 160 /],
  ['a.json', JSON.stringify({ error_request_count: { avg: 80 }, input_config: PERF.input_config }), /80 of its 80 /],
  ['concurrency8/a.csv', `${METRIC_ROWS}Error Request Count,"1,920.00"`, /1920 of its 2000 /],
  ['a.json', guidellm({ successful: 10, errored: 30 }), /30 of its 40 /],
  ['a.json', stage({ count: 0 }, { count: 60 }), /60 of its 60 /],
  ['a.csv', sheetWith('Total_Requests;Failures', '1.000;300'), /300 of its 1000 /],
  ['a.csv', sheetWith('requests;errors', '200;90'), /90 of its 200 /],
  ['a.csv', sheetWith('Failed (%)', '35'), /35% of its requests failed/],
  ['a.csv', sheetWith('error_rate', '0,25'), /25% of its requests failed/],
  ['a.csv', sheetWith('Success rate (%)', '60'), /40% of its requests failed/],

  ['a.json', changed(VLLM, { num_replicas: '3' }), /num_replicas: 3 replicas shared the load/],
  ['a.json', changed(VLLM, { decode_replicas: 1, prefill_replicas: 1 }), /prefill ran on pods of its own/],
  ['a.jsonl', changed(SGLANG, { server_info: { prefill: [{}], decode: [{}] } }), /prefill ran on pods of its own/],
  ['a.json', perfWith({ input_config: { ...PERF.input_config, endpoint: { urls: ['a', 'b'] } } }), /2 replicas/],
  ['a.csv', sheetWith('Pods', '2'), /:2: Pods: 2 replicas/],

  ['a.json', perfWith(NO_TIMES), /not streamed; run the benchmark again with --streaming/],
  ['a.json', early(JSON.parse(perfWith(NO_TIMES))), /with --streaming/],
  ['a.json', perfWith({ input_config: { concurrency: 8, streaming: false } }), /with --streaming/],
  ['a.csv', METRIC_ROWS.replace(/^(Time|Inter).*\n/gm, ''), /with --streaming/],
  ['a.jsonl', changed(SGLANG, { mean_tpot_ms: -0.0002 }), /without --disable-stream/],
  ['a.json', guidellm({ successful: 80 }, 0), /stream set to true/],
  ['a.json', stage({ count: 80, output_len: { mean: 100 }, latency: { time_to_first_token: null } }), /api.streaming/],
])('a run that measures no healthy pod is refused, even beside a good one (%#)', (name, text, message) => {
  expect(() => read({ [name]: text, 'good.json': VLLM })).toThrow(message);
});

test.each([
  [changed(VLLM, { num_prompts: 82 }), [/2 of its 82 requests failed, and its means are of the others/]],
  [changed(VLLM, { num_prompts: 80, replicas: 1, prefill_replicas: 0, max_replicas: 9, workers: 4, replica: 2 }), []],
  [changed(SGLANG, { server_info: { dp_size: 2 } }), [/data-parallel engines are fitted as one pod/]],
  [guidellm({ successful: 20, errored: 0, incomplete: 8 }), []],
  [guidellm({ successful: 2, errored: 0, incomplete: 8 }), [/most of its requests were cut off/]],
  [sheetWith('pods', '1.000').replaceAll(';', ','), []],
  [sheetWith('errors;success_rate', 'none;1'), []],
  [sheetWith('error_pct', '1'), [/1% of its requests failed/]],
])('a run of one pod with few failures is read (%#)', (text, notes) => {
  expect(read({ 'a.txt': text })).toMatchObject({
    rows: [RUN],
    notes: notes.map((note) => expect.stringMatching(note)),
  });
});
