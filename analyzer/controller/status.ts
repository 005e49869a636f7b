import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, kubeTimestamp, namespaceOf } from '../../platform/cluster.ts';
import { isSameList } from '../../platform/grouping.ts';
import { listAt, textAt } from '../../platform/json.ts';
import { hasStatus } from '../../platform/kube/kube-error.ts';
import { isRouteKind, type RouteRef, routeId } from '../../platform/routes.ts';
import type { Ports } from '../ports/ports.ts';

export interface Condition {
  readonly type:
    | 'Accepted'
    | 'RoutesResolved'
    | 'MetricsAvailable'
    | 'PodsServing'
    | 'ScriptSucceeded'
    | 'CapacityReduced';
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

/** The answers of a CRD that has no status subresource, or a schema that refuses our status. */
const NO_PLACE_FOR_STATUS = [404, 422];

/**
 * The status of one resource. It is read once and then remembered: F5's own CRD may prune or refuse what we write,
 * and comparing with the cluster's copy would then write in every cycle.
 */
export class StatusRecord {
  private status: unknown;
  private wasRefused = false;
  /** What the last write was given. Most cycles bring the same. */
  private lastGiven: readonly unknown[] = [];
  /** The routes that carry this resource's annotations. Kept in its status, so that a restart can still clean them. */
  annotatedRoutes: readonly RouteRef[];

  constructor(
    resource: KubeObject,
    private readonly ports: Ports,
    private readonly onFirstRefusal: (cause: string) => void,
  ) {
    this.status = resource.status;
    this.annotatedRoutes = listAt(this.status, 'routes').flatMap((route) => {
      const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => textAt(route, field));
      return kind && isRouteKind(kind) && namespace && name ? { kind, namespace, name } : [];
    });
  }

  /** Writes the status when it has changed, and returns the conditions that changed. */
  async write(resource: KubeObject, conditions: readonly Condition[], routes: readonly RouteRef[]) {
    const observedGeneration = resource.metadata.generation;
    const given = [observedGeneration, ...routes.map(routeId), ...conditions.map((each) => each.reason + each.message)];
    if (isSameList(given, this.lastGiven)) return [];
    const before = (type: string, field: string) =>
      textAt(
        listAt(this.status, 'conditions').find((old) => textAt(old, 'type') === type),
        field,
      );
    const status = {
      observedGeneration,
      routes: routes.map(({ kind, namespace, name }) => ({ kind, namespace, name })),
      conditions: conditions.map(({ type, holds, reason, message }) => {
        const status = holds ? 'True' : 'False';
        const since = before(type, 'status') === status ? before(type, 'lastTransitionTime') : undefined;
        const lastTransitionTime = since ?? kubeTimestamp(this.ports.clock.nowMs());
        return { type, status, reason, message, observedGeneration, lastTransitionTime };
      }),
    };
    const changed = conditions.filter(({ type, message }) => before(type, 'message') !== message);
    try {
      if (!isDeepStrictEqual(this.status, status)) await this.ports.cluster.patch(resource, { status }, 'status');
    } catch (error) {
      if (!hasStatus(error, ...NO_PLACE_FOR_STATUS)) throw error;
      if (!this.wasRefused) this.onFirstRefusal(error.message);
      this.wasRefused = true;
    }
    this.status = status;
    this.annotatedRoutes = status.routes;
    this.lastGiven = given;
    return changed;
  }
}

export const isBadNews = ({ type, holds }: Condition) => holds === (type === 'CapacityReduced');

/** The Kubernetes Event that `kubectl describe` shows for a changed condition. */
export function eventFor(resource: KubeObject, condition: Condition, nowMs: number): KubeObject {
  const { apiVersion, kind, metadata } = resource;
  const namespace = namespaceOf(resource);
  const suffix = `${condition.type.toLowerCase()}-${Math.round(nowMs).toString(16)}`;
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `${metadata.name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}` },
    involvedObject: { apiVersion, kind, namespace, name: metadata.name, uid: metadata.uid },
    type: isBadNews(condition) ? 'Warning' : 'Normal',
    reason: condition.reason,
    message: condition.message,
    source: { component: 'weighbridge' },
    firstTimestamp: kubeTimestamp(nowMs),
    lastTimestamp: kubeTimestamp(nowMs),
    count: 1,
  };
}
