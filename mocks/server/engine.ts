import type { JobState, ServerListener } from './job.ts';
import type { ServerProfile } from './profile.ts';
import { Scheduler } from './scheduler.ts';
import { EngineStats, type GpuWork } from './stats.ts';
import { costMs, StepWork } from './step-cost.ts';
import { StepRun } from './step-run.ts';

const SECONDS_PER_MS = 0.001;

/**
 * One batching loop. It times the runs of steps that its scheduler plans, and counts what they do.
 * Every `nowMs` is before `run.endMs`: the server finishes the runs that are due first.
 */
export class Engine<Owner> {
  readonly stats = new EngineStats();
  readonly run = new StepRun();

  private readonly scheduler: Scheduler<Owner>;
  private readonly pastWork = new StepWork();
  private pastBusyMs = 0;
  /** The steps of this run that an observer has already had counted in `stats`. */
  private countedSteps = 0;
  private pastGapSeconds = 0;

  constructor(
    private readonly profile: ServerProfile,
    private readonly listener: ServerListener<Owner>,
    private slowdown: number,
  ) {
    this.scheduler = new Scheduler(profile);
  }

  get jobs(): number {
    return this.scheduler.running + this.scheduler.waiting.size;
  }

  /** The job can join a step that begins at this very instant, and otherwise the next. */
  add(job: JobState<Owner>, nowMs: number): void {
    const { run, scheduler } = this;
    const steps = run.stepsDoneBy(nowMs);
    scheduler.waiting.append(job);
    if (run.steps === 0) {
      this.beginRun(nowMs, scheduler.plan(nowMs));
    } else if (run.startMs + run.elapsedMs(steps) === nowMs) {
      this.commitSteps(steps);
      this.beginRun(nowMs, scheduler.fill(nowMs));
    } else if (scheduler.waiting.size === 1) {
      // Behind another waiting job it could not change the batch, and the run would go on.
      run.endAfter(steps + 1);
    }
  }

  /** The step under way takes as long as it would have, but gives this job nothing. */
  cancel(job: JobState<Owner>, nowMs: number): void {
    this.isolateStep(nowMs);
    this.scheduler.remove(job);
    this.stats.abortedRequests++;
  }

  /** What is left of the step under way goes at the new pace too. */
  setSlowdown(factor: number, nowMs: number): void {
    const { run } = this;
    if (run.steps > 0) {
      this.isolateStep(nowMs);
      const leftMs = ((run.endMs - nowMs) * factor) / this.slowdown;
      run.begin(run.startMs, nowMs - run.startMs + leftMs, 0, 1);
    }
    this.slowdown = factor;
  }

  /** Drops every job. The engine is of no use afterwards. */
  stop(nowMs: number): void {
    const { scheduler } = this;
    if (this.run.steps > 0) this.isolateStep(nowMs);
    for (let job = scheduler.takeAny(); job !== undefined; job = scheduler.takeAny()) {
      this.listener.dropped(job, nowMs);
    }
  }

  finishRun(): void {
    const { scheduler } = this;
    const { endMs, steps } = this.run;
    this.commitSteps(steps);
    for (let job = scheduler.takePrefilled(); job !== undefined; job = scheduler.takePrefilled()) {
      this.countPrefill(job, endMs);
    }
    for (let job = scheduler.takeFinished(); job !== undefined; job = scheduler.takeFinished()) {
      this.countCompletion(job, endMs);
      this.listener.completed(job, endMs);
    }
    this.beginRun(endMs, scheduler.plan(endMs));
  }

  generatedTokens(job: JobState<Owner>, nowMs: number): number {
    return this.scheduler.generatedTokens(job) + (job.phase === 'decoding' ? this.run.stepsDoneBy(nowMs) : 0);
  }

  updateStats(nowMs: number): void {
    const { scheduler, stats } = this;
    const steps = this.run.stepsDoneBy(nowMs);
    this.countSteps(steps);
    stats.running = scheduler.running;
    stats.waiting = scheduler.waiting.size;
    stats.preemptions = scheduler.preemptions;
    stats.kvCacheUsage = (scheduler.heldTokens + steps * scheduler.decoding.size) / this.profile.kvCacheTokens;
  }

