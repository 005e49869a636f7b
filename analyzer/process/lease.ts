import type { KubeObject } from '../../platform/cluster.ts';
import { isObject, textAt, valueAt } from '../../platform/json.ts';
import type { KubeApi } from '../../platform/kube/kube-api.ts';
import { hasStatus } from '../../platform/kube/kube-error.ts';

export const LEASE_NAME = 'weighbridge-analyzer';
export const LEASE_SECONDS = 15;
const API_VERSION = 'coordination.k8s.io/v1';

export interface LeaseOptions {
  readonly api: Pick<KubeApi, 'get' | 'create' | 'replace'>;
  readonly namespace: string;
  readonly identity: string;
  /** For lengths of time. */
  readonly steadyNowMs: () => number;
  /** Only for the times that people read in the Lease. */
  readonly wallNowMs: () => number;
}

/** One candidate's dealings with the Lease. Every write names the version that was read, so only one can win. */
export class Lease {
  private seen = { record: '', atMs: 0 };

  constructor(private readonly options: LeaseOptions) {}

  /** Takes or renews it, and says whether that worked. */
  async claim(): Promise<boolean> {
    const { api, namespace, identity } = this.options;
    const lease = await this.read();
    const holder = textAt(lease, 'spec', 'holderIdentity');
    if (lease && holder && holder !== identity && !this.hasLapsed(lease)) return false;

    const now = new Date(this.options.wallNowMs()).toISOString().replace('Z', '000Z');
    const leaseTransitions = lease ? Number(valueAt(lease, 'spec', 'leaseTransitions') ?? 0) + 1 : 0;
    const spec = {
      ...specOf(lease),
      ...(holder !== identity && { holderIdentity: identity, acquireTime: now, leaseTransitions }),
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: now,
    };
    try {
      if (lease) await api.replace({ ...lease, spec });
      else
        await api.create({ apiVersion: API_VERSION, kind: 'Lease', metadata: { namespace, name: LEASE_NAME }, spec });
      return true;
    } catch (error) {
      // As the holder, a conflict does not show that someone else has it: our own retried write can cause one.
      if (hasStatus(error, 409) && holder !== identity) return false;
      throw error;
    }
  }

  /** Gives it up, if it is ours. */
  async release(): Promise<void> {
    const lease = await this.read();
    if (!lease || textAt(lease, 'spec', 'holderIdentity') !== this.options.identity) return;
    await this.options.api.replace({ ...lease, spec: { ...specOf(lease), holderIdentity: '' } });
  }

  private read(): Promise<KubeObject | undefined> {
    return this.options.api.get(API_VERSION, 'Lease', this.options.namespace, LEASE_NAME);
  }

  /** Timed from when we last saw it change, because the holder's clock may differ from ours. */
  private hasLapsed(lease: KubeObject): boolean {
    const nowMs = this.options.steadyNowMs();
    const record = JSON.stringify(lease.spec);
    if (record !== this.seen.record) this.seen = { record, atMs: nowMs };
    return nowMs - this.seen.atMs > Number(valueAt(lease, 'spec', 'leaseDurationSeconds') ?? LEASE_SECONDS) * 1000;
  }
}

const specOf = (lease: KubeObject | undefined) => (isObject(lease?.spec) ? lease.spec : {});
