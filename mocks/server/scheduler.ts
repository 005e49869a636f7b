import { Heap } from '../../platform/heap.ts';
import { DecodingSet } from './decoding-set.ts';
import type { JobState } from './job.ts';
import { JobList } from './job.ts';
import { BLOCK_TOKENS } from './prefix.ts';
import { PrefixCache } from './prefix-cache.ts';
import { cacheFor, readFor, type ServerProfile } from './profile.ts';
import { tokensPerStep } from './speculation.ts';
import { Lookups } from './stats.ts';
import { StepWork } from './step-cost.ts';

/**
 * Decides which jobs of one engine run. It counts in steps and tokens, never in time.
 * `decoding`, `prefilling` and `waiting`, end to end, are always in order of arrival.
 */
export class Scheduler<Owner> {
  readonly decoding = new DecodingSet<Owner>();
  readonly prefilling = new JobList<JobState<Owner>>();
  readonly waiting = new JobList<JobState<Owner>>();
  /** The work of the planned run's first step. */
  readonly step = new StepWork();
  /** What each step of the run seeks in the prefix cache: for the jobs that it admits, and for one that does not fit. */
  readonly admittedLookups = new Lookups();
  readonly failedLookups = new Lookups();
  preemptions = 0;
  /** The mean that a decoding job gains in a step. All gain alike: the whole tokens, with the rest carried over. */
  readonly pace: number;
  private carried = 0;
  /** The tokens that a decoding job puts through the model in a step. */
  private readonly width: number;
  /** A step that preempts admits nothing. */
  private hasPreempted = false;
  /** Whether the job that does not fit has cached blocks which the next step may evict. */
  private isLosingBlocks = false;
  /** Whether a prompt takes its KV cache a chunk at a time. */
  private readonly growsByChunk: boolean;
  /** Since when steps have read only prompts, and left the decoding jobs waiting. */
  stalledSinceMs: number | undefined = undefined;
  private isDecoding = true;
  /** The decoding jobs that are within the sliding window, by the `tokensDone` at which each will fill it. */
  private readonly nearingWindow = new Heap<JobState<Owner>>();
  private slidingJobs = 0;
  /** What a job would have gained, had it decoded in every step. */
  private tokensDone = 0;
  private decodingTokens = 0;
  /** What a step reads of that. */
  private readTokens = 0;
  private prefillingTokens = 0;
  /** The KV cache that the running jobs will need by their last tokens. */
  private finalTokens = 0;
  /** Made for the first request that could share or is preempted, so that others pay nothing. */
  private cache: PrefixCache | undefined = undefined;
  /** What a block takes of the KV cache. Layers with a sliding window do not keep it. */
  private readonly blockCost: number;
  private savedTokens = 0;
  /** The caches of requests that have ended, by the time at which each will have been moved to another worker. */
  private readonly transfers = new Heap<number>();
  private transferTokens = 0;

  constructor(private readonly profile: ServerProfile) {
    this.step.steps = 1;
    this.pace = tokensPerStep(profile.speculative);
    this.width = 1 + (profile.speculative?.tokens ?? 0);
    this.growsByChunk =
      profile.reserveFullPrompt === false && profile.admission === 'preempt' && !profile.prefillsAlone;
    this.blockCost = BLOCK_TOKENS * (1 - (profile.window?.share ?? 0));
  }

  get running(): number {
    return this.decoding.size + this.prefilling.size;
  }

  /** The jobs that the planned run gives tokens. */
  get decoders(): number {
    return this.isDecoding ? this.decoding.size : 0;
  }

  get readsPrompt(): boolean {
    return this.step.tokens > this.decoders * this.width;
  }

  /** The tokens that each of `decoders` gains in the next `steps` steps. */
  gainOver(steps: number): number {
    return this.width === 1 ? steps : Math.floor(this.carried + steps * this.pace);
  }

  /** The KV cache that a token for each of `decoders` adds. */
  get growth(): number {
    const { window } = this.profile;
    return window && this.isDecoding ? this.decoding.size - window.share * this.slidingJobs : this.decoders;
  }

  /** What each step of the run adds to the KV cache that the next reads. */
  private get readGrowth(): number {
    const { window } = this.profile;
    return window?.readShare !== undefined && this.isDecoding
      ? this.decoding.size - window.readShare * this.slidingJobs
      : this.growth;
  }

  /** The KV cache in use: every running job's prompt, and its output so far. Shared blocks count once. */
  get heldTokens(): number {
    return this.decodingTokens + this.prefillingTokens - this.savedTokens + this.transferTokens;
  }

