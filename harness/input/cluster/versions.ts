import { type KubeObject, namespaceOf, objectId } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { isRouteKind } from '../../../platform/routes.ts';

export interface DumpPlace {
  /** As the user named it, or `standard input`. */
  readonly file: string;
  readonly line?: number;
}

export interface DumpedObject {
  /** It holds no password or token, and no copy of itself in `last-applied-configuration`. */
  readonly object: KubeObject;
  readonly place: DumpPlace;
  /** When `capture` wrote its file. */
  readonly capturedAtMs?: number | undefined;
}

export interface ListedKind {
  readonly kind: string;
  /** Undefined for the whole cluster. */
  readonly namespace: string | undefined;
}

export const idOf = (kind: string, namespace: string, name: string) => `${kind} ${namespace}/${name}`;

const resourceVersionOf = ({ object }: DumpedObject) => String(object.metadata.resourceVersion ?? '');

/** Each object's versions, oldest first: by `resourceVersion` where all have one, and otherwise as they were read. */
export function versionsById(objects: readonly DumpedObject[]): Map<string, DumpedObject[]> {
  const versions = groupBy(objects, ({ object }) => objectId(object));
  for (const list of versions.values()) {
    if (list.length === 1 || !list.every((version) => /^\d{1,30}$/.test(resourceVersionOf(version)))) continue;
    list.sort((a, b) => Number(BigInt(resourceVersionOf(a)) - BigInt(resourceVersionOf(b))));
  }
  return versions;
}

/** For each file that shows a route as it once was, the files that show it as it is. */
function laterFiles(versions: Iterable<readonly DumpedObject[]>): Map<string, Set<string>> {
  const later = new Map<string, Set<string>>();
  for (const list of versions) {
    const latest = list.at(-1);
    if (!latest || !isRouteKind(latest.object.kind)) continue;
    const isCurrent = (version: DumpedObject) =>
      resourceVersionOf(version) === resourceVersionOf(latest) &&
      JSON.stringify(version.object.metadata.annotations) === JSON.stringify(latest.object.metadata.annotations);
    for (const { place } of list.filter((version) => version.place.file !== latest.place.file && !isCurrent(version))) {
      later.set(place.file, (later.get(place.file) ?? new Set<string>()).add(latest.place.file));
    }
  }
  return later;
}

/** Such as `Pod default`. */
export const scopeOf = (object: KubeObject) => `${object.kind} ${namespaceOf(object)}`;

/**
 * The objects as the latest dump shows them, by id. Say that Monday's file has a Pod, and Tuesday's has a later version
 * of a route but not that Pod. If Tuesday's has other Pods, this one has gone. If it has none, this one `isDated`.
 */
export function* latestOf(versionsOfAll: ReadonlyMap<string, readonly DumpedObject[]>) {
  const later = laterFiles(versionsOfAll.values());
  const all = later.size > 0 ? [...versionsOfAll.values()].flat() : [];
  const scopesByFile = new Set(all.map(({ object, place }) => `${scopeOf(object)} ${place.file}`));
  for (const [id, versions] of versionsOfAll) {
    const last = versions.at(-1) as DumpedObject;
    const isRoute = isRouteKind(last.object.kind);
    const current = isRoute ? undefined : versions.findLast(({ place }) => !later.has(place.file));
    const isUnchanged = current && current.object.metadata.resourceVersion === last.object.metadata.resourceVersion;
    const { object, place } = isUnchanged ? current : last;
    const successors = isRoute ? [] : [...(later.get(place.file) ?? [])];
    const holders = new Set(successors.length > 0 ? versions.map((version) => version.place.file) : []);
    const lacking = successors.filter((file) => !holders.has(file));
    const hasGone = lacking.some((file) => scopesByFile.has(`${scopeOf(object)} ${file}`));
    if (!hasGone) yield { id, object, isDated: lacking.length > 0 };
  }
}
