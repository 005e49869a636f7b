import { round, sum } from '../../platform/numbers.ts';
import { LatencyHistogram } from './latency-histogram.ts';
import type { Scenario, Subject, Window } from './scenario.ts';

export type Outcome = 'completed' | 'rejected' | 'failed' | 'timed-out' | 'unfinished';

const OUTCOME_COUNTS = ['completed', 'rejected', 'failed', 'unfinished'] as const;
const OTHER_COUNTS = ['good', 'promptTokens', 'cachedTokens', 'timedOut', 'retries', 'tooLong'] as const;
const LATENCIES = ['ttft', 'itl', 'latency'] as const;
export type Latency = (typeof LATENCIES)[number];

export class PodTally {
  /** Attempts, so that a retry does not hide where the first one went. */
  admitted = 0;
  outputTokens = 0;
  /** The span of the first tokens of completed requests. */
  earliestMs = Infinity;
  latestMs = -Infinity;

  constructor(
    /** All that a `backend` key may call its workload. */
    readonly backends: readonly string[],
    /** The tallies of this pod and of its backend, where a check looks at them. */
    readonly parts: readonly Tally[],
  ) {}
}

export const isSubject = (subject: Subject, pod: string, backends: readonly string[]) =>
  subject.pod === undefined ? backends.includes(subject.backend ?? '') : subject.pod === pod;

export const memberKey = ({ pod, backend }: Subject) => (pod ? `pod ${pod}` : backend && `backend ${backend}`);

/** What became of a set of requests. */
export class Tally {
  completed = 0;
  /** Those of `completed` that kept the limits on latency. */
  good = 0;
  /** Of the requests that completed. */
  promptTokens = 0;
  cachedTokens = 0;
  rejected = 0;
  failed = 0;
  unfinished = 0;
  timedOut = 0;
  retries = 0;
  /** Attempts that were too long for the model or the KV cache. */
  tooLong = 0;
  readonly ttft = new LatencyHistogram();
  readonly itl = new LatencyHistogram();
  readonly latency = new LatencyHistogram();
  /** Those values of the three that are only lower bounds, since their requests were cut short. */
  readonly cutShort = { ttft: new LatencyHistogram(), itl: new LatencyHistogram(), latency: new LatencyHistogram() };
  readonly pods = new Map<string, PodTally>();

  private readonly parts = new Map<string, Tally>();

  /** `watched` are the `memberKey`s that get a tally of their own. */
  constructor(
    private readonly watched?: ReadonlySet<string>,
    private readonly backendsOf?: (pod: string) => readonly string[] | undefined,
  ) {}

  get requests(): number {
    return this.completed + this.rejected + this.failed + this.unfinished;
  }

  pod(name: string, known?: readonly string[]): PodTally {
    let pod = this.pods.get(name);
    if (!pod) {
      const backends = known ?? this.backendsOf?.(name) ?? [];
      const keys = [`pod ${name}`, ...backends.map((backend) => `backend ${backend}`)];
      const parts = keys.filter((key) => this.watched?.has(key)).map((key) => this.part(key));
      pod = new PodTally(backends, parts);
      this.pods.set(name, pod);
    }
    return pod;
  }

  /** The part of a pod or a backend, or with neither the whole. */
  of(subject: Subject): Tally {
    const key = memberKey(subject);
    if (!key) return this;
    const part = this.part(key);
    for (const [name, pod] of this.pods) if (isSubject(subject, name, pod.backends)) part.pods.set(name, pod);
    return part;
  }