  /** When an engine with nothing to run may next have something. */
  wakesAtMs(nowMs: number): number {
    const readyMs = this.waiting.first?.readyMs ?? Infinity;
    return Math.min(readyMs > nowMs ? readyMs : Infinity, this.transfers.lowestKey);
  }

  /** A job's last step may give it more than it asked for. */
  generatedTokens(job: JobState<Owner>): number {
    return job.phase === 'decoding' ? job.outputTokens - (job.finishToken - this.tokensDone) : job.generatedTokens;
  }

  /**
   * Fills `step` from the jobs that were ready by `plannedMs`, and returns for how many steps the batch can stay as it
   * is: 0 with nothing to run.
   */
  plan(nowMs: number, plannedMs: number): number {
    while (this.transfers.lowestKey <= nowMs) this.transferTokens -= this.transfers.pop() as number;
    this.hasPreempted = false;
    while (this.heldTokens + this.nextChunkCache() > this.profile.kvCacheTokens) this.preemptNewest(nowMs);
    this.admittedLookups.clear();
    this.startStep(true);
    // Only the last chunk of a step can leave a prompt unfinished, so one at most is carried over.
    const unfinished = this.prefilling.first;
    if (unfinished !== undefined) this.addChunk(unfinished, nowMs);
    return this.fill(nowMs, plannedMs);
  }

  /** Admits waiting jobs to the planned step while they fit, and returns what `plan` does. */
  fill(nowMs: number, plannedMs: number): number {
    const { profile, step } = this;
    this.failedLookups.clear();
    this.isLosingBlocks = false;
    while (step.tokens < profile.stepTokenBudget || (profile.prefillsAlone && this.isDecoding)) {
      const job = this.admit(nowMs, plannedMs);
      if (job === undefined) break;
      this.addChunk(job, nowMs);
    }
    if (this.readsPrompt) return 1;
    if (this.decoders === 0) return 0;
    if (this.hasPreempted || this.isLosingBlocks) return 1;
    let tokens = this.decoding.soonestToken - this.tokensDone;
    if (profile.window) tokens = Math.min(tokens, this.nearingWindow.lowestKey - this.tokensDone);
    const freeTokens = profile.kvCacheTokens - this.heldTokens;
    if ((tokens - 1) * this.growth > freeTokens) tokens = Math.floor(freeTokens / this.growth) + 1;
    return this.width === 1 ? tokens : Math.ceil((tokens - this.carried) / this.pace);
  }

  advance(steps: number): void {
    if (!this.isDecoding) return;
    const gain = this.gainOver(steps);
    this.carried += steps * this.pace - gain;
    this.tokensDone += gain;
    this.decodingTokens += gain * this.growth;
    this.readTokens += gain * this.readGrowth;
    this.step.contextTokens += steps * this.step.contextGrowth;
    while (this.nearingWindow.lowestKey <= this.tokensDone)
      this.watchWindow(this.nearingWindow.pop() as JobState<Owner>, false);
  }

  /** A job whose prefill the last step finished. It has gained a token, and now decodes. */
  takePrefilled(): JobState<Owner> | undefined {
    const job = this.prefilling.first;
    if (job === undefined || job.prefillTokensLeft > 0) return undefined;
    const tokens = job.promptTokens + job.generatedTokens;
    this.prefilling.remove(job);
    this.prefillingTokens -= cacheFor(this.profile, tokens);
    job.phase = 'decoding';
    job.finishToken = this.tokensDone + job.outputTokens - job.generatedTokens - 1;
    this.decoding.add(job);
    this.decodingTokens += cacheFor(this.profile, tokens + 1);
    this.readTokens += readFor(this.profile, tokens + 1);
    if (this.profile.window) this.watchWindow(job, true);
    return job;
  }

  /** A job that has all its tokens. It has left. */
  takeFinished(nowMs: number): JobState<Owner> | undefined {
    if (this.decoding.size === 0 || this.decoding.soonestToken > this.tokensDone) return undefined;
    const job = this.decoding.soonest as JobState<Owner>;
    const heldBefore = job.transferMs === undefined ? 0 : this.heldTokens;
    this.remove(job);
    if (job.transferMs !== undefined) {
      const tokens = Math.max(0, heldBefore - this.heldTokens - 1);
      this.transferTokens += tokens;
      this.transfers.push(nowMs + job.transferMs, tokens);
    }
    return job;
  }

  takeAny(): JobState<Owner> | undefined {
    const job = this.decoding.soonest ?? this.prefilling.first ?? this.waiting.first;
    if (job !== undefined) this.remove(job);
    return job;
  }

