import type { JobState, ServerListener } from './job.ts';
import type { ServerProfile } from './profile.ts';
import { Scheduler } from './scheduler.ts';
import type { EngineStats, GpuWork } from './stats.ts';
import { costMs, expertsChosen, growthMsOf, StepRun, StepWork, stepMsOf } from './step-cost.ts';

const SECONDS_PER_MS = 0.001;

/**
 * One batching loop. It times the runs of steps that its scheduler plans, and counts what they do.
 * Every `nowMs` is before `run.endMs`: the server finishes the runs that are due first.
 */
export class Engine<Owner> {
  readonly run = new StepRun();

  private readonly scheduler: Scheduler<Owner>;
  private readonly pastWork = new StepWork();
  private pastBusyMs = 0;
  /** The steps of this run that an observer has already had counted in `stats`. */
  private countedSteps = 0;
  private pastGapSeconds = 0;
  /** How many times over the steps have read all the experts. */
  private pastExpertReads = 0;
  /** A recorded gap, for each millisecond that passed. */
  private readonly gapScale: number;
  /** When the run's first step was planned. */
  private plannedMs = 0;
  /** The jobs that got a token from a step that did no decoding. */
  private readonly prefilledAlone = new Set<JobState<Owner>>();

  constructor(
    private readonly profile: ServerProfile,
    private readonly listener: ServerListener<Owner>,
    private slowdown: number,
    readonly stats: EngineStats,
  ) {
    this.scheduler = new Scheduler(profile);
    this.gapScale = SECONDS_PER_MS / (profile.speculative?.hasGapPerToken ? this.scheduler.pace : 1);
  }

  get jobs(): number {
    return this.scheduler.running + this.scheduler.waiting.size;
  }

  /** When the scheduler would get a request that is taken in now. It gets them in order. */
  readyMs(promptTokens: number, nowMs: number): number {
    const { intake } = this.profile;
    const ownMs = intake ? nowMs + intake.baseMs + intake.perTokenMs * promptTokens : nowMs;
    return Math.max(ownMs, this.scheduler.waiting.last?.readyMs ?? ownMs);
  }

  /** Whether another request would make more than `maxQueued` wait. */
  isFull(nowMs: number): boolean {
    const { maxQueued, maxRunning } = this.profile;
    if (maxQueued === undefined) return false;
    const { first, size } = this.scheduler.waiting;
    const isBlocked = first !== undefined && first.readyMs <= this.plannedMsOf(this.run.stepsDoneBy(nowMs));
    return (isBlocked ? size : this.jobs - maxRunning) >= maxQueued;
  }

  add(job: JobState<Owner>, nowMs: number): void {
    const { run, scheduler } = this;
    scheduler.waiting.append(job);
    if (run.steps === 0) {
      this.beginRun(nowMs, nowMs);
      return;
    }
    const steps = this.profile.intake || job.readyMs > nowMs ? -1 : run.stepsDoneBy(nowMs);
    if (steps >= 0 && run.startAfter(steps) === nowMs) {
      this.commitSteps(steps);
      this.plannedMs = nowMs;
      this.timeRun(nowMs, scheduler.fill(nowMs, nowMs));
    } else if (scheduler.waiting.size === 1) {
      // Behind another waiting job it could not change the batch, and the run would go on.
      this.endRunFor(job);
    }
  }

  /** The step under way takes as long as it would have, but gives this job nothing. */
  cancel(job: JobState<Owner>, nowMs: number): void {
    if (this.run.steps > 0) this.isolateStep(nowMs);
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
    const plannedMs = steps > 0 ? this.plannedMsOf(steps) : endMs;
    const decoded = scheduler.decoders * (scheduler.gainOver(steps) - scheduler.gainOver(steps - 1));
    this.commitSteps(steps);
    let stepTokens = steps > 0 ? decoded : 0;
    for (let job = scheduler.takePrefilled(); job !== undefined; job = scheduler.takePrefilled()) {
      stepTokens += Number.isNaN(job.firstTokenMs) ? job.promptTokens + 1 : 1;
      this.countPrefill(job, endMs);
    }
    for (let job = scheduler.takeFinished(endMs); job !== undefined; job = scheduler.takeFinished(endMs)) {
      if (job.generatedTokens > job.outputTokens) stepTokens -= this.dropSurplus(job);
      this.countCompletion(job, endMs);
      this.listener.completed(job, endMs);
    }
    if (stepTokens > 0) this.stats.stepTokens.observe(stepTokens);
    this.beginRun(endMs, plannedMs);
  }

  generatedTokens(job: JobState<Owner>, nowMs: number): number {
    const { scheduler } = this;
    return (
      scheduler.generatedTokens(job) + (job.phase === 'decoding' ? scheduler.gainOver(this.run.stepsDoneBy(nowMs)) : 0)
    );
  }

