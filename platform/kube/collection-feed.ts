import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { type KubeObject, type ObjectMeta, qualifiedName } from '../cluster.ts';
import { textAt, valueAt } from '../json.ts';
import { EnvironmentError, messageOf } from '../problems.ts';
import { steadyNowMs } from '../real-clock.ts';
import type { KubeApi, ListOptions, Snapshot } from './kube-api.ts';
import { parseJson, TransientError } from './kube-connection.ts';
import { hasStatus, KubeError } from './kube-error.ts';
import { collectionPath, type KubeResource } from './kube-resource.ts';

const WATCH = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: '600' };
const CONNECT_TIMEOUT_MS = 30_000;
/** Bookmarks come about once a minute, so a longer silence suggests a dead connection. */
const MAX_SILENCE_MS = 90_000;
const BACKOFF = { retries: Infinity, minTimeout: 100, maxTimeout: 15_000 };
const MISSING_KIND_RETRY_MS = 30_000;
/** A watch that ends sooner counts towards the backoff, so that a server that hangs up at once is not flooded. */
const STEADY_WATCH_MS = 5000;
const MAX_RETRY_AFTER_MS = 300_000;

export interface FeedOptions {
  /** Leaves out of the cache what nobody will read. */
  readonly trim?: (object: KubeObject) => KubeObject;
  /** Hears of trouble after the start. The watches carry on. */
  readonly onError: (message: string) => void;
}

