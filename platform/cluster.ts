import type { Cancel } from './clock.ts';
import type { JsonObject } from './json.ts';
import { listAt, textAt } from './json.ts';

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  /** Rises when the spec changes, and not when annotations or status do. */
  readonly generation?: number;
  readonly resourceVersion?: string;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
}

/** Never changed in place: a change in the cluster gives a new object. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

/** Reads come from a cache that watches keep fresh, so they are synchronous. Writes go to the API server. */
export interface Cluster {
  list(kind: string): readonly KubeObject[];
  get(kind: string, namespace: string, name: string): KubeObject | undefined;
  /** Calls back after an object has been added, changed or removed. */
  watch(listener: (object: KubeObject) => void): Cancel;

  /** Where it follows only the objects that are needed: resolves once it has those. Rejects if it cannot get them. */
  settled?(): Promise<void>;
  /** Creates the object, or replaces what an earlier `apply` set. */
  apply(object: KubeObject): Promise<void>;
  /** Sends a JSON merge patch. */
  patch(object: KubeObject, patch: JsonObject, subresource?: 'status'): Promise<void>;
  /** Asks for deletion, which waits for the object's finalizers. */
  delete(object: KubeObject): Promise<void>;
}

export function namespaceOf(object: KubeObject): string {
  return object.metadata.namespace ?? 'default';
}

/** `namespace/name` */
export function qualifiedName(object: KubeObject): string {
  return `${namespaceOf(object)}/${object.metadata.name}`;
}

/** `Kind namespace/name`, which for a route is its `routeId`. */
export const objectId = (object: KubeObject) => `${object.kind} ${qualifiedName(object)}`;

export function conditionOf(object: KubeObject | undefined, type: string, status = 'True'): unknown {
  return listAt(object, 'status', 'conditions').find(
    (condition) => textAt(condition, 'type') === type && textAt(condition, 'status') === status,
  );
}

export const hasCondition = (object: KubeObject | undefined, type: string) => conditionOf(object, type) !== undefined;

export function groupOf(object: KubeObject): string {
  return object.apiVersion.slice(0, Math.max(0, object.apiVersion.indexOf('/')));
}

/** RFC 3339 in whole seconds, as the API server writes times. */
export function kubeTimestamp(timeMs: number): string {
  return `${new Date(timeMs).toISOString().slice(0, 19)}Z`;
}
