/** What one step does, or several steps together. */
export class StepWork {
  steps = 0;
  /** Requests in the batch. */
  requests = 0;
  /** Tokens put through the model: one for each decoding request, and the chunks of prompts. */
  tokens = 0;
  /** Tokens of KV cache that decoding requests read. */
  contextTokens = 0;
  /** For every prompt token, the tokens that it attends to. */
  attentionPairs = 0;

  /** Adds a run of `steps` steps that starts with `first`. Each step makes every request's context a token longer. */
  addRun(first: StepWork, steps: number): void {
    this.steps += steps;
    this.requests += first.requests * steps;
    this.tokens += first.tokens * steps;
    this.contextTokens += first.contextTokens * steps + (first.requests * steps * (steps - 1)) / 2;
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
