import { DecodingSet } from './decoding-set.ts';
import type { JobState } from './job.ts';
import { JobList } from './job-list.ts';
import type { ServerProfile } from './profile.ts';
import { StepWork } from './step-cost.ts';

/**
 * Decides which jobs of one engine run. It counts in steps and tokens, never in time.
 * `decoding`, `prefilling` and `waiting`, end to end, are always in order of arrival.
 */
export class Scheduler<Owner> {
  readonly decoding = new DecodingSet<Owner>();
  readonly prefilling = new JobList<Owner>();
  readonly waiting = new JobList<Owner>();
  /** The work of the planned run's first step. */
  readonly step = new StepWork();
  preemptions = 0;

  private stepsDone = 0;
  private decodingTokens = 0;
  private prefillingTokens = 0;
  /** The KV cache that the running jobs will need by their last tokens. */
  private finalTokens = 0;

  constructor(private readonly profile: ServerProfile) {
    this.step.steps = 1;
  }

  get running(): number {
    return this.decoding.size + this.prefilling.size;
  }

  /** The KV cache in use: every running job's prompt, and its output so far. */
  get heldTokens(): number {
    return this.decodingTokens + this.prefillingTokens;
  }

  generatedTokens(job: JobState<Owner>): number {
    return job.phase === 'decoding' ? job.outputTokens - (job.finishStep - this.stepsDone) : job.generatedTokens;
  }

  /** Fills `step`, and returns for how many steps the batch can stay as it is: 0 with nothing to run. */
  plan(nowMs: number): number {
    const { profile, step } = this;
    while (this.heldTokens > profile.kvCacheTokens) this.preemptNewest(nowMs);

    const decoders = this.decoding.size;
    step.requests = decoders;
    step.tokens = decoders;
    step.contextTokens = this.decodingTokens;
    step.attentionPairs = 0;
    // Only the last chunk of a step can leave a prompt unfinished, so one at most is carried over.
    const unfinished = this.prefilling.first;
    if (unfinished !== undefined) this.addChunk(unfinished);
    return this.fill(nowMs);
  }

  /** Admits waiting jobs to the planned step while they fit, and returns what `plan` does. */
  fill(nowMs: number): number {
    const { profile, step } = this;
    while (step.tokens < profile.stepTokenBudget) {
      const job = this.admit(nowMs);
      if (job === undefined) break;
      this.addChunk(job);
    }
    const decoders = this.decoding.size;
    if (step.tokens > decoders) return 1;

    if (decoders === 0) return 0;
    const steps = this.decoding.soonestStep - this.stepsDone;
    const freeTokens = profile.kvCacheTokens - this.heldTokens;
    return (steps - 1) * decoders <= freeTokens ? steps : Math.floor(freeTokens / decoders) + 1;
  }

  /** Every decoding job gains `steps` tokens. */
  advance(steps: number): void {
    const tokens = steps * this.decoding.size;
    this.stepsDone += steps;
    this.decodingTokens += tokens;
    this.step.contextTokens += tokens;
  }

  /** A job whose prefill the last step finished. It has gained a token, and now decodes. */
  takePrefilled(): JobState<Owner> | undefined {
    const job = this.prefilling.first;
    if (job === undefined || job.prefillTokensLeft > 0) return undefined;
    const tokens = job.promptTokens + job.generatedTokens;
    this.prefilling.remove(job);
    this.prefillingTokens -= tokens;
    job.phase = 'decoding';
    job.finishStep = this.stepsDone + job.outputTokens - job.generatedTokens - 1;
    this.decoding.add(job);
    this.decodingTokens += tokens + 1;
    return job;
  }

  /** A job that has all its tokens. It has left. */
  takeFinished(): JobState<Owner> | undefined {
    if (this.decoding.size === 0 || this.decoding.soonestStep > this.stepsDone) return undefined;
    const job = this.decoding.soonest as JobState<Owner>;
    this.remove(job);
    return job;
  }

  takeAny(): JobState<Owner> | undefined {
    const job = this.decoding.soonest ?? this.prefilling.first ?? this.waiting.first;
    if (job !== undefined) this.remove(job);
    return job;
  }

  remove(job: JobState<Owner>): void {
    if (job.phase === 'decoding') {
      job.generatedTokens = this.generatedTokens(job);
      this.decoding.remove(job);
      this.decodingTokens -= job.promptTokens + job.generatedTokens;
    } else if (job.phase === 'prefilling') {
      this.prefilling.remove(job);
      this.prefillingTokens -= job.promptTokens + job.generatedTokens;
    } else {
      this.waiting.remove(job);
    }
    if (job.phase !== 'waiting') this.finalTokens -= job.promptTokens + job.outputTokens;
    job.phase = 'ended';
  }

  private admit(nowMs: number): JobState<Owner> | undefined {
    const { profile } = this;
    const job = this.waiting.first;
    if (job === undefined || this.running >= profile.maxRunning) return undefined;
    const tokens = job.promptTokens + job.generatedTokens;
    const finalTokens = this.finalTokens + job.promptTokens + job.outputTokens;
    const neededTokens = profile.admission === 'reserve' ? finalTokens : this.heldTokens + tokens;
    if (neededTokens > profile.kvCacheTokens) return undefined;

    this.waiting.remove(job);
    job.phase = 'prefilling';
    job.prefillTokensLeft = tokens;
    if (Number.isNaN(job.firstScheduledMs)) job.firstScheduledMs = nowMs;
    this.prefilling.append(job);
    this.prefillingTokens += tokens;
    this.finalTokens = finalTokens;
    return job;
  }

  private addChunk(job: JobState<Owner>): void {
    const { step } = this;
    const chunkTokens = Math.min(job.prefillTokensLeft, this.profile.stepTokenBudget - step.tokens) | 0;
    const earlierTokens = job.promptTokens + job.generatedTokens - job.prefillTokensLeft;
    job.prefillTokensLeft -= chunkTokens;
    step.requests++;
    step.tokens += chunkTokens;
    step.attentionPairs += chunkTokens * (earlierTokens + (chunkTokens + 1) / 2);
  }

  /** The job loses its cache and heads the queue; it will prefill its prompt and its output so far. */
  private preemptNewest(nowMs: number): void {
    const job = (this.prefilling.last ?? this.decoding.newest) as JobState<Owner>;
    if (job.phase === 'decoding') job.stalledAtMs = nowMs;
    this.remove(job);
    job.phase = 'waiting';
    this.waiting.prepend(job);
    this.preemptions++;
  }
}
