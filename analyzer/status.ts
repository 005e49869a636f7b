import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, kubeTimestamp, namespaceOf } from '../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../platform/json.ts';
import { isRouteKind, type RouteRef } from '../platform/routes.ts';
import type { Ports } from './ports.ts';

export interface Condition {
  readonly type: 'Accepted' | 'RoutesResolved' | 'MetricsAvailable' | 'CapacityReduced';
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

/** The routes that carry this resource's annotations. Kept in its status, so that a restart can still clean them. */
export function annotatedRoutes(resource: KubeObject): RouteRef[] {
  return listAt(resource, 'status', 'routes').flatMap((route) => {
    const [kind, namespace, name] = ['kind', 'namespace', 'name'].map((field) => textAt(route, field));
    return kind && isRouteKind(kind) && namespace && name ? { kind, namespace, name } : [];
  });
}

/** Writes the status when it has changed, and returns the conditions that changed. */
export async function writeStatus(
  { cluster, clock }: Ports,
  resource: KubeObject,
  conditions: readonly Condition[],
  routes: readonly RouteRef[],
): Promise<Condition[]> {
  const before = (type: string) => listAt(resource, 'status', 'conditions').find((old) => textAt(old, 'type') === type);
  const observedGeneration = resource.metadata.generation;
  const status = {
    observedGeneration,
    routes: routes.map(({ kind, namespace, name }) => ({ kind, namespace, name })),
    conditions: conditions.map(({ type, holds, reason, message }) => {
      const status = holds ? 'True' : 'False';
      const since = textAt(before(type), 'status') === status ? textAt(before(type), 'lastTransitionTime') : undefined;
      return {
        type,
        status,
        reason,
        message,
        observedGeneration,
        lastTransitionTime: since ?? kubeTimestamp(clock.nowMs()),
      };
    }),
  };
  if (isDeepStrictEqual(valueAt(resource, 'status'), status)) return [];
  await cluster.patch(resource, { status }, 'status');
  return conditions.filter(({ type, message }) => textAt(before(type), 'message') !== message);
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
