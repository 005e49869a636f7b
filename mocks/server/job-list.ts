/** Jobs in order, with every operation in constant time. A job is in one list at most. */
export class JobList<Job extends { previous: Job | undefined; next: Job | undefined }> {
  first: Job | undefined = undefined;
  last: Job | undefined = undefined;
  size = 0;

  append(job: Job): void {
    job.previous = this.last;
    if (this.last === undefined) this.first = job;
    else this.last.next = job;
    this.last = job;
    this.size++;
  }

  prepend(job: Job): void {
    job.next = this.first;
    if (this.first === undefined) this.last = job;
    else this.first.previous = job;
    this.first = job;
    this.size++;
  }

  remove(job: Job): void {
    const { previous, next } = job;
    if (previous === undefined) this.first = next;
    else previous.next = next;
    if (next === undefined) this.last = previous;
    else next.previous = previous;
    job.previous = undefined;
    job.next = undefined;
    this.size--;
  }
}
