import type { Labels } from '../../../platform/metrics-query.ts';
import type { Histogram } from '../../server/histogram.ts';
import type { EngineStats } from '../../server/stats.ts';
import type { EngineGauges } from './server-flavour.ts';

/** Something that servers measure, under whatever name each gives it. */
export interface Quantity<Source, Value = number> {
  readonly help: string;
  /** Whether engines that share a series give their mean instead of their sum. */
  readonly isRatio?: boolean;
  /** Beside those of every series on the page. */
  readonly labels?: Labels;
  read(source: Source): Value;
}

/** For a feature that is never used here. */
export function alwaysZero(help: string): Quantity<unknown> {
  return { help, read: () => 0 };
}

export const GAUGES = {
  running: { help: 'Requests in the current batch.', read: (engine) => engine.running },
  waiting: { help: 'Requests queued for a place in the batch.', read: (engine) => engine.waiting },
  kvCacheUsage: {
    help: 'Part of the KV cache in use, from 0 to 1.',
    isRatio: true,
    read: (engine) => engine.kvCacheUsage,
  },
  promptRate: { help: 'Prompt tokens a second, lately.', read: (engine) => engine.promptTokensPerSecond },
  generationRate: { help: 'Output tokens a second, lately.', read: (engine) => engine.generatedTokensPerSecond },
} satisfies Record<string, Quantity<EngineGauges>>;

export const COUNTERS = {
  promptTokens: { help: 'Prompt tokens read so far.', read: (engine) => engine.promptTokens },
  cachedTokens: { help: 'Prompt tokens found in the prefix cache.', read: (engine) => engine.cachedTokens },
  generatedTokens: { help: 'Output tokens made so far.', read: (engine) => engine.generatedTokens },
  preemptions: { help: 'Times that a request lost its place in the batch.', read: (engine) => engine.preemptions },
  completed: { help: 'Requests answered in full.', read: (engine) => engine.completedRequests },
} satisfies Record<string, Quantity<EngineStats>>;

// Nearly every request asks for one answer, so those are not counted one by one.
function readChoices({ severalChoices, longestAnswerTokens }: EngineStats): Histogram {
  const choices = severalChoices.copy();
  choices.observe(1, longestAnswerTokens.count - severalChoices.count);
  return choices;
}

export const HISTOGRAMS = {
  firstToken: { help: 'Seconds from arrival to the first token.', read: (engine) => engine.firstTokenSeconds },
  tokenGap: { help: 'Seconds from one token to the next.', read: (engine) => engine.tokenGapSeconds },
  requestTokenGap: {
    help: 'Mean seconds between the tokens of each request.',
    read: (engine) => engine.requestTokenGapSeconds,
  },
  request: { help: 'Seconds from arrival to the last token.', read: (engine) => engine.requestSeconds },
  queue: { help: 'Seconds from arrival to a place in the batch.', read: (engine) => engine.queueSeconds },
  inference: {
    help: 'Seconds from a place in the batch to the last token.',
    read: (engine) => engine.inferenceSeconds,
  },
  prefill: { help: 'Seconds from a place in the batch to the first token.', read: (engine) => engine.prefillSeconds },
  decode: { help: 'Seconds from the first token to the last.', read: (engine) => engine.decodeSeconds },
  promptTokens: { help: 'Prompt tokens of each request.', read: (engine) => engine.requestPromptTokens },
  computedTokens: {
    help: 'Prompt tokens of each request that no cache held.',
    read: (engine) => engine.requestComputedTokens,
  },
  generatedTokens: { help: 'Output tokens of each request.', read: (engine) => engine.requestGeneratedTokens },
  stepTokens: {
    help: 'Tokens made in each step, and the prompts that it finished.',
    read: (engine) => engine.stepTokens,
  },
  longestAnswer: { help: "Tokens in each request's longest answer.", read: (engine) => engine.longestAnswerTokens },
  choices: { help: 'Answers that each request asked for.', read: readChoices },
} satisfies Record<string, Quantity<EngineStats, Histogram>>;
