import { isDeepStrictEqual } from 'node:util';
import type { Cancel, Clock } from './clock.ts';
import {
  type Cluster,
  type KubeObject,
  kubeTimestamp,
  namespaceOf,
  type ObjectMeta,
  qualifiedName,
} from './cluster.ts';
import { getOrAdd } from './grouping.ts';
import { type JsonObject, mergePatch } from './json.ts';

/** An API server in memory: identities, generations, merge patches, finalizers and watches. */
export class MemoryCluster implements Cluster {
  private readonly objectsByKind = new Map<string, Map<string, KubeObject>>();
  private readonly lists = new Map<string, readonly KubeObject[]>();
  private readonly listeners = new Set<(object: KubeObject) => void>();
  private readonly lastApplied = new Map<string | undefined, ObjectMeta>();
  private identities = 0;

  constructor(private readonly clock: Pick<Clock, 'nowMs'>) {}

  /** The same list until an object of the kind changes, so that an index of it can be memoized. */
  list(kind: string): readonly KubeObject[] {
    return getOrAdd(this.lists, kind, () => [...this.objectsOf(kind).values()]);
  }

  get(kind: string, namespace: string, name: string): KubeObject | undefined {
    return this.objectsOf(kind).get(`${namespace}/${name}`);
  }

  watch(listener: (object: KubeObject) => void): Cancel {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  async apply(object: KubeObject): Promise<void> {
    this.put(object);
  }

  /** `apply`, for callers that know that this cluster answers at once. */
  put(object: KubeObject): void {
    const current = this.find(object);
    const base = current?.metadata ?? {
      namespace: namespaceOf(object),
      uid: `00000000-0000-4000-8000-${String(++this.identities).padStart(12, '0')}`,
      creationTimestamp: this.timestamp(),
    };
    const { name, labels, annotations, finalizers } = object.metadata;
    // What the last apply set goes first. What others have patched in stays.
    const last = this.lastApplied.get(base.uid);
    const others = mergePatch(base, { labels: removalOf(last?.labels), annotations: removalOf(last?.annotations) });
    const metadata = mergePatch(others, {
      name,
      labels,
      annotations,
      finalizers: finalizers && [...new Set([...(current?.metadata.finalizers ?? []), ...finalizers])],
    }) as ObjectMeta;
    this.lastApplied.set(base.uid, object.metadata);
    this.store({ ...(current?.status ? { status: current.status } : {}), ...object, metadata }, current);
  }

  async patch(object: KubeObject, patch: JsonObject): Promise<void> {
    const current = this.find(object);
    if (!current) throw new Error(`${object.kind} ${qualifiedName(object)} was not found`);
    this.store(mergePatch(current, patch) as KubeObject, current);
  }

  async delete(object: KubeObject): Promise<void> {
    const current = this.find(object);
    if (!current || current.metadata.deletionTimestamp) return;
    await this.patch(current, { metadata: { deletionTimestamp: this.timestamp() } });
  }

  private store(next: KubeObject, current: KubeObject | undefined): void {
    const changesSpec = !current || !isDeepStrictEqual(current.spec, next.spec);
    const generation = (current?.metadata.generation ?? 0) + (changesSpec ? 1 : 0);
    const stored = { ...next, metadata: { ...next.metadata, generation } };
    const objects = this.objectsOf(stored.kind);
    this.lists.delete(stored.kind);
    if (stored.metadata.deletionTimestamp && !stored.metadata.finalizers?.length) {
      objects.delete(qualifiedName(stored));
      this.lastApplied.delete(stored.metadata.uid);
    } else objects.set(qualifiedName(stored), stored);
    for (const listener of this.listeners) listener(stored);
  }

  private find(object: KubeObject): KubeObject | undefined {
    return this.objectsOf(object.kind).get(qualifiedName(object));
  }

  private objectsOf(kind: string): Map<string, KubeObject> {
    return getOrAdd(this.objectsByKind, kind, () => new Map<string, KubeObject>());
  }

  private timestamp(): string {
    return kubeTimestamp(this.clock.nowMs());
  }
}

/** The merge patch that removes these keys. */
function removalOf(entries: Readonly<Record<string, string>> | undefined): JsonObject | undefined {
  return entries && Object.fromEntries(Object.keys(entries).map((key) => [key, null]));
}
