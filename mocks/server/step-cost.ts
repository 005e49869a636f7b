import { DRAFT_PART, type Speculation } from './speculation.ts';

/** For a total that will outgrow 32 bits. V8 would otherwise discard its optimised code at that moment. */
const FLOAT_ZERO = -0;

/** What one step does, or several steps together. */
export class StepWork {
  steps = 0;
  /** Requests in the batch. */
  requests = 0;
  /** Tokens put through the model: one for each decoding request, its drafts, and the chunks of prompts. */
  tokens = 0;
  /** The requests for which it drafts tokens. */
  drafts = 0;
  /** Tokens of KV cache that decoding requests read. */
  contextTokens = FLOAT_ZERO;
  /** How much of the KV cache the step adds to that, for the next to read. */
  contextGrowth = 0;
  /** For every prompt token, the tokens that it attends to. */
  attentionPairs = FLOAT_ZERO;

  /** Adds a run of `steps` steps that starts with `first`. */
  addRun(first: StepWork, steps: number): void {
    this.steps += steps;
    this.requests += first.requests * steps;
    this.tokens += first.tokens * steps;
    this.contextTokens += first.contextTokens * steps + (first.contextGrowth * steps * (steps - 1)) / 2;
    this.attentionPairs += first.attentionPairs * steps;
  }
}

/** The price of each part of `StepWork`. Time is linear in work, which lets a run of steps be summed at once. */
export interface StepCost {
  readonly perStepMs: number;
  readonly perRequestMs: number;
  readonly perTokenMs: number;
  readonly perContextTokenMs: number;
  readonly perAttentionPairMs: number;
}

export function costMs(cost: StepCost, work: StepWork): number {
  return (
    cost.perStepMs * work.steps +
    cost.perRequestMs * work.requests +
    cost.perTokenMs * work.tokens +
    cost.perContextTokenMs * work.contextTokens +
    cost.perAttentionPairMs * work.attentionPairs
  );
}

export const NO_COST: StepCost = {
  perStepMs: 0,
  perRequestMs: 0,
  perTokenMs: 0,
  perContextTokenMs: 0,
  perAttentionPairMs: 0,
};

/** Weights are read while they are multiplied, so the longer of the two all but hides the other. */
interface MatrixCost {
  readonly readMs: number;
  readonly perTokenMs: number;
}

/** `readMs` is for all the experts. A step reads only those that its tokens choose. */
export interface ExpertCost extends MatrixCost {
  /** At the peak bandwidth. */
  readonly peakReadMs: number;
  /** The part of them that one token uses. */
  readonly usedPart: number;
  readonly evenness: number;
}

/** What is not linear in the work. It depends only on a step's tokens, so it is the same for every step of a run. */
export interface BatchCost extends MatrixCost {
  readonly minPromptStepMs: number;
  readonly experts?: ExpertCost | undefined;
}

/** The part of the experts that so many tokens choose, where some experts are more popular than others. */
export function expertsChosen({ usedPart, evenness }: ExpertCost, tokens: number): number {
  return 1 - (1 + (usedPart * tokens) / evenness) ** -evenness;
}

const overlapMs = (readMs: number, multiplyMs: number) => Math.sqrt(readMs * readMs + multiplyMs * multiplyMs);

export function matricesMs({ readMs, perTokenMs, experts }: BatchCost, tokens: number): number {
  const denseMs = overlapMs(readMs, perTokenMs * tokens);
  return experts
    ? denseMs + overlapMs(experts.readMs * expertsChosen(experts, tokens), experts.perTokenMs * tokens)
    : denseMs;
}

interface StepTimes {
  readonly stepCost: StepCost;
  readonly batchCost?: BatchCost | undefined;
  readonly speculative?: Speculation | undefined;
}

/** Drafting takes as long as so many plain steps. */
const draftSteps = ({ speculative }: StepTimes) => (speculative ? DRAFT_PART * speculative.tokens : 0);

/** How much longer each step of a run takes than the one before. */
export const growthMsOf = (times: StepTimes, { contextGrowth }: StepWork) =>
  times.stepCost.perContextTokenMs * contextGrowth * (1 + draftSteps(times));

function draftMs(times: StepTimes, { drafts, contextTokens }: StepWork): number {
  const plain = Object.assign(new StepWork(), { steps: 1, requests: drafts, tokens: drafts, contextTokens });
  return draftSteps(times) * stepMsOf(times, plain, false);
}

/** How long one step takes. */
export function stepMsOf(times: StepTimes, step: StepWork, hasPrompt: boolean): number {
  const { stepCost, batchCost } = times;
  const linearMs = costMs(stepCost, step) + (step.drafts > 0 ? draftMs(times, step) : 0);
  if (!batchCost) return linearMs;
  return Math.max(linearMs + matricesMs(batchCost, step.tokens), hasPrompt ? batchCost.minPromptStepMs : 0);
}

/** The timing of a run of steps over one batch, in which each step takes `growthMs` longer than the last. */
export class StepRun {
  startMs = 0;
  firstStepMs = 0;
  growthMs = 0;
  /** 0 while the engine has nothing to run. */
  steps = 0;
  endMs = Infinity;

  begin(startMs: number, firstStepMs: number, growthMs: number, steps: number): void {
    this.startMs = startMs;
    this.firstStepMs = firstStepMs;
    this.growthMs = growthMs;
    this.endAfter(steps);
  }

  endAfter(steps: number): void {
    this.steps = steps;
    this.endMs = this.startMs + this.elapsedMs(steps);
  }

  idleUntil(endMs: number): void {
    this.steps = 0;
    this.endMs = endMs;
  }

  /** When the step after the first `steps` begins. */
  startAfter(steps: number): number {
    return this.startMs + this.elapsedMs(steps);
  }

  /** How long the first `steps` steps take. */
  elapsedMs(steps: number): number {
    return steps * (this.firstStepMs + (this.growthMs * (steps - 1)) / 2);
  }

  /** The steps over by `nowMs`, a time before the run's end. */
  stepsDoneBy(nowMs: number): number {
    if (this.steps <= 1) return 0;
    // The root of elapsedMs, in the form that survives a growth of 0.
    const sinceMs = nowMs - this.startMs;
    const linearMs = this.firstStepMs - this.growthMs / 2;
    const root = (2 * sinceMs) / (linearMs + Math.sqrt(linearMs * linearMs + 2 * this.growthMs * sinceMs));
    // Rounding may put the root a step out either way.
    let done = Math.min(Math.floor(root) + 1, this.steps - 1) | 0;
    while (done > 0 && this.startMs + this.elapsedMs(done) > nowMs) done--;
    return done;
  }
}
