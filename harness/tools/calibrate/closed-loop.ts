import { type Job, ModelServer } from '../../../mocks/server/model-server.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { mean } from '../../../platform/numbers.ts';
import { randomStream } from '../../behaviour/load/random.ts';

export const REQUESTS_PER_CLIENT = 10;

/** One point of a benchmark: this many clients, each of which sends its next request when the last one ends. */
export interface ClosedLoop {
  readonly concurrency: number;
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** Lengths are even from this part below their mean to this part above it. Default 0. */
  readonly spread?: number;
}

export interface ClosedLoopResult {
  readonly ttftMs: number;
  /** The mean of each request's mean gap. NaN with one output token. */
  readonly gapMs: number;
  readonly outputTokensPerSecond: number;
  /** Of each request, in the order in which they ended. */
  readonly ttftsMs: readonly number[];
}

/** The most tokens that one of its requests can have. */
export const longestOf = ({ promptTokens, outputTokens, spread = 0 }: ClosedLoop) =>
  Math.round(promptTokens * (1 + spread)) + Math.round(outputTokens * (1 + spread));

/** The means over one pod's run, in which all the clients start together. */
export function replayClosedLoop(profile: ServerProfile, row: ClosedLoop): ClosedLoopResult {
  const { concurrency, spread = 0 } = row;
  const requests = concurrency * REQUESTS_PER_CLIENT;
  const random = randomStream(1, 'closed loop');
  const draw = (mean: number) => Math.max(1, Math.round(mean * (1 + spread * (2 * random() - 1))));
  const ttftsMs: number[] = [];
  let [gapSumMs, tokens] = [0, 0];
  const completed = (job: Job<number>, atMs: number) => {
    ttftsMs.push(job.firstTokenMs - job.owner);
    gapSumMs += (atMs - job.firstTokenMs) / (job.outputTokens - 1);
    tokens += job.outputTokens;
  };
  // Each request's owner is the time at which it was sent. Nothing restarts the server, so nothing is dropped.
  const server = new ModelServer<number>({ ...profile, maxQueued: undefined }, { completed, dropped() {} }, 0);
  let nowMs = 0;
  for (let sent = 0; ttftsMs.length < requests; ) {
    for (; sent < Math.min(requests, ttftsMs.length + concurrency); sent++) {
      const [promptTokens, outputTokens] = [draw(row.promptTokens), draw(row.outputTokens)];
      if (server.submit(nowMs, { promptTokens, outputTokens }, nowMs) === 'too-long') {
        throw new RangeError(`a request of ${promptTokens + outputTokens} tokens does not fit this profile`);
      }
    }
    nowMs = server.nextEventMs();
    if (!Number.isFinite(nowMs)) throw new RangeError('a step of this profile never ends');
    server.advanceTo(nowMs);
  }
  return { ttftMs: mean(ttftsMs), gapMs: gapSumMs / requests, outputTokensPerSecond: (1000 * tokens) / nowMs, ttftsMs };
}