  /** A step's arithmetic and memory traffic count when it ends. */
  gpuWork(nowMs: number): GpuWork {
    const { profile, run } = this;
    const work = Object.assign(new StepWork(), this.pastWork);
    work.addRun(this.scheduler.step, run.stepsDoneBy(nowMs));
    return {
      busyMs: this.pastBusyMs + (run.steps > 0 ? nowMs - run.startMs : 0),
      tensorMs: costMs(profile.tensorCost, work),
      memoryMs: costMs(profile.memoryCost, work),
    };
  }

  private beginRun(nowMs: number, steps: number): void {
    const { scheduler, slowdown } = this;
    const { stepCost } = this.profile;
    this.pastGapSeconds = this.stats.tokenGapSeconds.sum;
    if (steps === 0) {
      this.run.idle();
      return;
    }
    const growthMs = stepCost.perContextTokenMs * scheduler.decoding.size;
    this.run.begin(nowMs, costMs(stepCost, scheduler.step) * slowdown, growthMs * slowdown, steps);
  }

  /** Commits the steps that are over, and makes the one under way a run of its own. */
  private isolateStep(nowMs: number): void {
    const { run } = this;
    const steps = run.stepsDoneBy(nowMs);
    this.commitSteps(steps);
    this.pastGapSeconds = this.stats.tokenGapSeconds.sum;
    run.begin(run.startMs + run.elapsedMs(steps), run.firstStepMs + run.growthMs * steps, 0, 1);
  }

  private commitSteps(steps: number): void {
    this.countSteps(steps);
    this.countedSteps = 0;
    this.pastBusyMs += this.run.elapsedMs(steps);
    this.pastWork.addRun(this.scheduler.step, steps);
    this.scheduler.advance(steps);
  }

  /** Brings `stats` up to the run's first `steps` steps, with the same result in one call as in many. */
  private countSteps(steps: number): void {
    const { run, stats, countedSteps } = this;
    if (steps === countedSteps) return;
    const decoders = this.scheduler.decoding.size;
    const gaps = stats.tokenGapSeconds;
    gaps.countRamp(run.firstStepMs * SECONDS_PER_MS, run.growthMs * SECONDS_PER_MS, countedSteps, steps, decoders);
    gaps.sum = this.pastGapSeconds + decoders * run.elapsedMs(steps) * SECONDS_PER_MS;
    stats.generatedTokens += decoders * (steps - countedSteps);
    stats.stepTokens.observe(this.scheduler.step.tokens, steps - countedSteps);
    this.countedSteps = steps;
  }

  private countPrefill(job: JobState<Owner>, atMs: number): void {
    const { stats } = this;
    stats.generatedTokens++;
    if (job.stalledAtMs !== undefined) {
      stats.tokenGapSeconds.observe((atMs - job.stalledAtMs) * SECONDS_PER_MS);
      return;
    }
    job.firstTokenMs = atMs;
    stats.promptTokens += job.promptTokens;
    stats.firstTokenSeconds.observe((atMs - job.arrivedMs) * SECONDS_PER_MS);
  }

  private countCompletion(job: JobState<Owner>, atMs: number): void {
    const { stats } = this;
    const decodeSeconds = (atMs - job.firstTokenMs) * SECONDS_PER_MS;
    stats.completedRequests++;
    stats.requestSeconds.observe((atMs - job.arrivedMs) * SECONDS_PER_MS);
    stats.queueSeconds.observe((job.firstScheduledMs - job.arrivedMs) * SECONDS_PER_MS);
    stats.inferenceSeconds.observe((atMs - job.firstScheduledMs) * SECONDS_PER_MS);
    stats.prefillSeconds.observe((job.firstTokenMs - job.firstScheduledMs) * SECONDS_PER_MS);
    stats.decodeSeconds.observe(decodeSeconds);
    stats.requestTokenGapSeconds.observe(job.outputTokens > 1 ? decodeSeconds / (job.outputTokens - 1) : 0);
    stats.requestPromptTokens.observe(job.promptTokens);
    stats.requestGeneratedTokens.observe(job.outputTokens);
  }
}
