import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { NO_FAULTS } from '../pod.ts';
import { MAX_BODY_BYTES } from './endpoints.ts';
import { CONTROL } from './protocol.ts';
import { startStandaloneModel } from './testing/model-client.ts';

const CHAT = { model: 'llama', messages: [{ role: 'user', content: 'one two three' }], max_tokens: 5 };
const TEXT = { model: 'llama', prompt: 'one two three', max_tokens: 5 };
const USAGE = { prompt_tokens: 3, completion_tokens: 5, total_tokens: 8 };
const STREAMED = { stream: true, stream_options: { include_usage: true } };
const TOKENS = Array(5).fill('token ');

async function start(config = {}) {
  const mock = await startStandaloneModel(config);
  return { ...mock, openai: new OpenAI({ baseURL: `${mock.url}/v1`, apiKey: 'any', maxRetries: 0 }) };
}

async function chunksOf(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

test.each(['vllm-0.14', 'nim-1'])("OpenAI's client gets models and whole answers from %s", async (server) => {
  const { openai } = await start({ server });
  expect((await openai.models.list()).data).toMatchObject([{ id: 'llama', object: 'model' }]);
  expect(await openai.chat.completions.create(CHAT)).toMatchObject({
    choices: [{ message: { role: 'assistant', content: TOKENS.join('') }, finish_reason: 'length' }],
    usage: USAGE,
  });
  expect(await openai.completions.create(TEXT)).toMatchObject({ choices: [{ text: TOKENS.join('') }], usage: USAGE });
});

test('a stream has one token in each chunk and then the usage, even when steps outrun the timers', async () => {
  const { openai } = await start({ stepMs: 0.05 });
  const chat = await chunksOf(await openai.chat.completions.create({ ...CHAT, ...STREAMED }));
  const text = await chunksOf(await openai.completions.create({ ...TEXT, ...STREAMED }));
  expect([chat.pop(), text.pop()]).toMatchObject(Array(2).fill({ choices: [], usage: USAGE }));
  expect(chat.map(({ choices }) => choices[0].delta.content)).toEqual(TOKENS);
  expect(text.map(({ choices }) => choices[0].text)).toEqual(TOKENS);
  const { choices } = await openai.chat.completions.stream(CHAT).finalChatCompletion();
  expect(choices).toMatchObject([
    { message: { role: 'assistant', content: TOKENS.join('') }, finish_reason: 'length' },
  ]);
});

test.each([true, false])('a client that hangs up frees its slot (stream: %s)', async (stream) => {
  const { openai, metric } = await start({ maxRunning: 1 });
  const hangingUp = new AbortController();
  openai.chat.completions.create({ ...CHAT, stream, max_tokens: 90_000 }, { signal: hangingUp.signal }).catch(() => {});
  await expect.poll(() => metric('vllm:num_requests_running'), { timeout: 20_000 }).toBe(1);
  const next = openai.chat.completions.create(CHAT);
  await expect.poll(() => metric('vllm:num_requests_waiting'), { timeout: 20_000 }).toBe(1);
  hangingUp.abort();
  expect((await next).usage).toEqual(USAGE);
  expect([await metric('vllm:num_requests_running'), await metric('vllm:kv_cache_usage_perc')]).toEqual([0, 0]);
});

test.each([
  ['no messages', { messages: [] }, 400],
  ['a negative length', { max_tokens: -1 }, 400],
  ['more tokens than the context holds', { max_tokens: 100_000, stream: true }, 400],
  ['another model', { model: 'mistral' }, 404],
  ['an oversized body', { user: 'x'.repeat(MAX_BODY_BYTES) }, 413],
])('a request with %s is refused, and the next is served', async (_, change, status) => {
  const { openai } = await start();
  const refusal = { status, type: 'invalid_request_error' };
  await expect(openai.chat.completions.create({ ...CHAT, ...change })).rejects.toMatchObject(refusal);
  expect((await openai.chat.completions.create(CHAT)).usage).toEqual(USAGE);
});

test("the harness's controls are absent", async () => {
  const { put, complete } = await start();
  expect((await put(CONTROL.status, { isUp: false, isReady: false })).status).toBe(404);
  expect((await put(CONTROL.faults, { ...NO_FAULTS, failing: true })).status).toBe(404);
  expect((await complete()).status).toBe(200);
});

test('the HTTP families hold what the client sent and got', async () => {
  const { complete, get, metric } = await start();
  const bodies = [TEXT, { ...TEXT, max_tokens: 0 }];
  const answers = await Promise.all(bodies.map(async (body) => (await complete(body)).text()));
  const page = await (await get('/metrics')).text();
  expect(page.match(/^http_requests_total.*/gm).sort()).toEqual([
    'http_requests_total{handler="/v1/completions",method="POST",status="2xx"} 1',
    'http_requests_total{handler="/v1/completions",method="POST",status="4xx"} 1',
  ]);
  expect(await metric('http_request_size_bytes_sum')).toBe(bodies.map((body) => JSON.stringify(body)).join('').length);
  expect(await metric('http_response_size_bytes_sum')).toBe(answers.join('').length);
  expect(page).toContain('http_request_duration_highr_seconds_bucket{le="+Inf"} 2\n');
  const engineSeconds = await metric('vllm:e2e_request_latency_seconds_sum');
  expect(await metric('http_request_duration_seconds_sum')).toBeGreaterThan(engineSeconds);
});
