import { Ranking } from '../../../platform/ranking.ts';

interface Driven {
  advanceTo(nowMs: number): void;
  /** Having caught up with what was put off. */
  nextEventMs(): number;
}

/**
 * Drives all pods in order of time. While nothing hangs on just when a request ends, it can rest: each pod then
 * puts off its requests until it is next looked at, and serves them in one go, which is far kinder to the CPU's caches.
 * The result is the same.
 */
export class PodAgenda {
  private readonly pods: Driven[] = [];
  private readonly ranking = new Ranking();
  isResting = false;

  get nextMs(): number {
    return this.isResting ? Infinity : this.ranking.lowestKey;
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
    if (!this.isResting) this.ranking.set(entry, (this.pods[entry] as Driven).nextEventMs());
  }

  setResting(isResting: boolean): void {
    if (isResting === this.isResting) return;
    this.isResting = isResting;
    for (const entry of this.pods.keys()) this.reschedule(entry);
  }
}
