import type { KubeObject } from '../../platform/cluster.ts';
import { InputError } from '../../platform/problems.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { Stage } from '../run/stage.ts';

/** A route that an `apply` event brings may not be there yet. */
export function liveRoute({ cluster, scenario }: Stage, route: RouteRef): KubeObject {
  const object = cluster.get(route.kind, route.namespace, route.name);
  if (object) return object;
  throw new InputError([
    { file: scenario.file, field: 'events', message: `${routeId(route)} does not exist when an event changes it` },
  ]);
}
