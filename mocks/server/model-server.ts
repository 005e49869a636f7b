import { Engine } from './engine.ts';
import { type InferenceRequest, type Job, JobState, type Refusal, type ServerListener } from './job.ts';
import { cacheFor, type ServerProfile } from './profile.ts';
import { EngineStats, type GpuWork, type LatencyBounds, NO_WORK, type ServerStats } from './stats.ts';

export type { Job, ServerListener };

/** What stands behind a pod's port: a model server, or a frontend that passes requests on. */
export type InferenceServer<Owner> = Pick<ModelServer<Owner>, keyof ModelServer<Owner>>;

/**
 * A continuous-batching inference server with no clock of its own.
 * Every method that takes a time first advances to it, and so may call the listener.
 */
export class ModelServer<Owner> {
  protected engines: Engine<Owner>[] = [];
  private current: ServerStats;
  /** The work done before the last restart. */
  private earlierWork = NO_WORK;
  /** The latest time given. A wall clock can step back; the server then waits for it. */
  private nowMs = -Infinity;
  private slowdown = 1;
  private failing = false;
  private delayMs = 0;

  constructor(
    private readonly profile: ServerProfile,
    private readonly listener: ServerListener<Owner>,
    startedAtMs: number,
    private readonly bounds?: LatencyBounds,
  ) {
    this.current = this.start(startedAtMs);
  }

  /** 'too-long' is for a request that could never fit the context or the KV cache, and 'full' for a full queue. */
  submit(owner: Owner, request: InferenceRequest, nowMs: number): Job<Owner> | Refusal {
    const { promptTokens, outputTokens } = request;
    if (!isTokenCount(promptTokens) || !isTokenCount(outputTokens)) {
      throw new RangeError(`token counts must be whole and at least 1, got ${promptTokens} in and ${outputTokens} out`);
    }
    this.advanceTo(nowMs);
    if (this.failing) {
      this.current.failedRequests++;
      return 'failed';
    }
    const tokens = promptTokens + outputTokens;
    if (tokens > this.profile.contextTokens || cacheFor(this.profile, tokens) > this.profile.kvCacheTokens) {
      this.current.refusedRequests++;
      return 'too-long';
    }
    let chosen = 0;
    for (let index = 1; index < this.engines.length; index++) {
      if (this.engine(index).jobs < this.engine(chosen).jobs) chosen = index;
    }
    const engine = this.engine(chosen);
    if (engine.isFull(this.nowMs)) {
      this.current.failedRequests++;
      return 'full';
    }
    const readyMs = engine.readyMs(promptTokens, this.nowMs + this.delayMs);
    // `| 0` keeps counts that were computed as doubles from turning every job's fields into boxed numbers.
    const job = new JobState(
      owner,
      promptTokens | 0,
      outputTokens | 0,
      this.nowMs,
      readyMs,
      chosen,
      request.prefix,
      request.transferMs,
      request.isPrefilled === true,
      request.choices ?? 1,
    );
    engine.add(job, this.nowMs);
    return job;
  }

  /** The client hung up. There is no callback, and nothing happens to a job that has ended by `nowMs`. */
  cancel(job: Job<Owner>, nowMs: number): void {
    this.advanceTo(nowMs);
    const state = job as JobState<Owner>;
    if (state.phase !== 'ended') this.engine(state.engineIndex).cancel(state, this.nowMs);
  }

  /** Calls the listener, in order of time, for every completion at or before `nowMs`. */
  advanceTo(nowMs: number): void {
    if (nowMs > this.nowMs) this.nowMs = nowMs;
    let next = this.nextEngine();
    while (next.run.endMs <= this.nowMs && next.run.endMs < Infinity) {
      next.finishRun();
      next = this.nextEngine();
    }
  }

  /** Never later than the next completion, but may be earlier. Infinity when idle. */
  nextEventMs(): number {
    return this.nextEngine().run.endMs;
  }

  isBusy(nowMs: number): boolean {
    this.advanceTo(nowMs);
    return this.nextEventMs() < Infinity;
  }

  /** For a job that has ended, the tokens that it had by then. */
  generatedTokens(job: Job<Owner>, nowMs: number): number {
    this.advanceTo(nowMs);
    const state = job as JobState<Owner>;
    return this.engine(state.engineIndex).generatedTokens(state, this.nowMs);
  }

  /** Steps take `factor` times as long as the profile says. */
  setSlowdown(factor: number, nowMs: number): void {
    if (!(factor > 0 && factor < Infinity)) throw new RangeError(`a slowdown must be a number above 0, got ${factor}`);
    this.advanceTo(nowMs);
    this.slowdown = factor;
    for (const engine of this.engines) engine.setSlowdown(factor, this.nowMs);
  }

  /** New requests wait this long ahead of the engine, where no gauge counts them. */
  setDelay(delayMs: number): void {
    this.delayMs = delayMs;
  }

  /** While failing, new requests fail at once; those already inside go on. */
  setFailing(failing: boolean): void {
    this.failing = failing;
  }

  /** Drops every job and starts the statistics afresh. Faults stay as they are. */
  restart(nowMs: number): void {
    this.earlierWork = this.gpuWork(nowMs);
    for (const engine of this.engines) engine.stop(this.nowMs);
    this.current = this.start(this.nowMs);
  }

  /** The same object until a restart, and exact only until the server is next called: copy what must last. */
  stats(nowMs: number): ServerStats {
    this.advanceTo(nowMs);
    for (const engine of this.engines) engine.updateStats(this.nowMs);
    return this.current;
  }

  /** For one GPU: the mean over the engines. */
  gpuWork(nowMs: number): GpuWork {
    this.advanceTo(nowMs);
    let { busyMs, tensorMs, memoryMs } = this.earlierWork;
    for (const engine of this.engines) {
      const work = engine.gpuWork(this.nowMs);
      busyMs += work.busyMs / this.engines.length;
      tensorMs += work.tensorMs / this.engines.length;
      memoryMs += work.memoryMs / this.engines.length;
    }
    return { busyMs, tensorMs, memoryMs };
  }

  private start(startedAtMs: number): ServerStats {
    const { profile, listener, slowdown } = this;
    this.engines = Array.from(
      { length: profile.engines },
      () => new Engine(profile, listener, slowdown, new EngineStats(this.bounds)),
    );
    return { startedAtMs, engines: this.engines.map((engine) => engine.stats), refusedRequests: 0, failedRequests: 0 };
  }

  private engine(index: number): Engine<Owner> {
    return this.engines[index] as Engine<Owner>;
  }

  private nextEngine(): Engine<Owner> {
    let next = this.engine(0);
    for (let index = 1; index < this.engines.length; index++) {
      if (this.engine(index).run.endMs < next.run.endMs) next = this.engine(index);
    }
    return next;
  }
}

function isTokenCount(tokens: number): boolean {
  return Number.isInteger(tokens) && tokens >= 1;
}
