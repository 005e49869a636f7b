import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { damaged, resultOrRefusal, runs } from '../../../testing/damage.ts';
import { readTrace } from '../../../testing/traces/read-trace.ts';
import { scanTrace } from './trace.ts';

const fileOf = (text) => join(folderWith({ log: text }), 'log');
const read = (text) => readTrace(fileOf(text));
const lines = (...records) => records.map((record) => JSON.stringify(record)).join('\n');
const pretty = (document) => JSON.stringify(document, undefined, 1);

const START_MS = 1_775_000_000_000;
const dateAt = (ms) => new Date(START_MS + ms).toISOString();
const nanosAt = (ms) => `${START_MS + ms}000000`;
const ROWS = [
  [0, 900, 40],
  [0, 70, 8],
  [2500, 300, 20],
];

const aiperf = (time) => (ms, prompt, output) => ({
  metadata: { [time]: Number(nanosAt(ms)), request_end_ns: 1, cancellation_time_ns: null },
  metrics: output
    ? {
        input_sequence_length: { value: prompt, unit: 'tokens' },
        output_token_count: { value: 1, unit: 'tokens' },
        output_sequence_length: { value: output, unit: 'tokens' },
      }
    : { error_isl: { value: prompt, unit: 'tokens' } },
});
const groups = (key, request, own = () => ({})) =>
  [0, 1000, 2500].map((ms) => ({
    timestamp: ms,
    [key]: ROWS.filter(([at]) => at === ms).map(([, ...counts]) => request(...counts)),
    ...own(ms),
  }));
const aibrix = (prompt_length, output_length) => ({ prompt: 'a', prompt_length, output_length });
const usage = (prompt_tokens, completion_tokens) => ({ usage: { prompt_tokens, completion_tokens } });
const dated = (ms) => ({ timestamp: dateAt(ms) });

const pairs = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: String(value) } : { stringValue: value },
  }));
const GEN_AI = ['gen_ai.usage.input_tokens', 'gen_ai.usage.output_tokens'];
const counts = (prompt, output, [input, generated] = GEN_AI) => ({ [input]: prompt, [generated]: output });
const span = (ms, attributes, more = {}) => ({
  startTimeUnixNano: nanosAt(ms),
  attributes: pairs(attributes),
  ...more,
});
const batch = (...spans) => ({ resourceSpans: [{ resource: {}, scopeSpans: [{ scope: {}, spans }] }] });
const spansOf = (names?) => ROWS.map(([ms, prompt, output]) => span(ms, counts(prompt, output, names)));
const linked = (path, name) => {
  const [spanId, parentSpanId] = path.split('<');
  return { traceId: 't', spanId, parentSpanId, name };
};

const SAMPLES = {
  "AIPerf's records, after a failure": lines(...[[-5, 9], ...ROWS].map((row) => aiperf('request_start_ns')(...row))),
  "AIPerf's first records": lines(...ROWS.map((row) => aiperf('timestamp_ns')(...row))),
  "AIBrix's groups": lines(...groups('requests', aibrix)),
  'a list of groups': pretty(groups('requests', aibrix)),
  'groups under another key': lines(...groups('calls', usage, dated)),
  'groups with totals': lines(...groups('requests', usage, (ms) => ({ ...dated(ms), ...usage(5000, 500) }))),
  'groups in a document': pretty({ result: { minutes: groups('calls', usage, dated) } }),
  'sessions whose turns have their own times': lines({
    start_time: dateAt(-9000),
    turns: ROWS.map(([ms, prompt, output]) => ({ ts: dateAt(ms), ...usage(prompt, output) })),
  }),
  'an OTLP document': pretty(batch(span(-9, { 'http.route': '/health' }), ...spansOf())),
  'OTLP lines, latest first': lines(batch(spansOf()[2]), batch(...spansOf().slice(0, 2))),
  "OpenInference's names": lines(batch(...spansOf(['llm.token_count.prompt', 'llm.token_count.completion']))),
  "vLLM's names, from Tempo": lines({
    batches: batch(...spansOf(['gen_ai.usage.prompt_tokens', 'gen_ai.usage.completion_tokens'])).resourceSpans,
  }),
  'a span on each line': lines(...spansOf()),
  "the Python SDK's spans, each inside another": lines(
    ...ROWS.flatMap(([ms, prompt, output], at) =>
      ['in', 'out'].map((span_id) => ({
        kind: 'SpanKind.CLIENT',
        context: { trace_id: `0x${at}`, span_id },
        ...{ parent_id: span_id === 'in' ? 'out' : null, start_time: dateAt(ms), attributes: counts(prompt, output) },
      })),
    ),
  ),
  'OTLP logs': lines({ resourceLogs: [{ scopeLogs: [{ logRecords: spansOf() }] }] }).replaceAll('startTime', 'time'),
  "Jaeger's export": lines({
    data: ROWS.map(([ms, prompt, output], at) => ({
      spans: [
        {
          ...{ traceID: `t${at}`, spanID: 'a', startTime: 1000 * (START_MS + ms) },
          tags: Object.entries(counts(prompt, output)).map(([key, value]) => ({ key, type: 'int64', value })),
        },
      ],
    })),
  }),
  'spans of an agent, a client, a gateway and a server': lines(
    batch(
      span(-9, counts(1270, 68), linked('agent', 'run')),
      span(-3, counts(901, 40), linked('client<agent', 'chat')),
    ),
    batch(span(-2, { 'gen_ai.request.model': 'm' }, linked('gateway<client', 'proxy'))),
    batch(...spansOf().map((one, at) => ({ ...one, ...linked(`${at}<${at ? 'agent' : 'gateway'}`, 'llm_request') }))),
    batch(span(2490, counts(300, 20), linked('twin<lost', 'chat')), {
      ...spansOf()[1],
      ...linked('1<agent', 'llm_request'),
    }),
  ),
};

