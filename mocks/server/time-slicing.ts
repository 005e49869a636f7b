import type { InferenceRequest, Job } from './job.ts';
import { ModelServer } from './model-server.ts';
import type { GpuWork } from './stats.ts';

/**
 * A GPU that goes in equal turns to the servers that have a step under way. A turn is much shorter than a step, so they
 * all just go more slowly. Each one's pace hangs on the others, so a call to any of them advances all, in order of time.
 * Nothing is charged for switching: see "Shared GPUs" in docs/accuracy.md.
 */
export class TimeSlicedGpu<Owner> {
  /** How many of its servers have a step under way. */
  busyHere = 0;
  private busyElsewhere = 0;
  /** Those that hold requests. */
  private readonly servers = new Set<TimeSlicedServer<Owner>>();
  /** The servers call back while they are advanced, and so may their listeners. */
  private isAdvancing = false;

  /** For the pods of this GPU that other processes run. */
  setBusyElsewhere(pods: number, nowMs: number): void {
    this.advanceTo(nowMs);
    this.busyElsewhere = pods;
    this.divide(nowMs);
  }

  /** To be called after anything that may have begun or ended a server's work. */
  changed(server: TimeSlicedServer<Owner>, nowMs: number): void {
    this.servers.add(server);
    this.divide(nowMs);
  }

  nextEventMs(): number {
    let nextMs = Infinity;
    for (const server of this.servers) nextMs = Math.min(nextMs, server.ownEventMs());
    return nextMs;
  }

  advanceTo(nowMs: number): void {
    if (this.isAdvancing) return;
    for (let atMs = this.nextEventMs(); atMs <= nowMs && atMs < Infinity; atMs = this.nextEventMs()) this.divide(atMs);
  }

  /** Ends the steps that are due, and gives each server its part of the time from then on. */
  private divide(nowMs: number): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    for (const server of this.servers) server.advanceTo(nowMs);
    this.busyHere = 0;
    for (const server of this.servers) if (server.isStepping) this.busyHere++;
    for (const server of this.servers) {
      server.setBusyPods(server.isStepping ? this.busyHere + this.busyElsewhere : 0, nowMs);
      if (server.ownEventMs() === Infinity) this.servers.delete(server);
    }
    this.isAdvancing = false;
  }
}

/** A server whose profile has the speed of a whole GPU, which it gets while its neighbours are idle. */
export class TimeSlicedServer<Owner> extends ModelServer<Owner> {
  /** Itself included, and 0 while it has no step under way. */
  private busyPods = 0;
  private ownSlowdown = 1;
  /** How long it had held the GPU when `busyPods` last changed. */
  private held = { totalMs: 0, atMs: 0 };

  constructor(
    private readonly gpu: TimeSlicedGpu<Owner>,
    ...server: ConstructorParameters<typeof ModelServer<Owner>>
  ) {
    super(...server);
  }

  get isStepping(): boolean {
    return this.engines.some(({ run }) => run.steps > 0);
  }

  ownEventMs(): number {
    return super.nextEventMs();
  }

  setBusyPods(busyPods: number, nowMs: number): void {
    if (busyPods === this.busyPods) return;
    this.held = { totalMs: this.heldMs(nowMs), atMs: nowMs };
    this.busyPods = busyPods;
    this.setSlowdown(this.ownSlowdown, nowMs);
  }

  override setSlowdown(factor: number, nowMs: number): void {
    this.advanceTo(nowMs);
    super.setSlowdown(factor * Math.max(1, this.busyPods), nowMs);
    this.ownSlowdown = factor;
  }

  override submit(owner: Owner, request: InferenceRequest, nowMs: number) {
    const job = super.submit(owner, request, nowMs);
    this.gpu.changed(this, nowMs);
    return job;
  }

  override cancel(job: Job<Owner>, nowMs: number): void {
    super.cancel(job, nowMs);
    this.gpu.changed(this, nowMs);
  }

  override restart(nowMs: number): void {
    super.restart(nowMs);
    this.gpu.changed(this, nowMs);
  }

  override advanceTo(nowMs: number): void {
    this.gpu.advanceTo(nowMs);
    super.advanceTo(nowMs);
  }

  /** The whole GPU's, so whoever last called any of its servers knows when all are next due. */
  override nextEventMs(): number {
    return this.gpu.nextEventMs();
  }

  override isBusy(nowMs: number): boolean {
    this.advanceTo(nowMs);
    return this.ownEventMs() < Infinity;
  }

  /** It is busy only in its own turns, so the work of a GPU's servers adds up to the GPU's. */
  override gpuWork(nowMs: number): GpuWork {
    return { ...super.gpuWork(nowMs), busyMs: this.heldMs(nowMs) };
  }

  private heldMs(nowMs: number): number {
    return this.held.totalMs + (this.busyPods > 0 ? (nowMs - this.held.atMs) / this.busyPods : 0);
  }
}
