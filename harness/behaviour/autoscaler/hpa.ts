import { clamp, sum } from '../../../platform/numbers.ts';
import type { AutoscalerPlan, ScalingMetric, ScalingRules } from '../../model/autoscaler.ts';

export const SYNC_PERIOD_MS = 15_000;
export const DEFAULT_TOLERANCE = 0.1;
export const DOWN_WINDOW_SECONDS = 300;

/** What the controller sees of the pods. During a rollout there can be more or fewer than `replicas`. */
export interface Pool {
  readonly replicas: number;
  readonly pods: number;
  readonly ready: number;
}

/** A metric's values: for `Pods`, one for each pod that has one. Undefined where it could not be had. */
export type Values = readonly number[] | undefined;

interface Timed {
  readonly atMs: number;
  readonly pods: number;
}

/** Kubernetes's HorizontalPodAutoscaler: from metrics to a number of replicas. */
export class Hpa {
  private recommendations: Timed[] = [];
  private changes: Timed[] = [];

  constructor(private readonly plan: AutoscalerPlan) {}

  /** One sync. `values` are in the order of the plan's metrics. */
  sync(pool: Pool, values: readonly Values[], nowMs: number): number {
    // A controller that has just started does not know that the pool has been idle.
    if (this.recommendations.length === 0) this.recommendations.push({ atMs: nowMs, pods: pool.replicas });
    const replicas = this.desired(pool, values, nowMs);
    if (replicas !== pool.replicas) this.changes.push({ atMs: nowMs, pods: replicas - pool.replicas });
    return replicas;
  }

  private desired(pool: Pool, values: readonly Values[], nowMs: number): number {
    const { min, max, metrics, behavior } = this.plan;
    const { replicas } = pool;
    // A pool with no pods is taken to be switched off.
    if (replicas === 0) return 0;
    if (replicas < min || replicas > max) return clamp(replicas, min, max);
    const proposals = metrics.flatMap((metric, index) => {
      const found = values[index];
      return found ? this.proposal(metric, found, pool) : [];
    });
    const wanted = Math.max(...proposals);
    if (proposals.length < metrics.length && wanted < replicas) return replicas;

    const upSeconds = behavior?.scaleUp.stabilizationWindowSeconds ?? 0;
    const downSeconds = behavior?.scaleDown.stabilizationWindowSeconds ?? DOWN_WINDOW_SECONDS;
    const recent = (seconds: number) => within(this.recommendations, seconds, nowMs).map(({ pods }) => pods);
    const [lowest, highest] = [Math.min(wanted, ...recent(upSeconds)), Math.max(wanted, ...recent(downSeconds))];
    this.recommendations = within(this.recommendations, Math.max(upSeconds, downSeconds), nowMs);
    this.recommendations.push({ atMs: nowMs, pods: wanted });
    // With no `behavior` at all, the controller keeps its older rule, which is not quite the documented default.
    if (!behavior) return clamp(Math.min(highest, Math.max(2 * replicas, 4)), min, max);

    const stable = clamp(replicas, lowest, highest);
    const step =
      stable > replicas
        ? this.allowedStep(behavior.scaleUp, 1, replicas, nowMs)
        : this.allowedStep(behavior.scaleDown, -1, replicas, nowMs);
    return clamp(clamp(stable, replicas - step, replicas + step), min, max);
  }

  private proposal(
    { type, target }: ScalingMetric,
    values: readonly number[],
    { replicas, pods, ready }: Pool,
  ): number {
    const { scaleUp, scaleDown } = this.plan.behavior ?? {};
    const isTolerated = (ratio: number) =>
      ratio >= 1 - (scaleDown?.tolerance ?? DEFAULT_TOLERANCE) &&
      ratio <= 1 + (scaleUp?.tolerance ?? DEFAULT_TOLERANCE);
    // The metrics API carries thousandths.
    const needed = sum(values.map((value) => Math.round(1000 * value))) / Math.round(1000 * target);
    if (type === 'AverageValue') return isTolerated(needed / pods) ? pods : Math.ceil(needed);
    if (type === 'Value') return isTolerated(needed) ? replicas : Math.ceil(needed * ready);

    // Pods with no metric count as idle on the way up, and as on target on the way down.
    const isRising = needed > values.length;
    const cautious = isRising ? needed : needed + pods - values.length;
    if (isTolerated(cautious / pods) || cautious > pods !== isRising) return replicas;
    return (isRising ? Math.max : Math.min)(Math.ceil(cautious), replicas);
  }

  /** How many pods may come, or go, given those that have within each policy's period. */
  private allowedStep({ selectPolicy, policies }: ScalingRules, sign: 1 | -1, replicas: number, nowMs: number): number {
    if (selectPolicy === 'Disabled') return 0;
    const steps = policies.map(({ type, value, periodSeconds }) => {
      const start = replicas - sum(within(this.changes, periodSeconds, nowMs).map(({ pods }) => pods));
      const limit =
        type === 'Pods'
          ? start + sign * value
          : (sign > 0 ? Math.ceil : Math.trunc)(start * (1 + (sign * value) / 100));
      return sign * (limit - replicas);
    });
    return Math.max(0, (selectPolicy === 'Max' ? Math.max : Math.min)(...steps));
  }
}

const within = (entries: readonly Timed[], seconds: number, nowMs: number) =>
  entries.slice(entries.findLastIndex(({ atMs }) => atMs <= nowMs - seconds * 1000) + 1);
