import { setMaxListeners } from 'node:events';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Cancel } from '../clock.ts';
import { type Cluster, type KubeObject, namespaceOf, qualifiedName } from '../cluster.ts';
import type { JsonObject } from '../json.ts';
import { messageOf } from '../problems.ts';
import { CollectionFeed } from './collection-feed.ts';
import { KubeApi } from './kube-api.ts';
import { type KubeResource, WATCHABLE_RESOURCES } from './kube-resource.ts';
import type { ObjectCache } from './object-cache.ts';

export interface WatchOptions {
  readonly kinds: readonly string[];
  /** All, when absent or empty. */
  readonly namespaces?: readonly string[];
  /** Hears of trouble after the start. The watches carry on. */
  onError(message: string): void;
}

/** Resolves once every kind has been listed. */
export async function watchCluster(config: KubeConfig, options: WatchOptions): Promise<KubeCluster> {
  const cluster = new KubeCluster(config, options);
  await cluster.synced;
  return cluster;
}

/** A real cluster. Kinds that are not watched can be written, and read as empty. */
export class KubeCluster implements Cluster {
  readonly api: KubeApi;
  readonly synced: Promise<unknown>;
  private readonly feeds: readonly CollectionFeed[];
  private readonly listeners = new Set<(object: KubeObject) => void>();
  private readonly closing = new AbortController();

  constructor(
    config: KubeConfig,
    private readonly options: WatchOptions,
  ) {
    this.api = new KubeApi(config);
    const context = {
      config,
      api: this.api,
      signal: this.closing.signal,
      onChange: (object: KubeObject) => this.notify(object),
      onError: (message: string) => options.onError(message),
    };
    const namespaces = options.namespaces?.length ? [...new Set(options.namespaces)] : [undefined];
    this.feeds = [...new Set(options.kinds)]
      .flatMap(resourcesOf)
      .flatMap((resource) => namespaces.map((namespace) => new CollectionFeed(resource, namespace, context)));
    setMaxListeners(this.feeds.length + 1, this.closing.signal);
    this.synced = Promise.all(this.feeds.map((feed) => feed.start())).catch((error) => {
      this.close();
      throw error;
    });
  }

  /** False while any watch is failing, when reads may be stale. */
  get isHealthy(): boolean {
    return !this.closing.signal.aborted && this.feeds.every((feed) => feed.isHealthy);
  }

  /** Ends the watches. `api` still works. */
  close(): void {
    this.closing.abort();
  }

  list(kind: string): readonly KubeObject[] {
    const objects = new Map<string, KubeObject>();
    for (const { resource, cache } of this.feeds) {
      if (resource.kind !== kind) continue;
      for (const [name, object] of cache.byName) if (!objects.has(name)) objects.set(name, object);
    }
    return [...objects.values()];
  }

  get(kind: string, namespace: string, name: string): KubeObject | undefined {
    for (const { resource, cache } of this.feeds) {
      const object = resource.kind === kind && cache.byName.get(`${namespace}/${name}`);
      if (object) return object;
    }
    return undefined;
  }

  watch(listener: (object: KubeObject) => void): Cancel {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  async apply(object: KubeObject): Promise<void> {
    // Events are only ever added, and `create` is a smaller right than `patch`.
    const stored = await (object.kind === 'Event' ? this.api.create(object) : this.api.apply(object));
    this.cacheOf(object)?.written(stored);
  }

  async patch(object: KubeObject, patch: JsonObject, subresource?: 'status'): Promise<void> {
    const stored = await this.api.patch(object, patch, subresource);
    this.cacheOf(object)?.written(stored);
  }

  async delete(object: KubeObject): Promise<void> {
    const cache = this.cacheOf(object);
    const cached = cache?.byName.get(qualifiedName(object));
    await this.api.delete(object);
    if (!cache || !cached) return;
    // Finalizers or a grace period may keep it for a while.
    const remaining = await this.api.get(object.apiVersion, object.kind, namespaceOf(object), object.metadata.name);
    if (remaining) cache.written(remaining);
    else cache.removed(cached);
  }

  private cacheOf(object: KubeObject): ObjectCache | undefined {
    return this.feeds.find(
      ({ resource, namespace = namespaceOf(object) }) =>
        resource.kind === object.kind && resource.apiVersion === object.apiVersion && namespace === namespaceOf(object),
    )?.cache;
  }

  private notify(object: KubeObject): void {
    for (const listener of this.listeners) {
      try {
        listener(object);
      } catch (error) {
        this.options.onError(`cannot handle a change to ${object.kind} ${qualifiedName(object)}: ${messageOf(error)}`);
      }
    }
  }
}

function resourcesOf(kind: string): KubeResource[] {
  const resources = WATCHABLE_RESOURCES.filter((resource) => resource.kind === kind);
  if (resources.length > 0) return resources;
  const known = new Set(WATCHABLE_RESOURCES.map((resource) => resource.kind));
  throw new Error(`cannot watch ${kind}: the kinds are ${[...known].join(', ')}`);
}
