import type { KubeObject } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import type { KubeApi } from '../../../platform/kube/kube-api.ts';
import { hasStatus, KubeError } from '../../../platform/kube/kube-error.ts';
import { pathSegment } from '../../../platform/kube/kube-resource.ts';
import { poll } from '../../../platform/poll.ts';
import { JOB_LABEL, secretObjects } from './job-objects.ts';
import type { Payload } from './payload.ts';
import { CONTAINER } from './protocol.ts';
import { causeIn, type ShardPod, shardPodOf } from './shard-pod.ts';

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
