import { type Clock, every } from '../../../platform/clock.ts';
import type { InstantQuery } from '../../../platform/metrics-query.ts';
import { sum } from '../../../platform/numbers.ts';
import { messageOf } from '../../../platform/problems.ts';
import { countOf, oneLine } from '../../../platform/wording.ts';
import type { AutoscalerPlan, ScalingMetric } from '../../model/autoscaler.ts';
import type { Controller } from '../../model/controllers.ts';
import type { Fleet } from '../../model/fleet.ts';
import type { Recording } from '../../model/recording.ts';
import type { BackendPlan } from '../../model/scenario.ts';
import { Hpa, type Pool, SYNC_PERIOD_MS, type Values } from './hpa.ts';

interface Surroundings {
  readonly clock: Clock;
  readonly fleet: Fleet;
  readonly recording: Recording;
  readonly query: InstantQuery;
  /** From a `pod` label to the scenario's name for the pod. */
  nameOf(pod: string): string;
}

export function startAutoscalers(surroundings: Surroundings): void {
  for (const backend of surroundings.recording.scenario.backends) {
    if (backend.autoscaler) new Autoscaler(backend, backend.autoscaler, surroundings).start();
  }
}

/** Scales one backend by what Prometheus says, and so with Prometheus's lag. */
class Autoscaler {
  private readonly hpa: Hpa;
  private readonly deployment: Controller;
  /** The pool is taken to have been in use until the run began. */
  private activeAtMs = 0;
  private readonly answered = new Set<ScalingMetric>();
  /** How many times in a row each has failed. */
  private readonly failures = new Map<ScalingMetric, number>();

  constructor(
    private readonly backend: BackendPlan,
    private readonly plan: AutoscalerPlan,
    private readonly surroundings: Surroundings,
  ) {
    this.hpa = new Hpa(plan);
    this.deployment = surroundings.fleet.controllerOf(backend);
  }

  start(): void {
    const { clock, recording } = this.surroundings;
    const { idle, fallback } = this.plan;
    if (idle) every(clock, 0, idle.pollingMs, () => this.poll(idle.cooldownMs));
    // KEDA counts the failures of its own polls too.
    else if (fallback) every(clock, 0, fallback.pollingMs, async () => void (await this.readAll()));
    every(clock, SYNC_PERIOD_MS, SYNC_PERIOD_MS, () => this.sync());
    clock.at(recording.scenario.durationMs - 1, () => this.warnOfUnanswered());
  }

  private get pool(): Pool {
    const { replicas, pods } = this.deployment;
    return { replicas, pods: pods.length, ready: pods.filter(({ isReady }) => isReady).length };
  }

  private async sync(): Promise<void> {
    await this.scale(this.hpa.sync(this.pool, await this.readAll(), this.surroundings.clock.nowMs()));
  }

  private async poll(cooldownMs: number): Promise<void> {
    const { metrics, min, fallback } = this.plan;
    const nowMs = this.surroundings.clock.nowMs();
    const values = await this.readAll();
    const isActive = (metric: ScalingMetric, index: number) =>
      values[index] && (this.failures.get(metric) || sum(values[index]) > metric.activation);
    const maySleep = !values.includes(undefined) || fallback?.replicas === 0;
    if (metrics.some(isActive)) {
      this.activeAtMs = nowMs;
      if (this.deployment.replicas === 0) await this.scale(min);
    } else if (maySleep && nowMs - this.activeAtMs >= cooldownMs) await this.scale(0);
  }

  private async scale(replicas: number): Promise<void> {
    const { clock, recording } = this.surroundings;
    const before = this.deployment.replicas;
    if (replicas === before || clock.nowMs() >= recording.scenario.durationMs) return;
    const message = `the autoscaler took ${this.backend.id} from ${before} to ${countOf(replicas, 'pod')}`;
    recording.inform('autoscaled', message, clock.nowMs());
    await this.deployment.scale(replicas);
  }

  private readAll(): Promise<Values[]> {
    return Promise.all(
      this.plan.metrics.map(async (metric) => {
        const values = await this.read(metric).catch((error) => this.warn(metric, `failed: ${messageOf(error)}`));
        this.failures.set(metric, values ? 0 : (this.failures.get(metric) ?? 0) + 1);
        return values ?? this.fallbackOf(metric);
      }),
    );
  }

  /** KEDA makes up the value that would ask for that many replicas, so the HPA's own pace and limits still hold. */
  private fallbackOf(metric: ScalingMetric): Values {
    const { fallback } = this.plan;
    if (!fallback || (this.failures.get(metric) ?? 0) <= fallback.failureThreshold) return undefined;
    const { replicas, ready } = this.pool;
    const wanted = {
      static: fallback.replicas,
      currentReplicas: replicas,
      currentReplicasIfHigher: Math.max(replicas, fallback.replicas),
      currentReplicasIfLower: Math.min(replicas, fallback.replicas),
    }[fallback.behavior];
    if (metric.type !== 'Value') return [wanted * metric.target];
    return ready > 0 ? [Math.floor((1000 * wanted * metric.target) / ready) / 1000] : undefined;
  }

  private async read(metric: ScalingMetric): Promise<Values> {
    const { clock, query, recording, nameOf } = this.surroundings;
    const own = new Set(this.deployment.pods.map(({ place }) => place.name));
    const counts = (pod: string) =>
      metric.type === 'Pods'
        ? own.has(pod)
        : (metric.workloads?.includes(recording.backendsByPod.get(pod)?.id ?? '') ?? true);
    const samples = (await query(metric.query, clock.nowMs())).filter(
      ({ labels, value }) => Number.isFinite(value) && counts(nameOf(labels.exported_pod ?? labels.pod ?? '')),
    );
    if (samples.length > 0) this.answered.add(metric);
    if (samples.length > 1 && metric.needsOneSeries) throw new Error('it gave several series, which KEDA refuses');
    return samples.length > 0 || metric.isEmptyZero ? samples.map(({ value }) => value) : undefined;
  }

  private warnOfUnanswered(): void {
    for (const metric of this.plan.metrics) {
      if (!this.answered.has(metric)) this.warn(metric, 'never gave a number');
    }
  }

  private warn({ query }: ScalingMetric, what: string): undefined {
    const { clock, recording } = this.surroundings;
    const message = `the query of the autoscaler of ${this.backend.id}, ${oneLine(query)}, ${what}`;
    recording.warn('scenario', 'autoscaler-no-data', message, clock.nowMs());
  }
}
