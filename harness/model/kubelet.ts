import { SERVER_FLAVOURS } from '../../mocks/exporters/servers/flavours.ts';
import { NO_FAULTS, type PodFaults } from '../../mocks/pod.ts';
import type { Cancel, Clock } from '../../platform/clock.ts';
import type { PodLife, Probe } from './container.ts';
import { Container } from './container.ts';
import type { PodPlace } from './pods.ts';
import type { BackendPlan, Scenario } from './scenario.ts';

export const USUAL_GRACE_MS = 30_000;
/** However late SIGTERM comes, the kubelet leaves this long before SIGKILL. */
const LEAST_DRAIN_MS = 2000;
const DRAIN_CHECK_MS = 1000;
const BACK_OFF = { firstMs: 10_000, mostMs: 300_000, resetMs: 600_000 };

/** A deleted pod serves as ever during `preStopMs`. It then takes no request, and ends those it has after `drainMs`. */
export function shutdownOf(backend: BackendPlan, { world, defaults }: Scenario) {
  const { life, terminationGraceMs = world.terminationGrace ?? defaults.terminationGraceMs } = backend;
  const graceMs = terminationGraceMs ?? life?.graceMs ?? USUAL_GRACE_MS;
  const preStopMs = Math.min(life?.preStopMs ?? 0, graceMs);
  if (terminationGraceMs !== undefined) return { preStopMs, drainMs: graceMs - preStopMs };
  // Dynamo takes a worker's signals, whatever its engine.
  const ownMs = life?.drainMs ?? (backend.serves ? Infinity : SERVER_FLAVOURS[backend.server].drainMs);
  return { preStopMs, drainMs: Math.min(ownMs, Math.max(LEAST_DRAIN_MS, graceMs - preStopMs)) };
}

/** What a pod needs of the fleet. */
export interface PodSurroundings {
  readonly clock: Clock;
  readonly scenario: Scenario;
  changed(pod: Pod): void;
  isBusy(pod: Pod): boolean;
  killed(pod: Pod, probe: Probe): void;
}

/** One pod from its creation to its end, as the kubelet runs it. Its faults end with it. */
export class Pod {
  /** A pending pod waits for a GPU. A stopping one has had its SIGTERM. */
  phase: 'pending' | 'running' | 'stopping' | 'ended' = 'pending';
  /** Given when it starts. */
  address = '';
  isDeleted = false;
  /** Whether it was deleted for another of its name, which waits for it to end. */
  keepsName = false;
  /** Set while an event keeps its place empty. */
  isHeld = false;
  /** Whether the next pod of its name is to have its address. */
  leavesAddress = false;
  /** Undefined while it is not in its Services. */
  readySinceMs: number | undefined;
  faults = NO_FAULTS;
  private readonly causes = new Set<Partial<PodFaults>>();
  private container: Container | undefined;
  private cancelRestart: Cancel = () => {};
  private backOffMs = 0;
  private exitedMs = -Infinity;
  private crashes = 0;
  private withdrawals = 0;
  /** What `until` of a crash brings back. */
  private interrupted: { readonly loadedMs: number; readonly isProven: boolean } = { loadedMs: 0, isProven: true };

  constructor(
    readonly place: PodPlace,
    readonly reusesAddress: boolean,
    private readonly surroundings: PodSurroundings,
  ) {}

  get life(): PodLife | undefined {
    return this.place.backend.life;
  }

  /** Whether its server listens. */
  get isUp(): boolean {
    return this.container?.isLoaded ?? false;
  }

  get isReady(): boolean {
    return this.readySinceMs !== undefined;
  }

  /** Ready for long enough that a controller counts on it. */
  get isAvailable(): boolean {
    return (this.readySinceMs ?? Infinity) + this.minReadyMs <= this.nowMs;
  }

  /** The pods that a run begins with have long been ready. */
  start(address: string, isFirst: boolean): void {
    this.address = address;
    this.phase = 'running';
    if (isFirst) {
      this.readySinceMs = -Number.MAX_SAFE_INTEGER;
      this.run(0, true);
    } else this.runAfresh();
  }

  delete(): void {
    if (this.isDeleted) return;
    const { clock, scenario } = this.surroundings;
    const { preStopMs, drainMs } = shutdownOf(this.place.backend, scenario);
    const endMs = this.nowMs + preStopMs + drainMs;
    const drain = () => {
      const isDraining = this.container && this.nowMs < endMs && this.surroundings.isBusy(this);
      if (isDraining) clock.at(Math.min(endMs, this.nowMs + DRAIN_CHECK_MS), drain);
      else this.exit();
      if (isDraining && this.phase === 'stopping') return;
      this.phase = isDraining ? 'stopping' : 'ended';
      this.changed();
    };
    this.isDeleted = true;
    this.cancelRestart();
    this.container?.stop();
    this.changed();
    if (this.container && preStopMs > 0) clock.at(this.nowMs + preStopMs, drain);
    else drain();
  }

