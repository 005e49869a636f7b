import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import { CONTAINER } from './protocol.ts';

/** What a Job's pod says of its shard. */
export interface ShardPod {
  readonly name: string;
  /** From 0. */
  readonly index: number;
  readonly state: 'waiting' | 'running' | 'done' | 'failed';
  /** Why it waits or failed, where that is known. */
  readonly cause?: string;
  /** Kubernetes's own word for why it waits. */
  readonly reason?: string;
  /** It is done, but is being deleted, so its log may be gone. */
  readonly isLeaving?: boolean;
}

/** Such as `ErrImagePull: not found`. */
export function causeIn(status: unknown): string | undefined {
  return [textAt(status, 'reason'), textAt(status, 'message')?.trim()].filter(Boolean).join(': ') || undefined;
}

export function conditionOf(object: KubeObject, type: string, status = 'True'): unknown {
  return listAt(object, 'status', 'conditions').find(
    (condition) => textAt(condition, 'type') === type && textAt(condition, 'status') === status,
  );
}

/** Our container decides, and not the pod's phase: an injected sidecar may never end. */
export function shardPodOf(pod: KubeObject): ShardPod {
  const { name, annotations, deletionTimestamp } = pod.metadata;
  const shard = { name, index: Number(annotations?.['batch.kubernetes.io/job-completion-index']) };
  const container = listAt(pod, 'status', 'containerStatuses').find((each) => textAt(each, 'name') === CONTAINER);
  const ended = valueAt(container, 'state', 'terminated');
  const exitCode = valueAt(ended, 'exitCode');
  if (exitCode === 0) return { ...shard, state: 'done', isLeaving: Boolean(deletionTimestamp) };
  if (deletionTimestamp) return { ...shard, state: 'failed', cause: 'it was deleted' };
  if (ended || textAt(pod, 'status', 'phase') === 'Failed') {
    const causes = [causeIn(pod.status), ended ? `exit ${exitCode}` : undefined, causeIn(ended)];
    return { ...shard, state: 'failed', cause: causes.filter(Boolean).join(', ') };
  }
  if (valueAt(container, 'state', 'running')) return { ...shard, state: 'running' };
  const waiting = valueAt(container, 'state', 'waiting');
  const isStarting = ['ContainerCreating', 'PodInitializing'].includes(textAt(waiting, 'reason') ?? '');
  const obstacle = conditionOf(pod, 'PodScheduled', 'False') ?? (isStarting ? undefined : waiting);
  return { ...shard, state: 'waiting', cause: causeIn(obstacle), reason: textAt(obstacle, 'reason') };
}

export const lacksImage = (pod?: ShardPod) => /^(ErrImage|ImagePullBackOff|InvalidImageName)/.test(pod?.reason ?? '');

/** Of waiting pods, the one that best explains the wait. One with no node may only be queuing behind the others. */
export function mostTelling(waiting: readonly ShardPod[]): ShardPod | undefined {
  return waiting.find(lacksImage) ?? waiting.find(({ reason }) => reason !== 'Unschedulable') ?? waiting[0];
}
