import type { PodFaults } from '../../mocks/pod.ts';
import type { Cancel, Clock } from '../../platform/clock.ts';

export interface Probe {
  readonly kind: 'startup' | 'readiness' | 'liveness';
  /** What the server must give for it to pass. */
  readonly needs: 'nothing' | 'an answer' | 'a token';
  readonly delayMs: number;
  readonly periodMs: number;
  readonly timeoutMs: number;
  /** How many in a row decide. */
  readonly successes: number;
  readonly failures: number;
}

/** What a manifest says of how its pods start and end. */
export interface PodLife extends Readonly<Record<Probe['kind'], Probe | undefined>> {
  /** Such as `Deployment llama`. */
  readonly owner: string;
  /** The longest that the probes of its other containers are put off. */
  readonly sidecarsMs: number;
  /** How long a deleted pod's server goes without SIGTERM: for ever, where a shell keeps that from it. */
  readonly preStopMs: number;
  readonly graceMs: number | undefined;
  /** How long the server goes on after SIGTERM, where that is not its default. */
  readonly drainMs: number | undefined;
}

/** Whether a probe keeps requests from a server while it loads. */
export const waitsForModel = ({ startup, readiness }: PodLife) =>
  [startup, readiness].some((probe) => probe && probe.needs !== 'nothing');

/** The probe that gives up on a server before it has loaded, as `Container` times it. */
export function impatientProbeOf({ startup, liveness }: PodLife, startupMs: number): Probe | undefined {
  const guard = [startup, liveness].find((probe) => probe && probe.needs !== 'nothing');
  const turns = guard ? Math.floor(guard.delayMs / guard.periodMs) + guard.failures : 0;
  return guard && turns * guard.periodMs < startupMs ? guard : undefined;
}

/** What a container needs of its pod. */
interface Owner {
  readonly life: PodLife | undefined;
  readonly faults: PodFaults;
}

/** One run of a server's container, as its probes see it. */
export class Container {
  readonly startedMs: number;
  private passesReadiness: boolean;
  /** For the probes of the other containers. */
  private hasWaited = false;
  private readonly timers = new Set<Cancel>();
  private readonly probers = new Map<Probe, () => void>();

  /** One that `isProven` has passed its probes already. */
  constructor(
    private readonly pod: Owner,
    private readonly clock: Clock,
    readonly loadedMs: number,
    isProven: boolean,
    private readonly changed: () => void,
    private readonly failed: (probe: Probe) => void,
  ) {
    const { startup, sidecarsMs = 0 } = pod.life ?? {};
    this.startedMs = isProven ? -Infinity : clock.nowMs();
    this.passesReadiness = isProven;
    this.after(loadedMs, () => this.review());
    this.after(this.startedMs + sidecarsMs, () => {
      this.hasWaited = true;
    });
    if (isProven || !startup) this.watchStarted();
    else this.probe(startup, undefined, (passes) => (passes ? this.watchStarted() : failed(startup)));
  }

  get isLoaded(): boolean {
    return this.clock.nowMs() >= this.loadedMs;
  }

  get isReady(): boolean {
    return this.pod.life ? this.passesReadiness && this.hasWaited : this.isLoaded;
  }

  /** To be called after anything that a probe may notice. */
  review(): void {
    for (const wake of this.probers.values()) wake();
  }

  /** At once if the time has come, and never once it has stopped. */
  after(timeMs: number, task: () => void): void {
    if (timeMs <= this.clock.nowMs()) task();
    else this.at(timeMs, task);
  }

  stop(): void {
    for (const cancel of this.timers) cancel();
    this.probers.clear();
  }

  private at(timeMs: number, task: () => void): void {
    const cancel = this.clock.at(timeMs, () => {
      this.timers.delete(cancel);
      task();
      this.changed();
    });
    this.timers.add(cancel);
  }

  private watchStarted(): void {
    const { readiness, liveness } = this.pod.life ?? {};
    if (liveness) this.probe(liveness, true, () => this.failed(liveness));
    if (!readiness) this.passesReadiness = true;
    else
      this.probe(readiness, this.passesReadiness, (passes) => {
        this.passesReadiness = passes;
      });
  }

  private answers({ needs }: Probe): boolean {
    const { hung, failsProbes } = this.pod.faults;
    return needs === 'nothing' || (this.isLoaded && !failsProbes && !(hung && needs === 'a token'));
  }

  /** Tells `decided` when enough answers in a row differ from the verdict. While they agree with it, no time is spent. */
  private probe(probe: Probe, verdict: boolean | undefined, decided: (passes: boolean) => void): void {
    const { periodMs } = probe;
    const isReadiness = probe.kind === 'readiness';
    // Only readiness is tried as the container starts. The others' clocks began just before, so they miss that turn.
    const earliestMs = this.startedMs + probe.delayMs + (isReadiness ? 0 : 1);
    let nextMs = isReadiness ? this.clock.nowMs() : Math.max(0, this.startedMs);
    let last = verdict;
    let inARow = 0;
    let isAwake = false;
    const wake = () => {
      if (isAwake || !this.probers.has(probe) || this.answers(probe) === verdict) return;
      isAwake = true;
      nextMs += periodMs * Math.max(0, Math.ceil((Math.max(earliestMs, this.clock.nowMs()) - nextMs) / periodMs));
      // A server that is loading refuses the connection at once, and one that hangs lets it time out.
      const answerMs = nextMs + (this.isLoaded && !this.answers(probe) ? probe.timeoutMs : 0);
      if (isReadiness) this.after(answerMs, ask);
      else this.at(answerMs, ask);
    };
    const ask = () => {
      const answer = this.answers(probe);
      inARow = answer === last ? inARow + 1 : 1;
      last = answer;
      isAwake = false;
      nextMs += periodMs;
      if (answer !== verdict && inARow >= (answer ? probe.successes : probe.failures)) {
        if (!isReadiness) this.probers.delete(probe);
        verdict = answer;
        decided(answer);
      }
      wake();
    };
    this.probers.set(probe, wake);
    wake();
  }
}