  /** It is unready for `downMs`, or longer where its manifest shows that. Without one, until what this returns is called. */
  crash(downMs: number | undefined): () => void {
    const { life, startupMs } = this.place.backend;
    if (this.crashes++ === 0)
      this.interrupted = {
        loadedMs: this.container?.loadedMs ?? Infinity,
        isProven: this.isUp && this.container?.isReady === true,
      };
    this.exit();
    const comeBack = () => {
      if (--this.crashes > 0 || this.isDeleted) return;
      const { loadedMs, isProven } = this.interrupted;
      if (loadedMs === Infinity || (life && (downMs !== undefined || !isProven))) this.runAfresh();
      else this.run(loadedMs, isProven);
    };
    const startMs = life ? Math.max(startupMs, life.startup?.delayMs ?? 0, life.readiness?.delayMs ?? 0) : 0;
    if (downMs !== undefined) this.surroundings.clock.at(this.nowMs + Math.max(0, downMs - startMs), comeBack);
    return comeBack;
  }

  /** Takes it out of its Services, and returns what puts it back. */
  withdraw(): () => void {
    this.withdrawals++;
    this.changed();
    return () => {
      this.withdrawals--;
      this.changed();
    };
  }

  /** Returns what ends the fault. */
  suffer(fault: Partial<PodFaults>): () => void {
    this.causes.add(fault);
    this.combineFaults();
    return () => {
      if (this.causes.delete(fault)) this.combineFaults();
    };
  }

  private get nowMs(): number {
    return this.surroundings.clock.nowMs();
  }

  private get minReadyMs(): number {
    return this.place.backend.strategy?.minReadyMs ?? 0;
  }

  private runAfresh(): void {
    const { startupMs, exitsAtStart } = this.place.backend;
    this.run(exitsAtStart ? Infinity : this.nowMs + startupMs, false);
    if (exitsAtStart) this.container?.after(this.nowMs + startupMs, () => this.restart(false));
  }

  private run(loadedMs: number, isProven: boolean): void {
    const failed = (probe: Probe) => {
      const { preStopMs } = shutdownOf(this.place.backend, this.surroundings.scenario);
      this.surroundings.killed(this, probe);
      // A server that cannot answer a probe cannot drain either.
      this.container?.after(this.nowMs + preStopMs, () => this.restart(true));
    };
    this.container = new Container(this, this.surroundings.clock, loadedMs, isProven, () => this.changed(), failed);
    this.changed();
  }

  /**
   * At once the first time, and then after ever longer waits. When the kubelet itself kills a container, it goes by
   * the exit before, so there is no wait until the back-off has outgrown a run. A hang ends with its process.
   */
  private restart(isKilled: boolean): void {
    const sinceExitMs = this.nowMs - this.exitedMs;
    if (this.nowMs - (this.container?.startedMs ?? 0) > BACK_OFF.resetMs) this.backOffMs = 0;
    const waitMs = isKilled && sinceExitMs >= this.backOffMs ? 0 : this.backOffMs;
    if (!isKilled || sinceExitMs < Infinity)
      this.backOffMs = Math.min(BACK_OFF.mostMs, 2 * this.backOffMs || BACK_OFF.firstMs);
    this.exit();
    for (const fault of this.causes) if (fault.hung) this.causes.delete(fault);
    this.combineFaults();
    this.cancelRestart = this.surroundings.clock.at(this.nowMs + waitMs, () => this.runAfresh());
  }

  private exit(): void {
    this.cancelRestart();
    this.container?.stop();
    this.container = undefined;
    this.exitedMs = this.nowMs;
    this.changed();
  }

  private combineFaults(): void {
    this.faults = [...this.causes].reduce<PodFaults>(combine, NO_FAULTS);
    this.container?.review();
    this.changed();
  }

  private changed(): void {
    const { clock, changed } = this.surroundings;
    if (this.isDeleted || this.withdrawals > 0 || !this.container?.isReady) this.readySinceMs = undefined;
    else if (!this.isReady) {
      this.readySinceMs = this.nowMs;
      if (this.minReadyMs > 0) clock.at(this.nowMs + this.minReadyMs, () => changed(this));
    }
    changed(this);
  }
}

function combine(faults: PodFaults, fault: Partial<PodFaults>): PodFaults {
  return {
    ...faults,
    ...fault,
    slowdown: faults.slowdown * (fault.slowdown ?? 1),
    thermalSlowdown: faults.thermalSlowdown * (fault.thermalSlowdown ?? 1),
    ...(fault.delayMs && { delayMs: (faults.delayMs ?? 0) + fault.delayMs }),
    ...(fault.series && { series: [...(faults.series ?? []), ...fault.series] }),
  };
}
