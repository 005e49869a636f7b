import type { KubeObject } from '../../platform/cluster.ts';
import type { JsonObject } from '../../platform/json.ts';
import type { RouteRef } from '../../platform/routes.ts';
import type { Stage } from '../run/stage.ts';

/** The reader has seen to it that a route exists when an event begins. It may be gone when the event ends. */
export function liveRoute({ cluster }: Stage, route: RouteRef): KubeObject | undefined {
  return cluster.get(route.kind, route.namespace, route.name);
}

/** A route that has gone has nothing left to undo. */
export async function patchRoute(stage: Stage, route: RouteRef, patchFor: (live: KubeObject) => JsonObject) {
  const live = liveRoute(stage, route);
  if (live) await stage.cluster.patch(live, patchFor(live));
}
