import { type KubeObject, namespaceOf } from './cluster.ts';
import { parseDuration } from './duration.ts';
import { listAt, textAt, valueAt } from './json.ts';

/** The API groups of each kind of route. BNK 2.4 moved L4Route to the second. */
export const ROUTE_GROUPS = {
  HTTPRoute: ['gateway.networking.k8s.io'],
  L4Route: ['gateway.k8s.f5net.com', 'gateway.k8s.f5.com'],
} as const;

export type RouteKind = keyof typeof ROUTE_GROUPS;
export const ROUTE_KINDS = ['HTTPRoute', 'L4Route'] as const satisfies RouteKind[];

export function isRouteKind(kind: string): kind is RouteKind {
  return Object.hasOwn(ROUTE_GROUPS, kind);
}

export interface RouteRef {
  readonly kind: RouteKind;
  readonly namespace: string;
  readonly name: string;
}

/** Such as `HTTPRoute default/chat`. */
export const routeId = ({ kind, namespace, name }: RouteRef) => `${kind} ${namespace}/${name}`;

export interface BackendRef {
  readonly namespace: string;
  readonly name: string;
  /** As declared on the route. 0 drains the backend. */
  readonly weight: number;
  /** Set for an InferencePool, whose endpoint picker chooses a pod for each request. */
  readonly isPool?: true;
}

export const POOL_KIND = 'InferencePool';
export const POOL_GROUPS = ['inference.networking.k8s.io', 'inference.networking.x-k8s.io'] as const;

export const PICKER_KIND = 'F5EPP';
export const PICKER_GROUP = 'inference.k8s.f5.com';

/** The labels of the pods that a Service or an InferencePool selects. */
export const selectorOf = (object: unknown) =>
  valueAt(object, 'spec', 'selector', 'matchLabels') ?? valueAt(object, 'spec', 'selector');

/** Weights play no part in such a rule. */
export const isPicked = (rule: readonly BackendRef[]) => rule.some(({ isPool }) => isPool);

/** The Services and InferencePools of each rule, in the route's order. One named twice in a rule counts once, with both weights. */
export function backendRefsByRule(route: KubeObject): BackendRef[][] {
  return listAt(route, 'spec', 'rules').map((rule) => {
    const refs = new Map<string, BackendRef>();
    for (const ref of listAt(rule, 'backendRefs')) {
      const name = textAt(ref, 'name');
      const kind = textAt(ref, 'kind') ?? 'Service';
      if (name === undefined || (kind !== 'Service' && kind !== POOL_KIND)) continue;
      const namespace = textAt(ref, 'namespace') ?? namespaceOf(route);
      const declared = valueAt(ref, 'weight');
      const key = `${namespace}/${name}`;
      refs.set(key, {
        namespace,
        name,
        weight: (refs.get(key)?.weight ?? 0) + (typeof declared === 'number' ? declared : 1),
        ...(kind === POOL_KIND && { isPool: true }),
      });
    }
    return [...refs.values()];
  });
}

/** The shorter of a rule's two time-outs, since the ingress makes one attempt. A duration of 0 turns one off. */
export function timeoutOfRule(route: KubeObject, rule: number): number | undefined {
  if (route.kind !== 'HTTPRoute') return undefined;
  const limitsMs = ['request', 'backendRequest'].map(
    (key) => parseDuration(textAt(route, 'spec', 'rules', rule, 'timeouts', key) ?? '') || Infinity,
  );
  return limitsMs.some(Number.isFinite) ? Math.min(...limitsMs) : undefined;
}
