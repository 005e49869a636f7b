import type { Exposition } from '../../../mocks/exporters/exporter.ts';
import { MockPod, type PodFaults } from '../../../mocks/pod.ts';
import type { Job, ServerListener } from '../../../mocks/server/model-server.ts';
import type { GpuWork } from '../../../mocks/server/stats.ts';
import { type PodPlace, seriesOfPod } from '../../model/pods.ts';
import type { PodAgenda } from './pod-agenda.ts';

/** Whoever waits for a job. */
export interface JobOwner {
  /** Gives the server a request that was put off. */
  submit(): void;
  jobEnded(job: Job<JobOwner>, completed: boolean, atMs: number): void;
}

const MAX_PUT_OFF = 256;

const TELL_THE_OWNER: ServerListener<JobOwner> = {
  completed: (job, atMs) => job.owner.jobEnded(job, true, atMs),
  dropped: (job, atMs) => job.owner.jobEnded(job, false, atMs),
};

/** A pod in virtual time. It keeps its entry in the agenda that drives all pods. */
export class SimPod extends MockPod<JobOwner> {
  /** False once it has been deleted, though it may still be finishing its requests. */
  isListed = true;
  private putOff: JobOwner[] = [];
  private readonly entry: number;

  constructor(
    readonly place: PodPlace,
    readonly uid: string,
    readonly address: string,
    private readonly agenda: PodAgenda,
    readonly createdMs: number,
  ) {
    super({ ...place.backend, series: seriesOfPod(place.backend, place.name) }, TELL_THE_OWNER, createdMs);
    this.entry = agenda.add(this);
  }

  get takesRequests(): boolean {
    return this.isUp && this.isListed;
  }

  /** Has `owner` submit its request now, or while the agenda rests, before anyone next looks. */
  accept(owner: JobOwner): void {
    if (!this.agenda.isResting) owner.submit();
    else if (this.putOff.push(owner) >= MAX_PUT_OFF) this.catchUp();
  }

  advanceTo(nowMs: number): void {
    this.server.advanceTo(nowMs);
  }

  nextEventMs(): number {
    this.catchUp();
    return this.server.nextEventMs();
  }

  gpuWork(nowMs: number): GpuWork {
    this.catchUp();
    return this.server.gpuWork(nowMs);
  }

  override scrape(nowMs: number): Exposition | undefined {
    this.catchUp();
    return super.scrape(nowMs);
  }

  override setFaults(faults: PodFaults, nowMs: number): void {
    this.catchUp();
    super.setFaults(faults, nowMs);
    this.reschedule();
  }

  override setUp(isUp: boolean, nowMs: number): void {
    this.catchUp();
    super.setUp(isUp, nowMs);
    this.reschedule();
  }

  /** To be called after anything that may have moved the server's next event. */
  reschedule(): void {
    this.agenda.reschedule(this.entry);
  }

  private catchUp(): void {
    const owners = this.putOff;
    if (owners.length === 0) return;
    this.putOff = [];
    for (const owner of owners) owner.submit();
  }
}
