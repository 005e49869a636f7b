import { type Cancel, type Clock, every } from '../../platform/clock.ts';
import { messageOf } from '../../platform/problems.ts';
import type { Controller } from '../controller/controller.ts';
import type { ProcessEntry } from './json-log.ts';
import { LEASE_SECONDS, type Lease } from './lease.ts';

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
