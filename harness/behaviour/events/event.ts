import type * as z from 'zod';
import type { KubeObject } from '../../../platform/cluster.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { Undo } from '../../model/fleet.ts';
import type { BackendPlan, EventEffects } from '../../model/scenario.ts';
import type { Stage } from '../../model/stage.ts';
import { backendName, type Declaration, type FieldProblem, podName, type Resolved } from '../declaration.ts';

/** One verb of `events[].do`. */
export interface EventKind<Shape extends z.ZodRawShape = z.ZodRawShape> extends Declaration<Shape> {
  /** It is asked before the `route` has been found, since what events add are names for everything else. */
  effects?(fields: Omit<Resolved<Shape>, 'route' | 'to'>): EventEffects;
  /** What is wrong with it, given the backends that it reaches. */
  problemsOn?(backends: readonly BackendPlan[], fields: Resolved<Shape>): FieldProblem[];
  /** Makes it happen, and returns what `until` is to do. `lasts` says whether there is an `until`. */
  start(fields: Resolved<Shape>, stage: Stage, lasts: boolean): Undo | Promise<Undo>;
}

export const defineEvent = <Shape extends z.ZodRawShape>(kind: EventKind<Shape>) => kind;

/** One pod, one backend's pods, or with neither every pod. */
export const podTarget = { pod: podName.optional(), backend: backendName.optional() };

/** The reader has seen to it that a route exists when an event begins. It may be gone when the event ends. */
export function liveRoute({ cluster }: Stage, route: RouteRef): KubeObject | undefined {
  return cluster.get(route.kind, route.namespace, route.name);
}

/** A route that has gone has nothing left to undo. */
export async function patchRoute(stage: Stage, route: RouteRef, patchFor: (live: KubeObject) => JsonObject) {
  const live = liveRoute(stage, route);
  if (live) await stage.cluster.patch(live, patchFor(live));
}
