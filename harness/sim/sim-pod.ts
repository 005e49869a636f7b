import { MockPod } from '../../mocks/pod.ts';
import type { Job, ServerListener } from '../../mocks/server/model-server.ts';
import type { Ranking } from '../../platform/ranking.ts';
import type { PodPlace } from '../run/stage.ts';

/** Whoever waits for a job. */
export interface JobOwner {
  jobEnded(job: Job<JobOwner>, completed: boolean, atMs: number): void;
}

const TELL_THE_OWNER: ServerListener<JobOwner> = {
  completed: (job, atMs) => job.owner.jobEnded(job, true, atMs),
  dropped: (job, atMs) => job.owner.jobEnded(job, false, atMs),
};

/** A pod in virtual time. It keeps its entry in the agenda that drives all pods. */
export class SimPod extends MockPod<JobOwner> {
  /** False once it has been deleted, though it may still be finishing its requests. */
  isListed = true;
  private readonly entry: number;

  constructor(
    readonly place: PodPlace,
    readonly uid: string,
    readonly address: string,
    private readonly agenda: Ranking,
    nowMs: number,
  ) {
    super(place.backend, TELL_THE_OWNER, nowMs);
    this.entry = agenda.add(Infinity);
  }

  get takesRequests(): boolean {
    return this.isUp && this.isListed;
  }

  /** To be called after anything that may have moved the server's next event. */
  reschedule(): void {
    this.agenda.set(this.entry, this.server.nextEventMs());
  }
}
