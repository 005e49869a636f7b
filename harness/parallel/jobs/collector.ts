import pRetry, { type RetryContext } from 'p-retry';
import { conditionOf } from '../../../platform/cluster.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { textAt } from '../../../platform/json.ts';
import { KubeError } from '../../../platform/kube/kube-error.ts';
import { poll } from '../../../platform/poll.ts';
import { EnvironmentError } from '../../../platform/problems.ts';
import { steadyNowMs } from '../../../platform/real-clock.ts';
import { countOf } from '../../../platform/wording.ts';
import { causeIn, type LiveJob, lacksImage, mostTelling, type ShardPod } from './live-job.ts';
import { type ShardOutput, unseal } from './protocol.ts';

const PAUSE_MS = 500;
/** Long enough for the kubelet to try again. */
const IMAGE_PATIENCE_MS = 30_000;

export interface Collecting {
  /** The shard, from 0, that each index of the Job runs. */
  readonly shards: readonly number[];
  readonly key: string;
  readonly startTimeoutMs: number;
  readonly signal: AbortSignal;
  phase(text: string): void;
  /** Called once for each shard, as it ends. */
  receive(outcome: ShardOutput, shard: number): void;
}

/** Follows a Job until each shard's outcome is here or gone for good, or it is clear that the Job will not end well. */
export class Collector {
  private readonly received = new Set<number>();
  /** Indexes that the Job counts as done, but whose pods went before they were read. */
  private unread: number[] = [];
  /** By pod. A deleted one is soon out of sight. */
  private readonly failures = new Map<string, ShardPod>();
  private lastWorkMs = steadyNowMs();
  private imageLackingSinceMs: number | undefined;

  constructor(
    private readonly job: LiveJob,
    private readonly task: Collecting,
  ) {}

  /** Returns the shards whose outcomes were lost. */
  async collect(): Promise<number[]> {
    const { signal, startTimeoutMs, phase } = this.task;
    const shouldRetry = ({ error }: RetryContext) => {
      const mayPass = error instanceof KubeError && ([0, 429].includes(error.status) || error.status >= 500);
      if (mayPass) phase(`trying again: ${error.message}`);
      return mayPass;
    };
    const patience = { retries: Infinity, factor: 1, minTimeout: PAUSE_MS, maxRetryTime: startTimeoutMs, signal };
    const look = () => pRetry(() => this.look(), { ...patience, shouldRetry });
    await poll(() => look().then(() => this.isOver), { everyMs: PAUSE_MS, signal });
    return this.unread.map((index) => this.shardAt(index));
  }

  private get isOver(): boolean {
    return this.received.size + this.unread.length === this.task.shards.length;
  }

  private shardAt(index: number): number {
    return this.task.shards[index] as number;
  }

  private async look(): Promise<void> {
    // The Job is read first, so that whatever it counts as done is among the pods, or gone for good.
    const job = await this.job.read();
    if (!job) throw new EnvironmentError('someone deleted the Job');
    const pods = await this.job.pods();
    for (const pod of pods) {
      if (pod.state === 'failed' && !this.failures.has(pod.name)) this.failures.set(pod.name, pod);
      if (pod.state === 'done' && !this.received.has(pod.index)) await this.fetch(pod);
    }
    const running = pods.filter(({ state }) => state === 'running').length;
    const waiting = mostTelling(pods.filter(({ state }) => state === 'waiting'));
    this.report(running, waiting?.cause);
    if (running > 0) this.lastWorkMs = steadyNowMs();
    if (running > 0 || !lacksImage(waiting)) this.imageLackingSinceMs = undefined;
    else this.imageLackingSinceMs ??= steadyNowMs();
    this.unread = indexesIn(textAt(job, 'status', 'completedIndexes')).filter((index) => !this.received.has(index));
    if (this.isOver) return;

    const failure = conditionOf(job, 'Failed') ?? conditionOf(job, 'FailureTarget');
    if (failure) throw new EnvironmentError(`the Job failed: ${causeIn(failure)}${this.lastFailure()}`);
    if (running === 0) await this.checkPatience(waiting);
  }

  private async fetch({ name, index, isLeaving }: ShardPod): Promise<void> {
    this.task.signal.throwIfAborted();
    const log = await this.job.log(name);
    const outcome = log && unseal(log, this.task.key, index);
    if (!outcome && (isLeaving || log === undefined)) return;
    if (!outcome) {
      const advice = 'If this cluster rotates logs below 10 MiB, use more --shards';
      throw new EnvironmentError(`the log of the pod ${name} does not hold its whole result. ${advice}`);
    }
    this.task.receive(outcome, this.shardAt(index));
    this.received.add(index);
    this.lastWorkMs = steadyNowMs();
  }

  /** Pods that wait while others work are no cause for alarm: a small cluster takes them in turn. */
  private async checkPatience(waiting: ShardPod | undefined): Promise<void> {
    const { startTimeoutMs } = this.task;
    const nowMs = steadyNowMs();
    if (nowMs - (this.imageLackingSinceMs ?? nowMs) >= IMAGE_PATIENCE_MS) {
      throw new EnvironmentError(`the image cannot be pulled: ${waiting?.cause}`);
    }
    if (nowMs - this.lastWorkMs < startTimeoutMs) return;
    const cause = waiting?.cause ?? (await this.job.lastWarning(waiting?.name ?? this.job.name));
    const detail = cause ? `: ${cause}` : this.lastFailure() || '; --start-timeout allows longer';
    throw new EnvironmentError(`no pod has run for ${formatDuration(startTimeoutMs)}${detail}`);
  }

  private report(running: number, obstacle: string | undefined): void {
    const counts = [`${this.received.size} of ${countOf(this.task.shards.length, 'shard')} done`, `${running} running`];
    if (this.failures.size > 0) counts.push(`${countOf(this.failures.size, 'pod')} lost`);
    this.task.phase(`${counts.join(', ')}${obstacle && running === 0 ? ` (${obstacle})` : ''}`);
  }

  private lastFailure(): string {
    const pod = [...this.failures.values()].findLast(({ index }) => !this.received.has(index));
    return pod ? `; the last pod to fail was of shard ${this.shardAt(pod.index) + 1}: ${pod.cause}` : '';
  }
}

/** From a list such as `0,3-5`. */
function indexesIn(list = ''): number[] {
  return [...list.matchAll(/(\d+)(?:-(\d+))?/g)].flatMap(([, first, last = first]) =>
    Array.from({ length: Number(last) - Number(first) + 1 }, (_, offset) => Number(first) + offset),
  );
}
