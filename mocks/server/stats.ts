import { valueAt } from '../../platform/json.ts';
import { Histogram } from './histogram.ts';
import type { Job } from './job.ts';

// vLLM's bounds. Its older releases and NIM serve a subset of them.
const FIRST_TOKEN_SECONDS = [
  0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560,
];
const TOKEN_GAP_SECONDS = [
  0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80,
];
const REQUEST_SECONDS = [0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680];
const REQUEST_TOKENS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 50000, 100000, 200000];

const BOUNDS = {
  firstToken: FIRST_TOKEN_SECONDS,
  tokenGap: TOKEN_GAP_SECONDS,
  requestTokenGap: TOKEN_GAP_SECONDS,
  request: REQUEST_SECONDS,
  queue: REQUEST_SECONDS,
  phase: REQUEST_SECONDS,
  promptTokens: REQUEST_TOKENS,
  generatedTokens: REQUEST_TOKENS,
  stepTokens: [1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384],
  choices: [1, 2, 5, 10, 20],
};

/** For a server whose histograms have other bounds. */
export type LatencyBounds = Readonly<Partial<Record<keyof typeof BOUNDS, readonly number[]>>>;

/** For a server whose buckets nobody reads. */
export const NO_BUCKETS: LatencyBounds = Object.fromEntries(Object.keys(BOUNDS).map((name) => [name, []]));

/** Tokens sought and found in the prefix cache. vLLM seeks again in every step in which a request does not fit. */
export class Lookups {
  queries = 0;
  hits = 0;
  /** For requests that have been preempted, which are not among the above. */
  preemptedQueries = 0;
  preemptedHits = 0;

  count(queries: number, hits: number, isNew: boolean): void {
    if (isNew) {
      this.queries += queries;
      this.hits += hits;
    } else {
      this.preemptedQueries += queries;
      this.preemptedHits += hits;
    }
  }

  add(other: Lookups, times: number): void {
    this.count(other.queries * times, other.hits * times, true);
    this.count(other.preemptedQueries * times, other.preemptedHits * times, false);
  }

  clear(): void {
    this.queries = this.hits = this.preemptedQueries = this.preemptedHits = 0;
  }
}

/** What one engine has counted since its process started. */
export class EngineStats {
  running = 0;
  waiting = 0;
  /** From 0 to 1. */
  kvCacheUsage = 0;

  /** Counted at a request's first token. */
  promptTokens = 0;
  /** Those of them that the prefix cache held. */
  cachedTokens = 0;
  readonly lookups = new Lookups();
  generatedTokens = 0;
  /** Steps of one request that verified drafted tokens, and the tokens kept, even past the end of an answer. */
  drafts = 0;
  acceptedTokens = 0;
  preemptions = 0;
  completedRequests = 0;
  /** Requests whose client hung up. */
  abortedRequests = 0;

  readonly firstTokenSeconds: Histogram;
  /** One value for every token but a request's first, or for every step that gives it several. */
  readonly tokenGapSeconds: Histogram;
  /** One value for every step that gave tokens: those, and the whole prompts of the requests that got their first. */
  readonly stepTokens: Histogram;

  // One value each for every completed request.
  readonly requestTokenGapSeconds: Histogram;
  readonly requestSeconds: Histogram;
  readonly queueSeconds: Histogram;
  readonly inferenceSeconds: Histogram;
  readonly prefillSeconds: Histogram;
  readonly decodeSeconds: Histogram;
  readonly requestPromptTokens: Histogram;
  readonly requestGeneratedTokens: Histogram;
  /** Until the prefix cache has spared a token, this is the histogram of prompts itself. */
  requestComputedTokens: Histogram;
  /** One value for all the answers to a prompt. Until one has had several, this is the histogram of outputs itself. */
  longestAnswerTokens: Histogram;
  /** How many answers each prompt had, of those that had several. */
  readonly severalChoices: Histogram;

  constructor(bounds?: LatencyBounds) {
    const histogram = (name: keyof LatencyBounds) => new Histogram(bounds?.[name] ?? BOUNDS[name]);
    this.firstTokenSeconds = histogram('firstToken');
    this.tokenGapSeconds = histogram('tokenGap');
    this.stepTokens = histogram('stepTokens');
    this.requestTokenGapSeconds = histogram('requestTokenGap');
    this.requestSeconds = histogram('request');
    this.queueSeconds = histogram('queue');
    this.inferenceSeconds = histogram('phase');
    this.prefillSeconds = histogram('phase');
    this.decodeSeconds = histogram('phase');
    this.requestPromptTokens = histogram('promptTokens');
    this.requestGeneratedTokens = histogram('generatedTokens');
    this.severalChoices = histogram('choices');
    this.requestComputedTokens = this.requestPromptTokens;
    this.longestAnswerTokens = this.requestGeneratedTokens;
  }

  countLengths({ promptTokens, cachedTokens, outputTokens }: Job<unknown>, choices = 1): void {
    const prompts = this.requestPromptTokens;
    if (cachedTokens > 0 && this.requestComputedTokens === prompts) this.requestComputedTokens = prompts.copy();
    if (this.requestComputedTokens !== prompts) this.requestComputedTokens.observe(promptTokens - cachedTokens);
    prompts.observe(promptTokens);
    const outputs = this.requestGeneratedTokens;
    if (choices !== 1 && this.longestAnswerTokens === outputs) this.longestAnswerTokens = outputs.copy();
    if (choices > 0 && this.longestAnswerTokens !== outputs) this.longestAnswerTokens.observe(outputTokens);
    if (choices > 1) this.severalChoices.observe(choices);
    outputs.observe(outputTokens);
  }
}

/** What a server process has counted. A restart makes a new one. */
export interface ServerStats {
  readonly startedAtMs: number;
  /** One for each data-parallel engine. */
  readonly engines: readonly EngineStats[];
  /** Requests refused as too long for the model or the KV cache (HTTP 400). */
  refusedRequests: number;
  /** Requests failed at once, by a fault (HTTP 500) or a full queue (503). */
  failedRequests: number;
}

/** What one GPU has done, as running totals that survive a restart of the server. */
export interface GpuWork {
  /** Time with a step under way. */
  readonly busyMs: number;
  /** Time that the arithmetic done would take at the GPU's peak rate. */
  readonly tensorMs: number;
  /** Time that the bytes moved would take at the GPU's peak bandwidth. */
  readonly memoryMs: number;
}

export const NO_WORK: GpuWork = { busyMs: 0, tensorMs: 0, memoryMs: 0 };

export function isGpuWork(value: unknown): value is GpuWork {
  return Object.keys(NO_WORK).every((field) => Number.isFinite(valueAt(value, field)));
}
