import type { Caller, WorkerLink } from '../../../mocks/dynamo/frontend.ts';
import type { Exposition, SeriesNames } from '../../../mocks/exporters/exposition.ts';
import type { PodLoad } from '../../../mocks/ingress/endpoint-picker.ts';
import { MockPod, type PodFaults } from '../../../mocks/pod.ts';
import type { ServerListener } from '../../../mocks/server/model-server.ts';
import type { GpuWork } from '../../../mocks/server/stats.ts';
import type { TimeSlicedGpu } from '../../../mocks/server/time-slicing.ts';
import { Ranking } from '../../../platform/ranking.ts';
import { type PodPlace, podSpecOf } from '../../model/pods.ts';

interface Driven {
  advanceTo(nowMs: number): void;
  /** Having caught up with what was deferred. */
  nextEventMs(): number;
}

/**
 * Drives all pods in order of time. While nothing hangs on just when a request ends, it defers: each pod then
 * keeps its requests until it is next looked at, and serves them in one go, which is far kinder to the CPU's caches.
 * The result is the same.
 */
export class PodAgenda {
  private readonly pods: Driven[] = [];
  private readonly ranking = new Ranking();
  isDeferring = false;

  get nextMs(): number {
    return this.isDeferring ? Infinity : this.ranking.lowestKey;
  }

  add(pod: Driven): number {
    this.pods.push(pod);
    return this.ranking.add(Infinity);
  }

  step(): void {
    const entry = this.ranking.first;
    (this.pods[entry] as Driven).advanceTo(this.ranking.lowestKey);
    this.reschedule(entry);
  }

  reschedule(entry: number): void {
    if (!this.isDeferring) this.ranking.set(entry, (this.pods[entry] as Driven).nextEventMs());
  }

  setDeferring(isDeferring: boolean): void {
    if (isDeferring === this.isDeferring) return;
    this.isDeferring = isDeferring;
    for (const entry of this.pods.keys()) this.reschedule(entry);
  }
}

/** A request that may be deferred. */
export interface Pending {
  submit(): void;
}

const MAX_DEFERRED = 256;

const TELL_THE_OWNER: ServerListener<Caller> = {
  started: (job) => job.owner.jobStarted?.(),
  completed: (job, atMs) => job.owner.jobEnded(job, true, atMs),
  dropped: (job, atMs) => job.owner.jobEnded(job, false, atMs),
};

/** A pod in virtual time. It keeps its entry in the agenda that drives all pods. */
export class SimPod extends MockPod<Caller> {
  /** Whether it is in its Services. */
  isReady = false;
  /** From SIGTERM on, it only finishes the requests that it has. */
  isStopping = false;
  private deferred: Pending[] = [];
  private restarts = 0;
  private readonly entry: number;

  constructor(
    readonly place: PodPlace,
    readonly uid: string,
    readonly address: string,
    private readonly agenda: PodAgenda,
    readonly createdMs: number,
    private readonly sharedGpu: TimeSlicedGpu<Caller> | undefined,
    onlySeries?: SeriesNames,
  ) {
    super({ ...podSpecOf(place), onlySeries }, TELL_THE_OWNER, createdMs, () => this.reschedule(), sharedGpu);
    this.entry = agenda.add(this);
  }

  get takesRequests(): boolean {
    return this.isUp && !this.isStopping;
  }

  /** Has `owner` submit its request now, or while the agenda defers, before anyone next looks. */
  accept(owner: Pending): void {
    // The other pods of a shared GPU would run ahead of a request that was deferred.
    if (!this.agenda.isDeferring || this.sharedGpu) owner.submit();
    else if (this.deferred.push(owner) >= MAX_DEFERRED) this.catchUp();
  }

  advanceTo(nowMs: number): void {
    this.server.advanceTo(nowMs);
  }

  nextEventMs(): number {
    this.catchUp();
    return this.server.nextEventMs();
  }

  isBusy(nowMs: number): boolean {
    this.catchUp();
    const isBusy = this.server.isBusy(nowMs);
    this.reschedule();
    return isBusy;
  }

  gpuWork(nowMs: number): GpuWork {
    this.catchUp();
    return this.server.gpuWork(nowMs);
  }

  override scrape(nowMs: number): Exposition | undefined {
    this.catchUp();
    return super.scrape(nowMs);
  }

  override load(nowMs: number): PodLoad | undefined {
    this.catchUp();
    const load = super.load(nowMs);
    this.reschedule();
    return load;
  }

  /** How a frontend reaches it until it next restarts. */
  get link(): WorkerLink {
    const { server } = this;
    return {
      id: `${this.uid}/${this.restarts}`,
      cacheTokens: this.place.backend.profile.kvCacheTokens,
      submit: (owner, request, nowMs) => {
        const job = server.submit(owner, request, nowMs);
        this.reschedule();
        return job;
      },
      cancel: (job, nowMs) => {
        server.cancel(job, nowMs);
        this.reschedule();
      },
      generatedTokens: (job, nowMs) => server.generatedTokens(job, nowMs),
    };
  }

  override setFaults(faults: PodFaults, nowMs: number): void {
    this.catchUp();
    super.setFaults(faults, nowMs);
    this.reschedule();
  }

  override setUp(isUp: boolean, nowMs: number): void {
    this.catchUp();
    super.setUp(isUp, nowMs);
    if (!isUp) this.restarts++;
    this.reschedule();
  }

  /** To be called after anything that may have moved the server's next event. */
  reschedule(): void {
    this.agenda.reschedule(this.entry);
  }

  private catchUp(): void {
    const owners = this.deferred;
    if (owners.length === 0) return;
    this.deferred = [];
    for (const owner of owners) owner.submit();
  }
}
