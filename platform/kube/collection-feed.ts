import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import type { KubeObject } from '../cluster.ts';
import { textAt, valueAt } from '../json.ts';
import { EnvironmentError, messageOf } from '../problems.ts';
import { steadyNowMs } from '../real-clock.ts';
import type { KubeApi } from './kube-api.ts';
import { type KubeConnection, parseJson, TransientError } from './kube-connection.ts';
import { hasStatus, KubeError } from './kube-error.ts';
import { collectionPath, type KubeResource } from './kube-resource.ts';
import { ObjectCache } from './object-cache.ts';

const WATCH_SECONDS = 600;
const CONNECT_TIMEOUT_MS = 30_000;
/** Bookmarks come about once a minute, so a longer silence suggests a dead connection. */
const MAX_SILENCE_MS = 90_000;

interface WatchRequest {
  readonly path: string;
  /** The version to start from, and any selectors. */
  readonly query: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  onOpen(): void;
  onEvent(type: string, object: KubeObject): void;
}

/** One watch request. Resolves when it ends, drops or falls silent. Rejects when it cannot open, or on an ERROR event. */
async function streamWatch(connection: KubeConnection, request: WatchRequest): Promise<void> {
  const ending = new AbortController();
  const stop = () => ending.abort();
  const query = { ...request.query, watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(WATCH_SECONDS) };
  let timer = setTimeout(
    () => ending.abort(new KubeError(0, `no answer within ${CONNECT_TIMEOUT_MS} ms`)),
    CONNECT_TIMEOUT_MS,
  );
  const heard = () => {
    clearTimeout(timer);
    timer = setTimeout(stop, MAX_SILENCE_MS);
  };
  request.signal.addEventListener('abort', stop);
  try {
    const input = await connection
      .stream(`${request.path}?${new URLSearchParams(query)}`, ending.signal)
      .catch((error) => {
        throw ending.signal.aborted ? ending.signal.reason : error;
      });
    heard();
    request.onOpen();
    await new Promise<void>((resolve, reject) => {
      const lines = createInterface({ input, signal: ending.signal });
      lines.on('close', resolve).on('error', stop);
      lines.on('line', (line) => {
        // A connection that drops leaves half a line.
        const { type, object } = (parseJson(line) ?? {}) as { type?: string; object?: KubeObject };
        if (!type || !object || ending.signal.aborted) return;
        heard();
        if (type !== 'ERROR') return request.onEvent(type, object);
        const retryAfterMs = 1000 * (Number(valueAt(object, 'details', 'retryAfterSeconds')) || 0);
        reject(new TransientError(Number(object.code ?? 0), textAt(object, 'message') ?? line, retryAfterMs));
        stop();
      });
    });
  } finally {
    clearTimeout(timer);
    request.signal.removeEventListener('abort', stop);
    stop();
  }
}

const BACKOFF = { retries: Infinity, minTimeout: 100, maxTimeout: 15_000 };
const MISSING_KIND_RETRY_MS = 30_000;
/** A watch that ends sooner counts towards the backoff, so that a server that hangs up at once is not flooded. */
const STEADY_WATCH_MS = 5000;
const MAX_RETRY_AFTER_MS = 300_000;

export interface FeedContext {
  readonly api: KubeApi;
  readonly signal: AbortSignal;
  /** Leaves out what nobody will read. */
  trim(object: KubeObject): KubeObject;
  onChange(object: KubeObject): void;
  onError(message: string): void;
}

/** Keeps the cache of one resource fresh, in one namespace or in all: lists, then watches from there. */
export class CollectionFeed {
  readonly cache: ObjectCache;
  isHealthy = true;
  private state: 'stale' | 'listed' | 'missing' = 'stale';

  constructor(
    readonly resource: KubeResource,
    readonly namespace: string | undefined,
    private readonly context: FeedContext,
    private readonly selectors: { readonly labelSelector?: string; readonly fieldSelector?: string } = {},
  ) {
    this.cache = new ObjectCache(context.onChange, context.trim);
  }

  /** Resolves after the first list, and follows changes until the signal aborts. */
  async start(): Promise<void> {
    try {
      await this.list();
    } catch (error) {
      const advice = hasStatus(error, 403) ? `. Grant list and watch on ${this.resource.plural} to this account` : '';
      throw new EnvironmentError(`cannot list ${this.describe()}: ${messageOf(error)}${advice}`, { cause: error });
    }
    void this.follow();
  }

  private async follow(): Promise<void> {
    const { signal } = this.context;
    const round = async () => {
      const startMs = steadyNowMs();
      await this.advance().catch((error) => this.recover(error));
      if (steadyNowMs() - startMs < STEADY_WATCH_MS) throw new Error('the watch ended early');
    };
    // A steady watch starts the backoff afresh. Only the signal ends the retries.
    while (!signal.aborted) await pRetry(round, { ...BACKOFF, signal }).catch(() => {});
  }

  private async advance(): Promise<void> {
    const { api, signal } = this.context;
    if (this.state === 'missing') await sleep(MISSING_KIND_RETRY_MS, undefined, { signal });
    if (this.state !== 'listed' && !signal.aborted) await this.list();
    if (this.state !== 'listed' || signal.aborted) return;
    await streamWatch(api.connection, {
      path: collectionPath(this.resource, this.namespace),
      query: { ...this.selectors, resourceVersion: this.cache.resourceVersion },
      signal,
      onOpen: () => {
        this.isHealthy = true;
      },
      onEvent: (type, object) => this.cache.watched(type, object),
    });
  }

  private async list(): Promise<void> {
    const { api, signal } = this.context;
    try {
      this.cache.listed(await api.snapshot(this.resource, { ...this.selectors, namespace: this.namespace, signal }));
      this.state = 'listed';
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      this.cache.listed({ items: [], resourceVersion: '' });
      this.state = 'missing';
      this.isHealthy = true;
    }
  }

  /** Throws unless the error was part of the normal course of things. */
  private async recover(error: unknown): Promise<void> {
    const { signal, onError } = this.context;
    // 410: our version is too old. 404: the CRD was removed. 504: our version is ahead of the server's.
    if (hasStatus(error, 410, 404, 504)) this.state = 'stale';
    if (signal.aborted || hasStatus(error, 410, 404)) return;
    this.isHealthy = false;
    onError(`cannot watch ${this.describe()}, and will try again: ${messageOf(error)}`);
    if (error instanceof TransientError)
      await sleep(Math.min(error.retryAfterMs, MAX_RETRY_AFTER_MS), undefined, { signal });
    throw new Error('the watch failed', { cause: error });
  }

  private describe(): string {
    const { kind, apiVersion } = this.resource;
    return `${kind} (${apiVersion}) in ${this.namespace === undefined ? 'all namespaces' : `namespace ${this.namespace}`}`;
  }
}