  updateStats(nowMs: number): void {
    const { scheduler, stats } = this;
    const steps = this.run.stepsDoneBy(nowMs);
    this.countSteps(steps);
    stats.running = scheduler.running;
    stats.waiting = scheduler.waiting.size - this.unseenJobs(steps, nowMs);
    stats.preemptions = scheduler.preemptions;
    stats.kvCacheUsage =
      (scheduler.heldTokens + scheduler.gainOver(steps) * scheduler.growth) / this.profile.kvCacheTokens;
  }

  /** A step's arithmetic and memory traffic count when it ends. */
  gpuWork(nowMs: number): GpuWork {
    const { profile, run } = this;
    const work = Object.assign(new StepWork(), this.pastWork);
    const steps = run.stepsDoneBy(nowMs);
    work.addRun(this.scheduler.step, steps);
    const expertsMs = (profile.batchCost?.experts?.peakReadMs ?? 0) * (this.pastExpertReads + this.expertReads(steps));
    return {
      busyMs: this.pastBusyMs + (run.steps > 0 ? nowMs - run.startMs : 0),
      tensorMs: costMs(profile.tensorCost, work),
      memoryMs: costMs(profile.memoryCost, work) + expertsMs,
    };
  }

  /** When the step after the run's first `steps` is planned. */
  private plannedMsOf(steps: number): number {
    if (steps === 0) return this.plannedMs;
    return this.profile.intake ? this.run.startAfter(steps - 1) : this.run.startAfter(steps);
  }

  /** A server does not count a request as waiting until its scheduler has passed it over. */
  private unseenJobs(steps: number, nowMs: number): number {
    const plannedMs = this.profile.intake ? this.plannedMsOf(steps) : nowMs;
    let jobs = 0;
    for (let job = this.scheduler.waiting.last; job !== undefined && job.readyMs > plannedMs; job = job.previous)
      jobs++;
    return jobs;
  }

  private beginRun(nowMs: number, plannedMs: number): void {
    const { scheduler } = this;
    this.plannedMs = scheduler.running === 0 ? nowMs : plannedMs;
    this.timeRun(nowMs, scheduler.plan(nowMs, this.plannedMs));
    const next = scheduler.waiting.first;
    if (next !== undefined && next.readyMs > this.plannedMs && this.run.steps > 1) this.endRunFor(next);
  }

  private timeRun(nowMs: number, steps: number): void {
    const { scheduler, slowdown } = this;
    const { step } = scheduler;
    this.pastGapSeconds = this.stats.tokenGapSeconds.sum;
    if (steps === 0) {
      this.run.idleUntil(scheduler.wakesAtMs(nowMs));
      return;
    }
    const stepMs = stepMsOf(this.profile, step, scheduler.readsPrompt);
    this.run.begin(nowMs, stepMs * slowdown, growthMsOf(this.profile, step) * slowdown, steps);
  }

  /** Ends the run before the first step that is planned with this job in sight. */
  private endRunFor({ readyMs }: JobState<Owner>): void {
    const { run } = this;
    if (readyMs >= run.endMs) return;
    const underWay = readyMs > run.startMs ? run.stepsDoneBy(readyMs) + 1 : 1;
    const steps = this.plannedMsOf(underWay) >= readyMs ? underWay : underWay + 1;
    if (steps < run.steps) run.endAfter(steps);
  }

  private expertReads(steps: number): number {
    const experts = this.profile.batchCost?.experts;
    return experts ? steps * expertsChosen(experts, this.scheduler.step.tokens) : 0;
  }

  /** Commits the steps that are over, and makes the one under way a run of its own. */
  private isolateStep(nowMs: number): void {
    const { run } = this;
    const steps = run.stepsDoneBy(nowMs);
    this.plannedMs = this.plannedMsOf(steps);
    this.commitSteps(steps);
    this.pastGapSeconds = this.stats.tokenGapSeconds.sum;
    run.begin(run.startAfter(steps), run.firstStepMs + run.growthMs * steps, 0, 1);
  }

  private commitSteps(steps: number): void {
    this.countSteps(steps);
    this.countedSteps = 0;
    this.pastBusyMs += this.run.elapsedMs(steps);
    this.pastWork.addRun(this.scheduler.step, steps);
    if (!this.listener.readsNoStats) this.pastExpertReads += this.expertReads(steps);
    this.listener.stepped?.(this.scheduler, steps, this.run);
    this.scheduler.advance(steps);
  }

  /** Brings `stats` up to the run's first `steps` steps, with the same result in one call as in many. */
  private countSteps(steps: number): void {
    const { run, stats, scheduler, countedSteps } = this;
    if (steps === countedSteps) return;
    const { decoders, stalledSinceMs, admittedLookups, failedLookups } = scheduler;
    const resumes = stalledSinceMs !== undefined && decoders > 0;
    if (resumes) this.countStall(stalledSinceMs);
    if (this.listener.readsNoStats) return;
    this.countGaps(resumes ? 1 : countedSteps, steps, decoders);
    stats.tokenGapSeconds.sum = this.pastGapSeconds + decoders * run.elapsedMs(steps) * SECONDS_PER_MS;
    stats.generatedTokens += decoders * (scheduler.gainOver(steps) - scheduler.gainOver(countedSteps));
    if (this.profile.speculative) this.countDrafts(steps);
    // A run's last step may read a prompt or end an answer, so `finishRun` counts it.
    if (decoders > 0) this.countStepTokens(Math.min(steps, run.steps - 1));
    if (this.profile.prefixCaching) {
      stats.lookups.add(admittedLookups, steps - countedSteps);
      stats.lookups.add(failedLookups, steps - countedSteps);
    }
    this.countedSteps = steps;
  }

