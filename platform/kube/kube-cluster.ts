import { setMaxListeners } from 'node:events';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Cancel } from '../clock.ts';
import { type Cluster, type KubeObject, namespaceOf, qualifiedName } from '../cluster.ts';
import type { JsonObject } from '../json.ts';
import { messageOf } from '../problems.ts';
import type { ObjectCache } from './collection-feed.ts';
import { CollectionFeed, type FeedContext, type FeedOptions } from './collection-feed.ts';
import { KubeApi } from './kube-api.ts';
import { hasStatus } from './kube-error.ts';
import { type KubeResource, WATCHABLE_RESOURCES } from './kube-resource.ts';

export interface WatchOptions extends FeedOptions {
  readonly kinds: readonly string[];
  /** All, when absent or empty. */
  readonly namespaces?: readonly string[];
}

/** A few objects of one kind. */
export interface Selection {
  readonly kind: string;
  readonly namespace: string;
  readonly selectors: { readonly labelSelector: string } | { readonly fieldSelector: string };
  /** Reads as empty, after one report, where the account may not list it. */
  readonly isOptional?: true;
}

interface Selected {
  readonly feed: CollectionFeed;
  readonly ending: AbortController;
  /** Undefined after a failure, until it is tried again. */
  listing: Promise<void> | undefined;
  isListed: boolean;
  readonly isOptional: boolean;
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
  private readonly whole: readonly CollectionFeed[];
  private readonly selected = new Map<string, Selected>();
  private feeds: readonly CollectionFeed[];
  private readonly context: FeedContext;
  private readonly listeners = new Set<(object: KubeObject) => void>();
  private readonly closing = new AbortController();

  constructor(
    config: KubeConfig,
    private readonly options: WatchOptions,
  ) {
    this.api = new KubeApi(config);
    this.context = {
      ...options,
      api: this.api,
      signal: this.closing.signal,
      onChange: (object) => this.notify(object),
    };
    const namespaces = options.namespaces?.length ? [...new Set(options.namespaces)] : [undefined];
    this.whole = [...new Set(options.kinds)]
      .flatMap(resourcesOf)
      .flatMap((resource) => namespaces.map((namespace) => new CollectionFeed(resource, namespace, this.context)));
    this.feeds = this.whole;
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
    this.select([]);
  }

  /** Follows just these from now on, beside the kinds that it watches whole. */
  select(selections: readonly Selection[]): void {
    const { namespaces = [] } = this.options;
    const isInReach = ({ namespace }: Selection) =>
      !this.closing.signal.aborted && (namespaces.length === 0 || namespaces.includes(namespace));
    const wanted = new Map(selections.filter(isInReach).map((selection) => [JSON.stringify(selection), selection]));
    for (const [key, { ending }] of this.selected) {
      if (wanted.has(key)) continue;
      ending.abort();
      this.selected.delete(key);
    }
    for (const [key, { kind, namespace, selectors, isOptional = false }] of wanted) {
      if (this.selected.has(key)) continue;
      const ending = new AbortController();
      const context = { ...this.context, signal: ending.signal };
      const feed = new CollectionFeed(resourcesOf(kind)[0] as KubeResource, namespace, context, selectors);
      this.selected.set(key, { feed, ending, listing: undefined, isListed: false, isOptional });
    }
    this.feeds = [...this.whole, ...[...this.selected.values()].map(({ feed }) => feed)];
  }

  async settled(): Promise<void> {
    const unlisted = () => [...this.selected.values()].filter(({ isListed }) => !isListed);
    for (let waiting = unlisted(); waiting.length > 0; waiting = unlisted())
      await Promise.all(waiting.map((each) => this.listOnce(each)));
  }

  private listOnce(selected: Selected): Promise<void> {
    selected.listing ??= selected.feed.start().then(
      () => {
        selected.isListed = true;
      },
      (error: Error) => {
        selected.listing = undefined;
        if (selected.ending.signal.aborted) return;
        if (!selected.isOptional || !hasStatus(error.cause, 403)) throw error;
        selected.isListed = true;
        this.options.onError(error.message);
      },
    );
    return selected.listing;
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
    return this.whole.find(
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
