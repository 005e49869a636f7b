import { type Cancel, every } from '../../platform/clock.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../../platform/cluster.ts';
import { hasStatus } from '../../platform/kube/kube-error.ts';
import { messageOf } from '../../platform/problems.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import { NO_STATE, restartWaits } from '../decide/decide.ts';
import type { Ports } from '../ports/ports.ts';
import { SCRIPT_FAILED, Scripts } from '../script/scripts.ts';
import { ANALYZER_KIND, scheduleMsOf } from '../spec.ts';
import { isIntelligentLbOff, ownerOf, specOf } from './claims.ts';
import { refused } from './conditions.ts';
import { annotate, runCycle } from './cycle.ts';
import { type Condition, eventFor, isBadNews, StatusRecord } from './status.ts';

export const FINALIZER = 'weighbridge/annotations';

/** For a resource with no schedule to follow: one that is invalid, switched off or being deleted. */
const RETRY_MS = 10_000;
/** Time for the watch to bring the version that a conflict says we lack. */
const CONFLICT_RETRY_MS = 1000;

/** Looks after one F5BigAnalyzer. Each has its own loop, so that none can delay another. */
export class ResourceLoop {
  private readonly status: StatusRecord;
  private readonly scripts: Scripts | undefined;
  private state = NO_STATE;
  private periodMs = RETRY_MS;
  private followed = '';
  private decidedGeneration: number | undefined;
  private cancel: Cancel = () => {};
  private running: Promise<void> = Promise.resolve();
  private isStopped = false;

  constructor(
    private readonly first: KubeObject,
    private readonly ports: Ports,
  ) {
    this.scripts = ports.runScript && new Scripts(first, ports.runScript, ports);
    this.status = new StatusRecord(first, ports, (cause) =>
      this.warn('StatusRefused', `the cluster takes no status for it, so see its Events and this log: ${cause}`),
    );
  }

  /** Starts the schedule afresh when the resource has changed in a way that matters. */
  follow(resource: KubeObject): void {
    const isOff = isIntelligentLbOff(this.ports.cluster);
    const { generation, deletionTimestamp } = resource.metadata;
    const followed = `${generation} ${deletionTimestamp} ${isOff}`;
    if (followed === this.followed) return;
    this.followed = followed;
    const spec = specOf(resource);
    this.periodMs = typeof spec === 'string' || deletionTimestamp || isOff ? RETRY_MS : scheduleMsOf(spec);
    this.schedule(0);
  }

  stop(): Promise<void> {
    this.isStopped = true;
    this.cancel();
    return this.running;
  }

  /** Stops for good, so a custom script gets its `cleanup`. */
  async finish(): Promise<void> {
    await this.stop();
    await this.scripts?.cleanUp();
  }

  private schedule(delayMs: number): void {
    const { clock } = this.ports;
    this.cancel();
    if (this.isStopped) return;
    this.cancel = every(clock, clock.nowMs() + delayMs, this.periodMs, () => {
      // A cycle under way must end first, or it could write after the clean-up.
      this.running = this.running.then(() => this.reconcile()).catch((error: unknown) => this.recover(error));
      return this.running;
    });
  }

  /** A schedule can be days long, which is too long to wait after a failure. */
  private recover(error: unknown): void {
    const isConflict = hasStatus(error, 409);
    if (!isConflict) this.warn('ReconcileFailed', messageOf(error));
    this.schedule(isConflict ? CONFLICT_RETRY_MS : RETRY_MS);
  }

  private async reconcile(): Promise<void> {
    const { cluster } = this.ports;
    const resource = cluster.get(ANALYZER_KIND, namespaceOf(this.first), this.first.metadata.name);
    if (this.isStopped || !resource || resource.metadata.uid !== this.first.metadata.uid) return;
    const spec = specOf(resource);
    const { finalizers = [], deletionTimestamp } = resource.metadata;

    const isCustom = typeof spec !== 'string' && spec.script.type === 'custom';
    if (deletionTimestamp || !isCustom || isIntelligentLbOff(cluster)) await this.scripts?.cleanUp();

    if (deletionTimestamp) {
      if (!finalizers.includes(FINALIZER)) return;
      await this.release(resource, [
        ...this.status.annotatedRoutes,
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
      return this.publish(resource, [refused('InvalidSpec', spec)], this.status.annotatedRoutes);
    if (isCustom && !this.scripts) {
      return this.publish(resource, [refused('UnsupportedScript', 'no runner is configured for custom scripts')], []);
    }
    // An edit starts a cycle at once, which must not count as a period that the ladder has waited.
    if (resource.metadata.generation !== this.decidedGeneration) this.state = restartWaits(this.state);
    this.decidedGeneration = resource.metadata.generation;
    const scripts = isCustom ? this.scripts : undefined;
    const { state, conditions, routes } = await runCycle(resource, spec, this.state, this.ports, scripts);
    this.state = state;
    // The weights are written, so an early retry would only quicken the ladder. The next cycle tries again.
    await this.publish(resource, conditions, routes).catch((error: unknown) =>
      this.warn('ReconcileFailed', messageOf(error)),
    );
  }

  private async publish(resource: KubeObject, conditions: readonly Condition[], routes: readonly RouteRef[]) {
    const kept = new Set(routes.map(routeId));
    await this.release(
      resource,
      this.status.annotatedRoutes.filter((route) => !kept.has(routeId(route))),
    );
    for (const condition of await this.status.write(resource, conditions, routes)) {
      // A reduction is in the decision, and a script's failure is logged each time it happens.
      const isLogged = condition.type === 'CapacityReduced' || condition.reason === SCRIPT_FAILED;
      if (isBadNews(condition) && !isLogged) this.warn(condition.reason, condition.message);
      await this.ports.cluster
        .apply(eventFor(resource, condition, this.ports.clock.nowMs()))
        .catch((error: unknown) => this.warn('EventRefused', messageOf(error)));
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