  /** A step gives each job one of the two whole numbers around the pace. */
  private countStepTokens(steps: number): void {
    const { scheduler, stats, countedSteps } = this;
    if (steps === countedSteps) return;
    const least = Math.floor(scheduler.pace);
    const larger = scheduler.gainOver(steps) - scheduler.gainOver(countedSteps) - least * (steps - countedSteps);
    stats.stepTokens.observe(scheduler.decoders * least, steps - countedSteps - larger);
    if (larger > 0) stats.stepTokens.observe(scheduler.decoders * (least + 1), larger);
  }

  private countDrafts(steps: number): void {
    const { scheduler, stats, countedSteps } = this;
    const { decoders } = scheduler;
    const acceptedBy = (done: number) => scheduler.gainOver(done) - done;
    stats.drafts += decoders * (steps - countedSteps);
    stats.acceptedTokens += decoders * (acceptedBy(steps) - acceptedBy(countedSteps));
    if (this.profile.speculative?.hasGapPerToken) this.countGaps(countedSteps, steps, decoders, acceptedBy);
  }

  /** Counts the length of each of these steps of the run as a gap between tokens, `times` times. */
  private countGaps(from: number, until: number, times: number, totalBy?: (steps: number) => number): void {
    const { run, stats, gapScale } = this;
    stats.tokenGapSeconds.countRamp(run.firstStepMs * gapScale, run.growthMs * gapScale, from, until, times, totalBy);
  }

  /** Takes back the tokens that the run's last step gave a job past the end of its answer, and says how many. */
  private dropSurplus(job: JobState<Owner>): number {
    const { run, stats } = this;
    const surplus = job.generatedTokens - job.outputTokens;
    job.generatedTokens -= surplus;
    stats.generatedTokens -= surplus;
    if (this.profile.speculative?.hasGapPerToken) this.countGaps(run.steps - 1, run.steps, -surplus);
    return surplus;
  }

  /** The gaps of the first step after a stall, each from its own job's last token. */
  private countStall(sinceMs: number): void {
    const { startMs, firstStepMs } = this.run;
    const count = (lastTokenMs: number, jobs: number) => {
      this.stats.tokenGapSeconds.observe((startMs - lastTokenMs + firstStepMs) * this.gapScale, jobs);
      this.pastGapSeconds += jobs * (startMs - lastTokenMs) * SECONDS_PER_MS;
    };
    const fresh = [...this.prefilledAlone].filter(({ phase }) => phase === 'decoding');
    count(sinceMs, this.scheduler.decoders - fresh.length);
    for (const job of fresh) {
      count(job.stalledAtMs as number, 1);
      job.stalledAtMs = undefined;
    }
    this.prefilledAlone.clear();
    this.scheduler.stalledSinceMs = undefined;
  }

  private countPrefill(job: JobState<Owner>, atMs: number): void {
    const { stats } = this;
    const { stalledAtMs } = job;
    stats.generatedTokens++;
    job.stalledAtMs = this.profile.prefillsAlone ? atMs : undefined;
    if (this.profile.prefillsAlone) this.prefilledAlone.add(job);
    if (stalledAtMs !== undefined) {
      stats.tokenGapSeconds.observe((atMs - stalledAtMs) * SECONDS_PER_MS);
      return;
    }
    job.firstTokenMs = atMs;
    this.listener.started?.(job);
    stats.promptTokens += job.promptTokens;
    stats.cachedTokens += job.cachedTokens;
    stats.firstTokenSeconds.observe((atMs - job.arrivedMs) * SECONDS_PER_MS);
  }

  private countCompletion(job: JobState<Owner>, atMs: number): void {
    const { stats } = this;
    const decodeSeconds = (atMs - job.firstTokenMs) * SECONDS_PER_MS;
    stats.completedRequests++;
    if (job.stalledAtMs !== undefined) this.prefilledAlone.delete(job);
    if (this.listener.readsNoStats) return;
    stats.requestSeconds.observe((atMs - job.arrivedMs) * SECONDS_PER_MS);
    stats.queueSeconds.observe((job.firstScheduledMs - job.arrivedMs) * SECONDS_PER_MS);
    stats.inferenceSeconds.observe((atMs - job.firstScheduledMs) * SECONDS_PER_MS);
    stats.prefillSeconds.observe((job.firstTokenMs - job.firstScheduledMs) * SECONDS_PER_MS);
    stats.decodeSeconds.observe(decodeSeconds);
    stats.requestTokenGapSeconds.observe(job.outputTokens > 1 ? decodeSeconds / (job.outputTokens - 1) : 0);
    stats.countLengths(job, job.choices);
  }
}
