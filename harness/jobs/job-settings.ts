/** Where and how a Job runs. */
export interface JobSettings {
  readonly namespace: string;
  readonly image: string;
  /** For each pod. */
  readonly cores: number;
  /** For each pod, as a Kubernetes quantity. */
  readonly memory: string;
  /** How long it may go with no pod running, or with no answer from the API server. */
  readonly startTimeoutMs: number;
  readonly deadlineMs: number;
}