test.each(Object.entries(SAMPLES))('reads the same three requests from %s', (_, text) => {
  const { rows, summary } = read(text);
  expect([rows, summary.doubts]).toEqual([ROWS, []]);
});

test('like calls in one trace are all played, and a batch of spans may be a long line', () => {
  const calls = Array.from({ length: 6000 }, (_, at) => span(at, counts(5, 5), linked(`${at}<root`, 'chat')));
  const text = lines(batch(...calls));
  expect([text.length > 1e6, read(text).rows.length]).toEqual([true, 6000]);
});

test('spans of calls with no counts raise a doubt, and other spans do not', () => {
  const many = (attributes) => lines(batch(...spansOf(), ...Array(7).fill(span(5, attributes))));
  expect(read(many({ 'gen_ai.request.model': 'm' })).summary.doubts).toMatchObject([
    { message: expect.stringContaining('counts for only 3 of 10 requests') },
  ]);
  expect(read(many({ 'db.system': 'redis' })).summary).toMatchObject({
    doubts: [],
    notes: [expect.stringMatching(/skipped 7 spans/)],
  });
});

test('columns name the attributes of spans, and the keys of a group', () => {
  const named = (text, promptTokens, outputTokens) =>
    scanTrace(fileOf(text), { columns: { promptTokens, outputTokens } }).rows;
  expect(named(lines(batch(...spansOf(['in', 'out']))), 'in', 'out')).toBe(3);
  expect(named(lines(...groups('calls', (a, b) => ({ a, b }), dated)), 'calls.a', 'calls.b')).toBe(3);
});

describe('a row that was no load is skipped', () => {
  const table = (column, served, other) =>
    [
      `ts,isl,osl,${column}`,
      `${dateAt(-1)},5,5,${other}`,
      ...ROWS.map(([ms, ...rest]) => [dateAt(ms), ...rest, served]),
    ].join('\n');
  const log = (other, served = {}) =>
    lines(...ROWS.map(([ms, isl, osl]) => ({ ts: dateAt(ms), isl, osl, ...served })), {
      ts: dateAt(9),
      isl: 5,
      osl: 5,
      ...other,
    });

  test.each([
    [table('cache_hit', 'None', 'True'), 'cache'],
    [table('Cache Hit', 'f', 't'), 'cache'],
    [table('cache_hit', '0.0', '1.0'), 'cache'],
    [table('cache_status', 'MISS', 'SEMANTIC HIT'), 'cache'],
    [log({ cached: true }, { auth: { cached: true }, prefix_cache_hit: true }), 'cache'],
    [log({ ai: { proxy: { cache: { cache_status: 'Hit' } } } }), 'cache'],
    [log({ cache_hit: 'True', osl: 0 }), 'cache'],
    [table('call_type', 'tool_call', 'aretrieve_batch'), 'generate no text'],
    [log({ 'gen_ai.operation.name': 'invoke_agent' }, { 'gen_ai.operation.name': 'chat' }), 'generate no text'],
    [table('status_code', '499', '429'), '4xx'],
    [log({ response_code: 401 }, { response_code: 200 }), '4xx'],
  ])('%#', (text, reason) => {
    const { rows, summary } = read(text);
    expect([rows, summary.notes]).toEqual([ROWS, [expect.stringMatching(`^skipped 1 row .*${reason}`)]]);
  });

  test("with a doubt where the log is not known to be a gateway's", () => {
    const text = table('cache_hit', 'True', 'False');
    expect(read(text).summary.doubts).toMatchObject([
      { message: expect.stringContaining('3 of 4 requests as cache hits') },
    ]);
    const litellm = text
      .replace('ts,isl,osl', 'startTime,prompt_tokens,completion_tokens')
      .replace('_hit', '_hit,call_type');
    expect(read(litellm).summary).toMatchObject({ format: 'litellm', rows: 1, doubts: [] });
  });
});

test.each([
  [lines(...groups('requests', (prompt) => aibrix(prompt, null))), /no row has a value for "output_length"$/],
  [
    `time,requests,input_tokens,output_tokens\n${dateAt(0)},40,9000,800`,
    /sums up several requests in a row, as "requests" shows/,
  ],
  [lines(batch(span(0, { 'http.route': '/' }))), /has no span with attributes that count tokens/],
  [`${SAMPLES['OTLP lines, latest first']}\n{"resourceSpans":[`, /log:3: is not valid JSON/],
  [lines(batch(span(0, counts('many', 5)))), /log:1: prompt tokens: "many" is not a number/],
])('refuses %#', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('a damaged log gives sound rows or a located error', () => {
  const file = fileOf('');
  fc.assert(
    fc.property(damaged(...Object.values(SAMPLES)), (text) => {
      writeFileSync(file, text);
      const rows = resultOrRefusal(() => readTrace(file))?.rows ?? [];
      return rows.every(([ms, ...tokens]) => ms >= 0 && tokens.every((count) => Number.isInteger(count) && count > 0));
    }),
    runs(200),
  );
});