  remove(job: JobState<Owner>): void {
    if (this.cache !== undefined && job.phase !== 'waiting') this.releaseBlocks(job, this.cache);
    if (job.phase === 'decoding') {
      job.generatedTokens = this.generatedTokens(job);
      this.decoding.remove(job);
      this.decodingTokens -= cacheFor(this.profile, job.promptTokens + job.generatedTokens);
      this.readTokens -= readFor(this.profile, job.promptTokens + job.generatedTokens);
      if (job.isSliding) this.slidingJobs--;
      job.isSliding = false;
    } else if (job.phase === 'prefilling') {
      this.prefilling.remove(job);
      this.prefillingTokens -= this.promptCache(job, job.prefillTokensLeft);
    } else {
      this.waiting.remove(job);
    }
    if (job.phase !== 'waiting') this.finalTokens -= cacheFor(this.profile, job.promptTokens + job.outputTokens);
    job.phase = 'ended';
  }

  private startStep(isDecoding: boolean): void {
    const { step } = this;
    this.isDecoding = isDecoding;
    step.requests = this.decoders;
    step.tokens = this.decoders * this.width;
    step.drafts = this.width === 1 ? 0 : this.decoders;
    // With what is carried over, the context grows by the same amount in every step.
    step.contextTokens = isDecoding ? this.readTokens + this.carried * this.readGrowth : 0;
    step.contextGrowth = this.readGrowth * this.pace;
    step.attentionPairs = 0;
  }

  /** A job's cache grows more slowly once it has filled the window, so a run must end there. */
  private watchWindow(job: JobState<Owner>, isNew: boolean): void {
    if (job.phase !== 'decoding' || job.isSliding) return;
    const tokensLeft = (this.profile.window?.tokens ?? Infinity) - job.promptTokens - this.generatedTokens(job);
    job.isSliding = tokensLeft <= 0;
    if (job.isSliding && !isNew) {
      // A step of several tokens may have gone past the window's end.
      const { share = 0, readShare = share } = this.profile.window ?? {};
      this.decodingTokens += tokensLeft * share;
      this.readTokens += tokensLeft * readShare;
    }
    if (job.isSliding) this.slidingJobs++;
    else if (isNew && this.tokensDone + tokensLeft < job.finishToken + this.width - 1)
      this.nearingWindow.push(this.tokensDone + tokensLeft, job);
  }

  private admit(nowMs: number, plannedMs: number): JobState<Owner> | undefined {
    const { profile } = this;
    const job = this.waiting.first;
    if (job === undefined || job.readyMs > plannedMs || this.running >= profile.maxRunning) return undefined;
    if (this.hasPreempted) return undefined;
    const tokens = job.promptTokens + job.generatedTokens;
    const finalTokens = this.finalTokens + cacheFor(profile, job.promptTokens + job.outputTokens);
    if (job.prefix !== undefined && profile.prefixCaching) this.cache ??= new PrefixCache(BLOCK_TOKENS);
    const { cache } = this;
    const sharedTokens = cache === undefined ? 0 : this.findBlocks(job, cache);
    // The last token always needs a prefill, since it gives the next.
    const cachedTokens = cache === undefined ? 0 : BLOCK_TOKENS * Math.min(job.foundBlocks, cache.blocksOf(tokens - 1));
    const tokensLeft = job.isPrefilled ? 1 : tokens - cachedTokens;
    const afterChunk = Math.max(0, tokensLeft - (profile.stepTokenBudget - this.step.tokens));
    const neededTokens =
      profile.admission === 'reserve'
        ? finalTokens - this.savedTokens + this.transferTokens
        : this.heldTokens + this.promptCache(job, afterChunk);
    const fits = neededTokens - sharedTokens <= profile.kvCacheTokens;
    const isNew = Number.isNaN(job.firstScheduledMs);
    if (profile.prefixCaching) (fits ? this.admittedLookups : this.failedLookups).count(tokens, cachedTokens, isNew);
    if (!fits) {
      this.isLosingBlocks = cache !== undefined && job.foundBlocks > cache.foundInUse;
      return undefined;
    }

    this.waiting.remove(job);
    job.phase = 'prefilling';
    if (cache !== undefined) this.takeBlocks(job, cache);
    job.prefillTokensLeft = tokensLeft;
    job.isPrefilled = false;
    if (isNew) job.cachedTokens = cachedTokens;
    if (isNew) job.firstScheduledMs = nowMs;
    this.prefilling.append(job);
    this.prefillingTokens += this.promptCache(job, tokensLeft);
    this.finalTokens = finalTokens;
    return job;
  }