export interface FeedContext extends FeedOptions {
  readonly api: KubeApi;
  readonly signal: AbortSignal;
  onChange(object: KubeObject): void;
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
    private readonly selectors: Pick<ListOptions, 'labelSelector' | 'fieldSelector'> = {},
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
    const { signal } = this.context;
    if (this.state === 'missing') await sleep(MISSING_KIND_RETRY_MS, undefined, { signal });
    if (this.state !== 'listed' && !signal.aborted) await this.list();
    if (this.state === 'listed' && !signal.aborted) await this.watch();
  }

  /** One watch request. Resolves when it ends, drops or falls silent. Rejects when it cannot open, or on an ERROR event. */
  private async watch(): Promise<void> {
    const { api, signal } = this.context;
    const ending = new AbortController();
    const stop = () => ending.abort();
    const query = new URLSearchParams({ ...this.selectors, resourceVersion: this.cache.resourceVersion, ...WATCH });
    const path = `${collectionPath(this.resource, this.namespace)}?${query}`;
    const giveUp = () => ending.abort(new KubeError(0, `no answer within ${CONNECT_TIMEOUT_MS} ms`));
    let timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(stop, MAX_SILENCE_MS);
    };
    signal.addEventListener('abort', stop);
    try {
      const input = await api.connection.stream(path, ending.signal).catch((error) => {
        throw ending.signal.aborted ? ending.signal.reason : error;
      });
      heard();
      this.isHealthy = true;
      await new Promise<void>((resolve, reject) => {
        const lines = createInterface({ input, signal: ending.signal });
        lines.on('close', resolve).on('error', stop);
        lines.on('line', (line) => {
          // A connection that drops leaves half a line.
          const { type, object } = (parseJson(line) ?? {}) as { type?: string; object?: KubeObject };
          if (!type || !object || ending.signal.aborted) return;
          heard();
          if (type !== 'ERROR') return this.cache.watched(type, object);
          const retryAfterMs = 1000 * (Number(valueAt(object, 'details', 'retryAfterSeconds')) || 0);
          reject(new TransientError(Number(object.code ?? 0), textAt(object, 'message') ?? line, retryAfterMs));
          stop();
        });
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
      stop();
    }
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

/** One collection, fed by lists, watch events and the answers to our own writes, in whatever order they arrive. */
export class ObjectCache {
  /** How far lists and watches have come. Our own writes do not move it, or a watch would resume past others' changes. */
  resourceVersion = '';
  private readonly objects = new Map<string, KubeObject>();
  /** Objects that we removed ourselves, until the watch says so too. */
  private readonly removedUids = new Set<string | undefined>();

  constructor(
    private readonly onChange: (object: KubeObject) => void,
    private readonly trim = (object: KubeObject) => object,
  ) {}

  /** By `namespace/name`. */
  get byName(): ReadonlyMap<string, KubeObject> {
    return this.objects;
  }

  /** Listeners hear of the differences once all of them are in place. */
  listed({ items, resourceVersion }: Snapshot): void {
    const listedVersions = new Map(items.map((item) => [qualifiedName(item), item.metadata.resourceVersion]));
    // Versions go back when a cluster is restored from a backup. Then nothing that we hold counts as newer.
    const wasRestored = isNewer(this.resourceVersion, resourceVersion);
    const vanished: KubeObject[] = [];
    for (const [name, object] of this.objects) {
      const version = object.metadata.resourceVersion;
      if (!wasRestored && isNewer(version, resourceVersion)) continue;
      if (!listedVersions.has(name)) vanished.push(object);
      if (listedVersions.get(name) !== version) this.objects.delete(name);
    }
    const changed = items.flatMap((item) => this.store(item) ?? []);
    const uids = new Set(items.map((item) => item.metadata.uid));
    for (const uid of this.removedUids) if (!uids.has(uid)) this.removedUids.delete(uid);
    this.resourceVersion = resourceVersion;
    for (const object of [...vanished, ...changed]) this.onChange(object);
  }

  watched(type: string, object: KubeObject): void {
    this.resourceVersion = object.metadata.resourceVersion ?? this.resourceVersion;
    if (type === 'ADDED' || type === 'MODIFIED') this.storeAndNotify(object);
    else if (type === 'DELETED') {
      this.removedUids.delete(object.metadata.uid);
      this.drop(object);
    }
  }

  written(object: KubeObject): void {
    if (isFinalized(object)) this.removed(object);
    // Otherwise the watch has passed this version, and may have seen the object deleted since.
    else if (!isNewer(this.resourceVersion, object.metadata.resourceVersion)) this.storeAndNotify(object);
  }

  removed(object: KubeObject): void {
    if (this.drop(object)) this.removedUids.add(object.metadata.uid);
  }

  private storeAndNotify(object: KubeObject): void {
    const stored = this.store(object);
    if (stored) this.onChange(stored);
  }

  private store(object: KubeObject): KubeObject | undefined {
    const { resourceVersion, uid } = object.metadata;
    const cachedVersion = this.objects.get(qualifiedName(object))?.metadata.resourceVersion;
    if (cachedVersion === resourceVersion || isNewer(cachedVersion, resourceVersion)) return undefined;
    if (this.removedUids.has(uid)) return undefined;
    const stored = this.trim(withoutManagedFields(object));
    this.objects.set(qualifiedName(stored), stored);
    return stored;
  }

  /** Leaves a successor of the same name alone. */
  private drop(object: KubeObject): boolean {
    const cached = this.objects.get(qualifiedName(object));
    if (!cached || cached.metadata.uid !== object.metadata.uid) return false;
    this.objects.delete(qualifiedName(object));
    this.onChange(withoutManagedFields(object));
    return true;
  }
}

/** Versions of one resource are decimal numbers that rise, and can pass 2^53. */
function isNewer(version: string | undefined, other: string | undefined): boolean {
  if (!version || !other) return false;
  return version.length === other.length ? version > other : version.length > other.length;
}

/** The write that removes the last finalizer deletes the object, yet answers with it. */
function isFinalized({ metadata }: KubeObject): boolean {
  return (
    !!metadata.deletionTimestamp && !metadata.finalizers?.length && !valueAt(metadata, 'deletionGracePeriodSeconds')
  );
}

function withoutManagedFields(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata as ObjectMeta & { managedFields?: unknown };
  return { ...object, metadata };
}
