import { type Cancel, type Clock, every } from '../../platform/clock.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { isObject, textAt, valueAt } from '../../platform/json.ts';
import type { KubeApi } from '../../platform/kube/kube-api.ts';
import { hasStatus } from '../../platform/kube/kube-error.ts';
import { messageOf } from '../../platform/problems.ts';
import type { Controller } from '../controller/controller.ts';
import type { ProcessEntry } from './telemetry.ts';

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

const ATTEMPT_EVERY_MS = 1000;
const RENEW_EVERY_MS = 3000;
/** A leader that cannot renew stops this long after it last did, well before another may take over. */
const LEAD_FOR_MS = (LEASE_SECONDS * 1000 * 2) / 3;

export interface ElectionOptions {
  readonly lease: Pick<Lease, 'claim' | 'release'>;
  /** Must never step back. */
  readonly clock: Clock;
  readonly log: (entry: ProcessEntry) => void;
  /** Starts the work of a leader, which must ask `mayWrite` before each write. */
  readonly lead: (mayWrite: () => boolean) => Controller;
}

/** Runs the controller for as long as this process holds the Lease, and stands again when it has lost it. */
export class Election {
  hasAttempted = false;
  private controller: Controller | undefined;
  private renewedAtMs = Number.NEGATIVE_INFINITY;
  private lastFailure = '';
  private isStopped = false;
  private attempting: Promise<void> = Promise.resolve();
  private resigning: Promise<unknown> = Promise.resolve();
  private cancelDeadline: Cancel = () => {};
  private readonly cancelAttempts: Cancel;

  constructor(private readonly options: ElectionOptions) {
    this.cancelAttempts = every(options.clock, options.clock.nowMs(), ATTEMPT_EVERY_MS, () => {
      this.attempting = this.attempt();
      return this.attempting;
    });
  }

  /** Reads the clock, because after a pause of the process the deadline's timer may not have fired yet. */
  get isLeading(): boolean {
    return this.controller !== undefined && this.sinceRenewalMs < LEAD_FOR_MS;
  }

  /** Releases the Lease once no write is under way, so that a successor can start at once. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.cancelAttempts();
    this.resign('info', 'the process is stopping');
    await Promise.all([this.attempting, this.resigning]);
    await this.options.lease.release().catch((error: unknown) => this.fail(`cannot release it: ${messageOf(error)}`));
  }

  private get sinceRenewalMs(): number {
    return this.options.clock.nowMs() - this.renewedAtMs;
  }

  private async attempt(): Promise<void> {
    if (this.controller && this.sinceRenewalMs < RENEW_EVERY_MS) return;
    const startMs = this.options.clock.nowMs();
    try {
      if (await this.options.lease.claim()) this.hold(startMs);
      else this.resign('error', 'another replica holds the Lease');
      this.lastFailure = '';
    } catch (error) {
      this.fail(`cannot take or renew it: ${messageOf(error)}`);
    }
    this.hasAttempted = true;
  }

  private hold(sinceMs: number): void {
    const { clock, lead, log } = this.options;
    if (this.isStopped) return;
    this.renewedAtMs = sinceMs;
    this.cancelDeadline();
    this.cancelDeadline = clock.at(sinceMs + LEAD_FOR_MS, () =>
      this.resign('error', 'the Lease was not renewed in time'),
    );
    if (this.controller) return;
    log({ type: 'process', level: 'info', code: 'StartedLeading', message: 'this replica holds the Lease' });
    this.controller = lead(() => this.isLeading);
  }

  private resign(level: ProcessEntry['level'], message: string): void {
    if (!this.controller) return;
    this.cancelDeadline();
    this.resigning = Promise.all([this.resigning, this.controller.stop()]).then(() => {});
    this.controller = undefined;
    this.options.log({ type: 'process', level, code: 'StoppedLeading', message });
  }

  private fail(cause: string): void {
    const message = `the Lease: ${cause}`;
    if (cause !== this.lastFailure) this.options.log({ type: 'process', level: 'error', code: 'LeaseFailed', message });
    this.lastFailure = cause;
  }
}
