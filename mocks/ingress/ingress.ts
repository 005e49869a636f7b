import type { Clock } from '../../platform/clock.ts';
import { type Cluster, type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { concat } from '../../platform/grouping.ts';
import { rulesOf, serviceNameOf } from '../../platform/members.ts';
import { isRouteKind, ROUTE_KINDS, type RouteRef, routeId } from '../../platform/routes.ts';
import type { ReadLoad } from './endpoint-picker.ts';
import type { Pool } from './pool.ts';
import { RouteState, type RouteView } from './route-state.ts';
import type { IngressSettings } from './settings.ts';

export interface IngressListener {
  changed(route: RouteRef, view: RouteView): void;
  /** Something in an annotation that it could not use as written. */
  warned(route: RouteRef, code: string, message: string): void;
}

/** A stand-in for TMM and its controller. It follows routes and endpoints at once, and annotations after a delay. */
export class Ingress {
  private readonly routes = new Map<string, { ref: RouteRef; state: RouteState; seen?: KubeObject }>();
  /** The routes that have named a Service, by its name. */
  private readonly routesByService = new Map<string | undefined, Set<string>>();
  private readonly limiting = new Set<string>();
  private readonly outdated = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
    private readonly settings: IngressSettings,
    private readonly listener: IngressListener,
    private readonly readLoad: ReadLoad = () => undefined,
  ) {
    // What is on a route before the ingress starts is in force from the first request.
    for (const route of ROUTE_KINDS.flatMap((kind) => cluster.list(kind))) this.routeChanged(route, false);
    this.reconfigure();
    cluster.watch((object) => {
      if (isRouteKind(object.kind)) this.routeChanged(object, true);
      else if (object.kind === 'EndpointSlice')
        for (const id of this.routesByService.get(serviceNameOf(object)) ?? []) this.outdate(id);
    });
  }

  /** Whether any route has a connection limit. */
  get isLimiting(): boolean {
    return this.limiting.size > 0;
  }

  pool(route: RouteRef, rule: number): Pool {
    return this.entryFor(route).state.pool(rule);
  }

  private routeChanged(route: KubeObject, isDelayed: boolean): void {
    const entry = this.entryFor({
      kind: route.kind as RouteRef['kind'],
      namespace: namespaceOf(route),
      name: route.metadata.name,
    });
    const id = routeId(entry.ref);
    const read = () => {
      entry.state.read(route.metadata.annotations ?? {});
      if (entry.state.isLimiting) this.limiting.add(id);
      else this.limiting.delete(id);
      this.outdate(id);
    };
    if (isDelayed) this.clock.at(this.clock.nowMs() + this.settings.annotationDelayMs, read);
    else read();
    const isGone = !this.cluster.get(route.kind, entry.ref.namespace, entry.ref.name);
    if (isGone || route.metadata.generation !== entry.seen?.metadata.generation) this.outdate(id);
    entry.seen = route;
  }

  /** Changes at one instant are taken together. */
  private outdate(id: string): void {
    if (this.outdated.size === 0) this.clock.at(this.clock.nowMs(), () => this.reconfigure());
    this.outdated.add(id);
  }

  private reconfigure(): void {
    for (const [id, { ref, state }] of this.routes) {
      if (!this.outdated.delete(id)) continue;
      const route = this.cluster.get(ref.kind, ref.namespace, ref.name);
      const rules = route ? rulesOf(route, this.cluster) : [];
      for (const { name } of concat(rules))
        this.routesByService.set(name, (this.routesByService.get(name) ?? new Set()).add(id));
      this.listener.changed(ref, state.configure(route, rules));
    }
  }

  private entryFor(ref: RouteRef) {
    const report = (code: string, message: string) => this.listener.warned(ref, code, message);
    const entry = this.routes.get(routeId(ref)) ?? { ref, state: new RouteState(this.settings, report, this.readLoad) };
    this.routes.set(routeId(ref), entry);
    return entry;
  }
}
