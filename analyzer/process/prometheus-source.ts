import { STATUS_CODES } from 'node:http';
import { type InstantVector, PrometheusDriver } from 'prometheus-query';
import { formatDuration } from '../../platform/duration.ts';
import { isObject, textAt, valueAt } from '../../platform/json.ts';
import type { InstantQuery, Sample } from '../../platform/metrics-query.ts';
import { messageOf } from '../../platform/problems.ts';
import { type Credentials, credentialsIn, redact, secretsOfLogin } from '../../platform/secrets.ts';
import type { DataSource } from '../spec.ts';

/** Half the shortest schedule. */
const TIMEOUT_MS = 5000;
const MAX_ANSWER_BYTES = 32 * 1024 * 1024;
const MAX_MESSAGE = 300;
const NUMBER = /^(NaN|[+-]?(Inf|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?))$/i;

export const isHttpUrl = (text: string) => URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);

/** Queries a Prometheus over HTTP. A failure is an `Error` whose message holds no password. */
export function prometheusSource(
  source: Pick<DataSource, 'endpoint' | 'username' | 'password'>,
  { timeoutMs = TIMEOUT_MS, signal }: { timeoutMs?: number; signal?: AbortSignal } = {},
): InstantQuery {
  const inEndpoint = credentialsIn(source.endpoint);
  const credentials = source.username || source.password ? source : inEndpoint;
  return async (promql, atMs) => {
    // The library's own time-out starts afresh with each byte of a slow answer.
    const deadline = new AbortController();
    const abort = () => deadline.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener('abort', abort);
    try {
      signal?.throwIfAborted();
      const driver = createDriver(source.endpoint, credentials, deadline.signal);
      // A Date, because the library takes the number 0 for the present.
      const { resultType, result } = await driver.instantQuery(promql, new Date(atMs), `${Math.ceil(timeoutMs)}ms`);
      return resultType === 'scalar' ? [{ labels: {}, value: Number(result[1]) }] : result.map(sampleOf);
    } catch (error) {
      // The library throws plain objects, which hold the request and so the password.
      const cause = textAt(error, 'error') || textAt(error, 'code') || messageOf(error);
      const message = deadline.signal.aborted ? `no answer within ${formatDuration(timeoutMs)}` : cause;
      throw new Error(redact(message, [source, inEndpoint].flatMap(secretsOfLogin)).slice(0, MAX_MESSAGE));
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  };
}

function createDriver(endpoint: string, { username, password }: Credentials, signal: AbortSignal) {
  if (!isHttpUrl(endpoint)) throw new Error('its endpoint is not an http:// or https:// URL');
  const { origin, pathname, search } = new URL(endpoint);
  if (search) throw new Error('its endpoint must not have a query string');
  return new PrometheusDriver({
    endpoint: origin + pathname,
    preferPost: true,
    requestInterceptor: {
      onFulfilled: (request) =>
        Object.assign(request, {
          signal,
          // The library's own option sends nothing when the password is empty.
          auth: username || password ? { username, password } : undefined,
          proxy: false,
          maxRedirects: 0,
          maxContentLength: MAX_ANSWER_BYTES,
          validateStatus: () => true,
        }),
    },
    responseInterceptor: {
      onFulfilled(response) {
        checkStatus(response.status, response.data);
        for (const pair of valuePairsOf(valueAt(response.data, 'data'))) respell(pair);
        return response;
      },
    },
  });
}

/** The library loses the status of any answer that is not Prometheus's JSON, a 401 included. */
function checkStatus(status: number, body: unknown): void {
  if (status === 200 && textAt(body, 'status') === 'success') return;
  const reported = textAt(body, 'error');
  if (status === 200 && !reported) throw garbled();
  const detail = reported ?? (status >= 300 && status < 400 ? 'redirects are not followed' : undefined);
  throw new Error(`HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim() + (detail ? `: ${detail}` : ''));
}

function valuePairsOf(data: unknown): unknown[] {
  const [type, result] = [textAt(data, 'resultType'), valueAt(data, 'result')];
  if (type === 'scalar') return [result];
  if (type !== 'vector' || !Array.isArray(result)) throw garbled();
  return result.map((sample) => (isObject(valueAt(sample, 'metric')) ? valueAt(sample, 'value') : undefined));
}

/** The library reads values with parseFloat, to which `+Inf` is NaN and `1oops` is 1. */
function respell(pair: unknown): void {
  if (!Array.isArray(pair) || typeof pair[1] !== 'string' || !NUMBER.test(pair[1])) throw garbled();
  pair[1] = pair[1].replace('Inf', 'Infinity');
}

const garbled = () => new Error('the answer is not the result of a Prometheus instant query');

function sampleOf({ metric: { name, labels }, value }: InstantVector): Sample {
  return { labels: { ...labels, ...(name && { __name__: name }) }, value: value.value };
}
