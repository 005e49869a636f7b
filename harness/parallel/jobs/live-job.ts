import type { KubeObject } from '../../../platform/cluster.ts';
import { conditionOf } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { hasStatus, KubeError } from '../../../platform/kube/kube-error.ts';
import { pathSegment } from '../../../platform/kube/kube-resource.ts';
import { poll } from '../../../platform/poll.ts';
import { JOB_LABEL, secretObjects } from './job-objects.ts';
import type { Payload } from './payload.ts';
import { CONTAINER } from './protocol.ts';

const PODS_GONE_MS = 20_000;

/** One Job in a cluster, with its Secrets and its pods. */
export class LiveJob {
  readonly name: string;
  private readonly namespace: string;
  private readonly made: KubeObject[] = [];

  constructor(
    private readonly api: KubeApi,
    private readonly job: KubeObject,
  ) {
    this.name = job.metadata.name;
    this.namespace = job.metadata.namespace ?? 'default';
  }

  /** The Job comes first, and its pods wait for the Secrets, so that no Secret is ever without an owner. */
  async start(payload: Payload, signal: AbortSignal): Promise<void> {
    const job = (await this.create(this.job)) ?? (await this.read());
    if (!job) throw new KubeError(404, 'the Job was deleted as soon as it was made');
    for (const secret of secretObjects(job, payload)) {
      signal.throwIfAborted();
      await this.create(secret);
    }
  }

  read(): Promise<KubeObject | undefined> {
    return this.api.get(this.job.apiVersion, this.job.kind, this.namespace, this.name);
  }

  async pods(): Promise<ShardPod[]> {
    const options = { namespace: this.namespace, labelSelector: `${JOB_LABEL}=${this.name}` };
    return (await this.api.list('v1', 'Pod', options)).map(shardPodOf);
  }

  /** Undefined when the pod is gone. */
  async log(podName: string): Promise<string | undefined> {
    try {
      return await this.api.text(this.path(`pods/${pathSegment(podName)}/log`, { container: CONTAINER }));
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Only Events tell of a pod that a quota or a policy refused, or of a volume that cannot be mounted. */
  async lastWarning(objectName: string): Promise<string | undefined> {
    const fieldSelector = `involvedObject.name=${objectName},type=Warning`;
    const events = listAt(JSON.parse(await this.api.text(this.path('events', { fieldSelector }))), 'items');
    const timeOf = (event: unknown) => textAt(event, 'lastTimestamp') ?? '';
    return causeIn(events.toSorted((a, b) => timeOf(a).localeCompare(timeOf(b))).at(-1));
  }

  async delete(): Promise<void> {
    if (this.made.length === 0) return;
    await Promise.all(this.made.map((object) => this.api.delete(object)));
    // The garbage collector takes the pods. One on a lost node may linger, which is no reason to hang.
    await poll(async () => (await this.pods()).length === 0, { timeoutMs: PODS_GONE_MS });
  }

  /** Undefined when an earlier attempt got through, but its answer did not: the name is ours alone. */
  private async create(object: KubeObject): Promise<KubeObject | undefined> {
    this.made.push(object);
    try {
      return await this.api.create(object);
    } catch (error) {
      if (hasStatus(error, 409)) return undefined;
      if (hasStatus(error, 400, 401, 403, 404, 413, 422)) this.made.pop();
      throw error;
    }
  }

  private path(resource: string, query: Record<string, string>): string {
    return `/api/v1/namespaces/${pathSegment(this.namespace)}/${resource}?${new URLSearchParams(query)}`;
  }
}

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
