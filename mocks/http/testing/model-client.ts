import { onTestFinished } from 'vitest';
import { NO_FAULTS } from '../../pod.ts';
import { CONTROL } from '../protocol.ts';
import { serveModel } from '../serve-model.ts';
import { serveStandaloneModel } from '../standalone.ts';

const costOf = (perStepMs) => ({
  perStepMs,
  perRequestMs: 0,
  perTokenMs: 0,
  perContextTokenMs: 0,
  perAttentionPairMs: 0,
});

/** Every step takes `stepMs`, so a lone request's token N is due after N steps. */
export const modelConfig = ({ stepMs = 2, maxRunning = 64, ...rest } = {}) => ({
  name: 'llama-0',
  server: 'vllm-0.14',
  modelName: 'llama',
  flushMs: 20,
  profile: {
    engines: 1,
    kvCacheTokens: 1e7,
    maxRunning,
    contextTokens: 100_000,
    stepTokenBudget: 8192,
    admission: 'reserve',
    stepCost: costOf(stepMs),
    tensorCost: costOf(stepMs / 4),
    memoryCost: costOf(stepMs / 2),
  },
  ...rest,
});

/** A request that outlasts any test. */
export const ENDLESS = { stream: true, max_tokens: 90_000 };

export function modelClient(host, port) {
  const call = (method, path, body, signal = undefined) =>
    fetch(`http://${host}:${port}${path}`, { method, signal, body: body === undefined ? body : JSON.stringify(body) });
  const get = (path) => call('GET', path, undefined);
  return {
    url: `http://${host}:${port}`,
    get,
    put: (path, body) => call('PUT', path, body),
    status: async (path) => (await get(path)).status,
    setFaults: (faults) => call('PUT', CONTROL.faults, { ...NO_FAULTS, ...faults }),
    complete: (body = {}, signal = undefined) =>
      call('POST', '/v1/completions', { prompt: 'one two three', max_tokens: 3, ...body }, signal),
    chat: (body) => call('POST', '/v1/chat/completions', body),
    async metric(name) {
      const page = await (await get('/metrics')).text();
      return Number(new RegExp(`^${name}\\S* (.*)$`, 'm').exec(page)?.[1]);
    },
  };
}

export async function startModel(config = {}, { host = '127.0.0.1', port = 0, ...options } = {}) {
  const server = await serveModel(modelConfig(config), { host, port, ...options });
  onTestFinished(server.close);
  return { ...server, ...modelClient(host, server.port) };
}

/** The JSON events of a stream, which must end as OpenAI's do. */
export async function eventsOf(response) {
  const text = await response.text();
  if (!/^(data: \{.*\}\n\n)+data: \[DONE\]\n\n$/.test(text)) throw new Error(`not a whole stream: ${text}`);
  return text.match(/\{.*\}/g).map((json) => JSON.parse(json));
}

export async function startStandaloneModel(config = {}) {
  const server = await serveStandaloneModel(modelConfig(config), { gpu: 'h100', gpusPerPod: 1 }, 0);
  onTestFinished(server.close);
  return { ...server, ...modelClient('127.0.0.1', server.port) };
}
