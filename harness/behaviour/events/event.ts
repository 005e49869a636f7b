import type * as z from 'zod';
import type { Clock } from '../../../platform/clock.ts';
import type { Cluster, KubeObject } from '../../../platform/cluster.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import type { JsonObject } from '../../../platform/json.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { Fleet, Undo } from '../../model/fleet.ts';
import type { BackendPlan, EventEffects, Scenario } from '../../model/scenario.ts';
import { backendName, type Declaration, type FieldProblem, podName, type Resolved } from '../declaration.ts';

/** What events act on, in either environment. Names and namespaces are the scenario's own. */
export interface Stage {
  readonly scenario: Scenario;
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly fleet: Fleet;
  readonly prometheus: Outage;
  readonly analyzer: Outage;
  readonly overlaps: Overlaps;
}

/** Keeps something down for as long as any of several overlapping events wants it so. */
export class Outage {
  private causes = 0;

  constructor(private readonly setUp: (isUp: boolean) => void | Promise<void>) {}

  async begin(): Promise<Undo> {
    if (this.causes++ === 0) await this.setUp(false);
    return async () => {
      if (--this.causes === 0) await this.setUp(true);
    };
  }
}

/** Lets events that set the same thing end in any order: the latest one still in force holds, and with none the original. */
export class Overlaps {
  private readonly layers = new Map<string, { restore: Undo }[]>();
  private readonly holds = new Map<string, { causes: number; restores: Undo[] }>();

  /** `restore` puts back what `subject` was just before this change. Returns what ends the change. */
  add(subject: string, restore: Undo): Undo {
    const layers = getOrAdd(this.layers, subject, () => []);
    const layer = { restore };
    layers.push(layer);
    return () => {
      const index = layers.indexOf(layer);
      layers.splice(index, 1);
      const above = layers[index];
      if (!above) return layer.restore();
      above.restore = layer.restore;
    };
  }

  /** For changes that add up: nothing is restored until the last of them has ended. */
  hold(subject: string, restore: Undo): Undo {
    const hold = getOrAdd(this.holds, subject, () => ({ causes: 0, restores: [] }));
    hold.causes++;
    hold.restores.push(restore);
    return () => (--hold.causes === 0 ? undoAll(hold.restores.splice(0))() : undefined);
  }
}

export function undoAll(undos: readonly Undo[]): Undo {
  return async () => {
    for (const undo of undos) await undo();
  };
}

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