  /** Counts a request that has ended. Its times count too, unless it was refused or failed. */
  add(outcome: Outcome, isGood: boolean, fromMs: number, firstTokenMs: number, endMs: number, tokens: number): void {
    if (outcome === 'completed') this.completed++;
    else if (outcome === 'rejected') this.rejected++;
    else if (outcome === 'unfinished') this.unfinished++;
    else this.failed++;
    if (outcome === 'timed-out') this.timedOut++;
    if (isGood) this.good++;
    if (outcome === 'rejected' || outcome === 'failed') return;

    // A request that was cut short before its first token, or its second, counts with the time that it had waited.
    this.ttft.add((tokens > 0 ? firstTokenMs : endMs) - fromMs);
    if (tokens > 1) this.itl.add((endMs - firstTokenMs) / (tokens - 1));
    this.latency.add(endMs - fromMs);
    if (outcome === 'completed') return;
    this.cutShort.latency.add(endMs - fromMs);
    if (tokens === 0) this.cutShort.ttft.add(endMs - fromMs);
    if (tokens === 1) for (const gaps of [this.itl, this.cutShort.itl]) gaps.add(endMs - firstTokenMs);
  }

  countPrompt({ promptTokens, cachedTokens }: { promptTokens: number; cachedTokens: number }): void {
    this.promptTokens += promptTokens;
    this.cachedTokens += cachedTokens;
  }

  get cacheHitPercent(): number | null {
    return this.promptTokens === 0 ? null : round((100 * this.cachedTokens) / this.promptTokens, 3);
  }

  merge(other: Tally): void {
    for (const count of [...OUTCOME_COUNTS, ...OTHER_COUNTS]) this[count] += other[count];
    for (const latency of LATENCIES) {
      this[latency].merge(other[latency]);
      this.cutShort[latency].merge(other.cutShort[latency]);
    }
    for (const [key, part] of other.parts) this.part(key).merge(part);
    for (const [name, { backends, admitted, outputTokens, earliestMs, latestMs }] of other.pods) {
      const pod = this.pod(name, backends);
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

  private part(key: string): Tally {
    const part = this.parts.get(key) ?? new Tally();
    this.parts.set(key, part);
    return part;
  }
}

export interface LatencyLimits {
  readonly ttftMs: number;
  /** On a request's mean inter-token latency. */
  readonly itlMs: number;
}

export const DEFAULT_LIMITS: LatencyLimits = { ttftMs: 2000, itlMs: 100 };

export function limitsOf({ objective }: Pick<Scenario, 'objective'>): LatencyLimits {
  return { ttftMs: objective.ttftMs ?? DEFAULT_LIMITS.ttftMs, itlMs: objective.itlMs ?? DEFAULT_LIMITS.itlMs };
}

/** Each request is judged against both limits at once, which two histograms cannot do. */
export function isWithin(
  limits: LatencyLimits,
  fromMs: number,
  firstTokenMs: number,
  endMs: number,
  tokens: number,
): boolean {
  return (
    firstTokenMs - fromMs <= limits.ttftMs && (tokens < 2 || (endMs - firstTokenMs) / (tokens - 1) <= limits.itlMs)
  );
}

export const SLICE_MS = 10_000;

/** The requests that arrived in one slice of a run. */
export interface Slice {
  requests: number;
  rejected: number;
  /** Completed within both limits. */
  good: number;
  /** Too slow, refused, or given up on: what overload does to a request, unlike an error. */
  crowdedOut: number;
}

/** How the good requests are spread over a run. */
export class Goodput {
  readonly slices: readonly Slice[];

  constructor(private readonly window: Window) {
    const length = Math.ceil((window.untilMs - window.fromMs) / SLICE_MS);
    this.slices = Array.from({ length }, () => ({ requests: 0, rejected: 0, good: 0, crowdedOut: 0 }));
  }

  count(outcome: Outcome, arrivedMs: number, isGood: boolean): void {
    const { window } = this;
    if (arrivedMs < window.fromMs || arrivedMs >= window.untilMs) return;
    const slice = this.slices[Math.floor((arrivedMs - window.fromMs) / SLICE_MS)] as Slice;

    slice.requests++;
    if (outcome === 'rejected') slice.rejected++;
    if (isGood) slice.good++;
    else if (outcome !== 'failed') slice.crowdedOut++;
  }
}
