import type { KubeObject } from '../../../platform/cluster.ts';
import { namespaceOf } from '../../../platform/cluster.ts';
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
  const versions = groupBy(objects, ({ object }) => idOf(object.kind, namespaceOf(object), object.metadata.name));
  for (const list of versions.values()) {
    if (list.length === 1 || !list.every((version) => /^\d{1,30}$/.test(resourceVersionOf(version)))) continue;
    list.sort((a, b) => Number(BigInt(resourceVersionOf(a)) - BigInt(resourceVersionOf(b))));
  }
  return versions;
}

/** For each file that shows a route as it once was, the files that show it as it is. */
export function laterFiles(versions: Iterable<readonly DumpedObject[]>): Map<string, Set<string>> {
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
