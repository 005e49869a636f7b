import { sum } from '../../platform/numbers.ts';
import { LatencyHistogram } from './latency-histogram.ts';
import type { Window } from './scenario.ts';

export type Outcome = 'completed' | 'rejected' | 'failed' | 'timed-out' | 'unfinished';

export class PodTally {
  /** Attempts, so that a retry does not hide where the first one went. */
  admitted = 0;
  outputTokens = 0;
  /** The span of the first tokens of completed requests. */
  earliestMs = Infinity;
  latestMs = -Infinity;

  constructor(readonly backend: string) {}
}

/** What became of a set of requests. */
export class Tally {
  completed = 0;
  rejected = 0;
  failed = 0;
  unfinished = 0;
  timedOut = 0;
  retries = 0;
  readonly ttft = new LatencyHistogram();
  readonly itl = new LatencyHistogram();
  readonly latency = new LatencyHistogram();
  readonly pods = new Map<string, PodTally>();

  get requests(): number {
    return this.completed + this.rejected + this.failed + this.unfinished;
  }

  pod(name: string, backend: string): PodTally {
    let pod = this.pods.get(name);
    if (!pod) {
      pod = new PodTally(backend);
      this.pods.set(name, pod);
    }
    return pod;
  }

  count(outcome: Outcome): void {
    if (outcome === 'completed') this.completed++;
    else if (outcome === 'rejected') this.rejected++;
    else if (outcome === 'unfinished') this.unfinished++;
    else this.failed++;
    if (outcome === 'timed-out') this.timedOut++;
  }

  /** A request that was cut short before its first token, or its second, counts with the time that it had waited. */
  time(arrivedMs: number, firstTokenMs: number, endMs: number, tokens: number, isCutShort: boolean): void {
    this.ttft.add((tokens > 0 ? firstTokenMs : endMs) - arrivedMs);
    if (tokens > 1) this.itl.add((endMs - firstTokenMs) / (tokens - 1));
    else if (tokens === 1 && isCutShort) this.itl.add(endMs - firstTokenMs);
    this.latency.add(endMs - arrivedMs);
  }

  merge(other: Tally): void {
    for (const count of ['completed', 'rejected', 'failed', 'unfinished', 'timedOut', 'retries'] as const) {
      this[count] += other[count];
    }
    for (const histogram of ['ttft', 'itl', 'latency'] as const) this[histogram].merge(other[histogram]);
    for (const [name, { backend, admitted, outputTokens, earliestMs, latestMs }] of other.pods) {
      const pod = this.pod(name, backend);
      pod.admitted += admitted;
      pod.outputTokens += outputTokens;
      pod.earliestMs = Math.min(pod.earliestMs, earliestMs);
      pod.latestMs = Math.max(pod.latestMs, latestMs);
    }
  }

  /** A pod that needed longer than the window to get through its requests is credited over that longer time. */
  outputTokensPerSecond({ fromMs, untilMs }: Window): number {
    const rates = [...this.pods.values()].map(
      (pod) => pod.outputTokens / Math.max(untilMs - fromMs, pod.latestMs - pod.earliestMs),
    );
    return sum(rates) * 1000;
  }
}
