/** One of an HPA's metrics, or one of KEDA's triggers. */
export interface ScalingMetric {
  readonly query: string;
  readonly target: number;
  /** What is held to the target: the sum over the replicas, the sum itself, or the mean of a series for each pod. */
  readonly type: 'AverageValue' | 'Value' | 'Pods';
  /** Above this, a pool with no pods is woken. */
  readonly activation: number;
  /** Otherwise an empty result is a failure, and the pool does not shrink. */
  readonly isEmptyZero: boolean;
  /** KEDA refuses a result with several series, which an HPA adds up. */
  readonly needsOneSeries?: boolean;
  /** Of a query that gives a series for each pod: the ids of the workloads whose pods count. */
  readonly workloads?: readonly string[] | undefined;
}

/** One direction of an HPA's `behavior`, with its defaults filled in. */
export interface ScalingRules {
  readonly stabilizationWindowSeconds: number;
  readonly selectPolicy: 'Max' | 'Min' | 'Disabled';
  readonly policies: readonly {
    readonly type: 'Pods' | 'Percent';
    readonly value: number;
    readonly periodSeconds: number;
  }[];
  readonly tolerance: number;
}

export interface AutoscalerPlan {
  /** At least 1: only `idle` goes lower. */
  readonly min: number;
  readonly max: number;
  readonly metrics: readonly ScalingMetric[];
  readonly behavior?: { readonly scaleUp: ScalingRules; readonly scaleDown: ScalingRules } | undefined;
  /** As KEDA does it: the pool has no pods once no metric has been active for `cooldownMs`. */
  readonly idle?: { readonly pollingMs: number; readonly cooldownMs: number } | undefined;
  /** KEDA's: what a metric asks for once it has failed more than `failureThreshold` times in a row. */
  readonly fallback?:
    | {
        readonly failureThreshold: number;
        readonly replicas: number;
        readonly behavior: 'static' | 'currentReplicas' | 'currentReplicasIfHigher' | 'currentReplicasIfLower';
        readonly pollingMs: number;
      }
    | undefined;
}
