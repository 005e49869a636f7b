import type { JobState } from './job.ts';

/** Decoding jobs by the step at which they finish. Each knows its place, so any of them can be taken out. */
export class FinishHeap<Owner> {
  private readonly jobs: JobState<Owner>[] = [];

  get soonest(): JobState<Owner> | undefined {
    return this.jobs.length > 0 ? this.jobs[0] : undefined;
  }

  add(job: JobState<Owner>): void {
    this.jobs.push(job);
    this.rise(job, this.jobs.length - 1);
  }

  remove(job: JobState<Owner>): void {
    const { jobs } = this;
    const last = jobs.pop() as JobState<Owner>;
    if (last === job) return;
    // The hole sinks all the way first: the last job nearly always belongs at the bottom.
    let hole = job.heapIndex;
    for (let child = 2 * hole + 1; child < jobs.length; child = 2 * hole + 1) {
      if (child + 1 < jobs.length) child += Number(this.at(child + 1).finishStep < this.at(child).finishStep);
      this.place(this.at(child), hole);
      hole = child;
    }
    this.rise(last, hole);
  }

  private rise(job: JobState<Owner>, from: number): void {
    let hole = from;
    while (hole > 0) {
      const parent = (hole - 1) >> 1;
      if (this.at(parent).finishStep <= job.finishStep) break;
      this.place(this.at(parent), hole);
      hole = parent;
    }
    this.place(job, hole);
  }

  private at(index: number): JobState<Owner> {
    return this.jobs[index] as JobState<Owner>;
  }

  private place(job: JobState<Owner>, index: number): void {
    this.jobs[index] = job;
    job.heapIndex = index;
  }
}
