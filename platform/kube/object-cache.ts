import { type KubeObject, type ObjectMeta, qualifiedName } from '../cluster.ts';
import { valueAt } from '../json.ts';
import type { Snapshot } from './kube-api.ts';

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
