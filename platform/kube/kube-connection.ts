import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { KubeConfig } from '@kubernetes/client-node';
import pRetry, { type RetryContext } from 'p-retry';
import { textAt } from '../json.ts';
import { messageOf } from '../problems.ts';
import { steadyNowMs } from '../real-clock.ts';
import { KubeError } from './kube-error.ts';

const BACKOFF = { retries: 5, minTimeout: 100, factor: 2 };
const MAX_SOCKETS = 32;
const MAX_MESSAGE = 300;
const DROPPED_CONNECTION_CODES = new Set(['ECONNRESET', 'ECONNREFUSED', 'ECONNABORTED', 'EPIPE', 'ETIMEDOUT']);

export interface KubeRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With its query. */
  readonly path: string;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly signal?: AbortSignal;
}

/** What a leader's writes must pass, each time that one is tried. Its signal ends those that are under way. */
export interface Fence {
  readonly signal: AbortSignal;
  /** Throws when no write may start. */
  check(): void;
  /** How long the API server may itself take over one. */
  readonly serverSeconds: number;
}

/** A failure that may pass. */
export class TransientError extends KubeError {
  constructor(
    status: number,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(status, message);
  }
}

/** HTTP to one API server. The generated client is not used: it opens a connection for every call. */
export class KubeConnection {
  fence: Fence | undefined;
  private pool?: { readonly agent: http.Agent; readonly credentials: unknown };

  constructor(
    private readonly config: KubeConfig,
    private readonly timeoutMs: number,
  ) {}

  async json(request: KubeRequest): Promise<unknown> {
    const body = await this.text(request);
    const value = parseJson(body);
    if (value !== undefined) return value;
    throw new KubeError(0, `${this.describe(request)} did not answer with JSON: ${excerpt(body)}`);
  }

  /** The time-out covers all attempts together. */
  async text(asked: KubeRequest): Promise<string> {
    const fence = asked.method === 'GET' ? undefined : this.fence;
    const path = fence && `${asked.path}${asked.path.includes('?') ? '&' : '?'}timeout=${fence.serverSeconds}s`;
    const request = fence && path ? { ...asked, path, signal: fence.signal } : asked;
    const attempt = () => {
      fence?.check();
      return this.attempt(request, signal);
    };
    const deadlineMs = steadyNowMs() + this.timeoutMs;
    const subject = this.describe(request);
    const stop = new AbortController();
    const { signal } = stop;
    const giveUp = (cause: string) => stop.abort(new KubeError(0, `${subject} ${cause}`));
    const cancel = () => giveUp('was cancelled');
    const timer = setTimeout(giveUp, this.timeoutMs, `got no answer within ${this.timeoutMs} ms`);
    const shouldRetry = async ({ error, retriesConsumed }: RetryContext) => {
      if (!(error instanceof TransientError)) return false;
      const backoffMs = BACKOFF.minTimeout * BACKOFF.factor ** retriesConsumed;
      if (steadyNowMs() + Math.max(backoffMs, error.retryAfterMs) >= deadlineMs) return false;
      if (error.retryAfterMs > backoffMs) await sleep(error.retryAfterMs - backoffMs, undefined, { signal });
      return true;
    };
    request.signal?.addEventListener('abort', cancel);
    try {
      return await pRetry(attempt, { ...BACKOFF, signal, shouldRetry });
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', cancel);
    }
  }

  private async attempt(request: KubeRequest, signal: AbortSignal): Promise<string> {
    const fail = (error: unknown): never => {
      const code = textAt(error, 'code') ?? '';
      const message = `${this.describe(request)} failed: ${messageOf(error) || code}`;
      throw DROPPED_CONNECTION_CODES.has(code) ? new TransientError(0, message) : new KubeError(0, message);
    };
    const response = await this.open(request, signal).catch(fail);
    const body = await text(response).catch(fail);
    if (isSuccess(response)) return body;
    throw this.refusal(request, response, body);
  }

  /** An answer that stays open, on a connection of its own. It is not retried. */
  async stream(path: string, signal: AbortSignal): Promise<http.IncomingMessage> {
    const request = { method: 'GET', path } as const;
    const response = await this.open(request, signal, false);
    if (isSuccess(response)) return response;
    throw this.refusal(request, response, await text(response));
  }

  private refusal(request: KubeRequest, response: http.IncomingMessage, body: string): KubeError {
    const { statusCode: status = 0, headers } = response;
    const message = textAt(parseJson(body), 'message') || `${this.describe(request)} gave ${status}: ${excerpt(body)}`;
    if (status !== 429 && status < 500) return new KubeError(status, message);
    return new TransientError(status, message, (Number(headers['retry-after']) || 0) * 1000);
  }

  private open(request: KubeRequest, signal: AbortSignal, isPooled = true): Promise<http.IncomingMessage> {
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const headers = {
      Accept: 'application/json, */*',
      'User-Agent': 'weighbridge',
      ...(body && {
        'Content-Type': request.contentType ?? 'application/json',
        'Content-Length': Buffer.byteLength(body),
      }),
    };
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      // A credential plugin can hang too.
      signal.addEventListener('abort', reject);
      this.authenticate({ headers }, isPooled)
        .then((options) => {
          const url = new URL(this.server() + request.path);
          (url.protocol === 'http:' ? http : https)
            .request(url, { ...options, method: request.method, signal }, resolve)
            .on('error', reject)
            .end(body);
        })
        .catch(reject);
    });
  }

  /** Tokens and certificates rotate, so they are asked for each time. Connections stay while the certificates do. */
  private async authenticate(options: https.RequestOptions, isPooled: boolean): Promise<https.RequestOptions> {
    await this.config.applyToHTTPSOptions(options);
    if (!isPooled) return { headers: options.headers, auth: options.auth, agent: options.agent };
    const credentials = [options.ca, options.cert, options.key];
    if (!this.pool || !isDeepStrictEqual(this.pool.credentials, credentials)) {
      const agent = Object.assign(options.agent as http.Agent, { keepAlive: true, maxSockets: MAX_SOCKETS });
      this.pool = { agent, credentials };
    }
    return { headers: options.headers, auth: options.auth, agent: this.pool.agent };
  }

  private server(): string {
    const cluster = this.config.getCurrentCluster();
    if (!cluster) throw new KubeError(0, 'the kubeconfig names no cluster');
    return cluster.server;
  }

  private describe({ method, path }: KubeRequest): string {
    return `${method} ${this.server()}${path.split('?')[0]}`;
  }
}

const isSuccess = ({ statusCode = 0 }: http.IncomingMessage) => statusCode >= 200 && statusCode < 300;

export function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

const excerpt = (body: string) => body.trim().slice(0, MAX_MESSAGE);
