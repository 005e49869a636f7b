import { type Cancel, every } from '../platform/clock.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../platform/cluster.ts';
import { messageOf } from '../platform/problems.ts';
import { type RouteRef, routeId } from '../platform/routes.ts';
import { isIntelligentLbOff, ownerOf, specOf } from './claims.ts';
import { refused } from './conditions.ts';
import { annotate, runCycle } from './cycle.ts';
import { NO_STATE, restartWaits } from './decide/decide.ts';
import type { Ports } from './ports.ts';
import { ANALYZER_KIND, scheduleMsOf } from './spec.ts';
import { annotatedRoutes, type Condition, eventFor, isBadNews, writeStatus } from './status.ts';

export const FINALIZER = 'weighbridge/annotations';

/** For a resource with no schedule to follow: one that is invalid, switched off or being deleted. */
const RETRY_MS = 10_000;

/** Looks after one F5BigAnalyzer. Each has its own loop, so that none can delay another. */
export class ResourceLoop {
  private state = NO_STATE;
  private followed = '';
  private decidedGeneration: number | undefined;
  private cancel: Cancel = () => {};
  private running: Promise<void> = Promise.resolve();
  private isStopped = false;

  constructor(
    private readonly first: KubeObject,
    private readonly ports: Ports,
  ) {}

  /** Starts the schedule afresh when the resource has changed in a way that matters. */
  follow(resource: KubeObject): void {
    const isOff = isIntelligentLbOff(this.ports.cluster);
    const { generation, deletionTimestamp } = resource.metadata;
    const followed = `${generation} ${deletionTimestamp} ${isOff}`;
    if (followed === this.followed) return;
    this.followed = followed;
    this.cancel();
    const spec = specOf(resource);
    const periodMs = typeof spec === 'string' || deletionTimestamp || isOff ? RETRY_MS : scheduleMsOf(spec);
    this.cancel = every(this.ports.clock, this.ports.clock.nowMs(), periodMs, () => {
      // A cycle under way must end first, or it could write after the clean-up.
      this.running = this.running
        .then(() => this.reconcile())
        .catch((error: unknown) => this.warn('ReconcileFailed', messageOf(error)));
      return this.running;
    });
  }

  stop(): Promise<void> {
    this.isStopped = true;
    this.cancel();
    return this.running;
  }

  private async reconcile(): Promise<void> {
    const { cluster } = this.ports;
    const resource = cluster.get(ANALYZER_KIND, namespaceOf(this.first), this.first.metadata.name);
    if (this.isStopped || !resource || resource.metadata.uid !== this.first.metadata.uid) return;
    const spec = specOf(resource);
    const { finalizers = [], deletionTimestamp } = resource.metadata;

    if (deletionTimestamp) {
      if (!finalizers.includes(FINALIZER)) return;
      await this.release(resource, [
        ...annotatedRoutes(resource),
        ...(typeof spec === 'string' ? [] : spec.applications),
      ]);
      return this.setFinalizers(
        resource,
        finalizers.filter((name) => name !== FINALIZER),
      );
    }
    if (!finalizers.includes(FINALIZER)) await this.setFinalizers(resource, [...finalizers, FINALIZER]);

    if (isIntelligentLbOff(cluster)) {
      this.state = NO_STATE;
      return this.publish(resource, [refused('IntelligentLBOff', 'the CNEInstance does not enable intelligentLB')], []);
    }
    if (typeof spec === 'string')
      return this.publish(resource, [refused('InvalidSpec', spec)], annotatedRoutes(resource));
    if (spec.script.type === 'custom') {
      return this.publish(resource, [refused('UnsupportedScript', 'only the builtin script can run')], []);
    }
    // An edit starts a cycle at once, which must not count as a period that the ladder has waited.
    if (resource.metadata.generation !== this.decidedGeneration) this.state = restartWaits(this.state);
    this.decidedGeneration = resource.metadata.generation;
    const { state, conditions, routes } = await runCycle(resource, spec, this.state, this.ports);
    this.state = state;
    await this.publish(resource, conditions, routes);
  }

  private async publish(resource: KubeObject, conditions: readonly Condition[], routes: readonly RouteRef[]) {
    const kept = new Set(routes.map(routeId));
    await this.release(
      resource,
      annotatedRoutes(resource).filter((route) => !kept.has(routeId(route))),
    );
    for (const condition of await writeStatus(this.ports, resource, conditions, routes)) {
      if (isBadNews(condition) && condition.type !== 'CapacityReduced') this.warn(condition.reason, condition.message);
      await this.ports.cluster.apply(eventFor(resource, condition, this.ports.clock.nowMs()));
    }
  }

  /** Takes our annotations off routes, but not off one that another resource looks after. */
  private async release(resource: KubeObject, routes: readonly RouteRef[]): Promise<void> {
    const { cluster } = this.ports;
    for (const ref of routes) {
      const route = cluster.get(ref.kind, ref.namespace, ref.name);
      const owner = ownerOf(cluster, ref) ?? resource;
      if (route && owner.metadata.uid === resource.metadata.uid) await annotate(cluster, route);
    }
  }

  private setFinalizers(resource: KubeObject, finalizers: readonly string[]): Promise<void> {
    // A merge patch replaces the whole list. The version makes it fail if someone else has changed that.
    const { resourceVersion } = resource.metadata;
    return this.ports.cluster.patch(resource, { metadata: { finalizers, resourceVersion } });
  }

  private warn(code: string, message: string): void {
    const { clock, log } = this.ports;
    log({ type: 'warning', atMs: clock.nowMs(), analyzer: qualifiedName(this.first), code, message });
  }
}