  /** The KV cache that a job holds while `tokensLeft` of its prefill are not yet given to a step. */
  private promptCache(job: JobState<Owner>, tokensLeft: number): number {
    return cacheFor(this.profile, job.promptTokens + job.generatedTokens - (this.growsByChunk ? tokensLeft : 0));
  }

  /** What an unfinished prompt must add to the KV cache in the next step. */
  private nextChunkCache(): number {
    const job = this.prefilling.first;
    if (job === undefined) return 0;
    const afterChunk = Math.max(
      0,
      job.prefillTokensLeft - (this.profile.stepTokenBudget - this.decoding.size * this.width),
    );
    return this.promptCache(job, afterChunk) - this.promptCache(job, job.prefillTokensLeft);
  }

  /** Unused blocks count as free, so they give way to whatever the running jobs have grown into. */
  private evict(cache: PrefixCache): void {
    cache.evictDownTo(Math.floor((this.profile.kvCacheTokens - this.heldTokens) / this.blockCost));
  }

  /** Returns the KV cache that the job would share with running ones. */
  private findBlocks(job: JobState<Owner>, cache: PrefixCache): number {
    this.evict(cache);
    job.foundBlocks = cache.find(job.prefix ?? [], cache.blocksOf(job.promptTokens + job.generatedTokens));
    return cache.foundInUse * this.blockCost;
  }

  private takeBlocks(job: JobState<Owner>, cache: PrefixCache): void {
    job.heldBlocks = cache.take(job.prefix ?? [], cache.blocksOf(job.promptTokens + job.generatedTokens));
    this.savedTokens = cache.savedBlocks * this.blockCost;
  }

  private releaseBlocks(job: JobState<Owner>, cache: PrefixCache): void {
    this.evict(cache);
    // A request's newest token has not been through the model yet.
    const left = job.phase === 'decoding' ? 1 : job.prefillTokensLeft;
    const computed = cache.blocksOf(job.promptTokens + this.generatedTokens(job) - left);
    cache.release(job.prefix ?? [], job.heldBlocks, Math.max(job.foundBlocks, computed));
    this.savedTokens = cache.savedBlocks * this.blockCost;
  }

  private addChunk(job: JobState<Owner>, nowMs: number): void {
    const { step, profile } = this;
    if (profile.prefillsAlone && this.isDecoding) {
      this.startStep(false);
      this.stalledSinceMs ??= nowMs;
    }
    const chunkTokens = Math.min(job.prefillTokensLeft, this.profile.stepTokenBudget - step.tokens) | 0;
    const earlierTokens = job.promptTokens + job.generatedTokens - job.prefillTokensLeft;
    job.prefillTokensLeft -= chunkTokens;
    if (this.growsByChunk)
      this.prefillingTokens += cacheFor(profile, earlierTokens + chunkTokens) - cacheFor(profile, earlierTokens);
    step.requests++;
    step.tokens += chunkTokens;
    step.attentionPairs += pairsWithin(earlierTokens + chunkTokens) - pairsWithin(earlierTokens);
    if (profile.window) {
      const { tokens, share, pairShare = share } = profile.window;
      step.attentionPairs -=
        pairShare * (pairsWithin(earlierTokens + chunkTokens - tokens) - pairsWithin(earlierTokens - tokens));
    }
  }

  /** The job heads the queue. It will prefill its prompt and its output so far, but for the blocks still cached. */
  private preemptNewest(nowMs: number): void {
    const job = (this.prefilling.last ?? this.decoding.newest) as JobState<Owner>;
    if (job.phase === 'decoding') job.stalledAtMs ??= this.stalledSinceMs ?? nowMs;
    if (this.profile.prefixCaching) {
      this.cache ??= new PrefixCache(BLOCK_TOKENS);
      const { prefix = [] } = job;
      const endTokens = job.promptTokens + job.outputTokens;
      // Its own blocks get a name by which to find them again. No client's id is negative.
      if ((prefix.at(-1)?.endTokens ?? 0) < endTokens)
        job.prefix = [...prefix, { id: -1 - this.preemptions, endTokens }];
    }
    this.remove(job);
    this.hasPreempted = true;
    job.phase = 'waiting';
    this.waiting.prepend(job);
    this.preemptions++;
  }
}

/** Each token of a prompt attends to itself and to all before it. */
const pairsWithin = (tokens: number) => (tokens > 0 ? (tokens * (tokens + 1)) / 2 : 0);
