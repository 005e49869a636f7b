import { type Job, ModelServer } from '../../../mocks/server/model-server.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';

export const REQUESTS_PER_CLIENT = 10;

/** One point of a benchmark: this many clients, each of which sends its next request when the last one ends. */
export interface ClosedLoop {
  readonly concurrency: number;
  readonly promptTokens: number;
  readonly outputTokens: number;
}

export interface ClosedLoopResult {
  readonly ttftMs: number;
  /** The mean of each request's mean gap. NaN with one output token. */
  readonly gapMs: number;
  readonly outputTokensPerSecond: number;
}

/** The means over one pod's run, in which all the clients start together. */
export function replayClosedLoop(profile: ServerProfile, row: ClosedLoop): ClosedLoopResult {
  const { concurrency, promptTokens, outputTokens } = row;
  const requests = concurrency * REQUESTS_PER_CLIENT;
  let ended = 0;
  let ttftSumMs = 0;
  let decodeSumMs = 0;
  const completed = (job: Job<number>, atMs: number) => {
    ended++;
    ttftSumMs += job.firstTokenMs - job.owner;
    decodeSumMs += atMs - job.firstTokenMs;
  };
  // Each request's owner is the time at which it was sent. Nothing restarts the server, so nothing is dropped.
  const server = new ModelServer<number>(profile, { completed, dropped() {} }, 0);
  let nowMs = 0;
  for (let sent = 0; ended < requests; ) {
    for (; sent < Math.min(requests, ended + concurrency); sent++) {
      if (server.submit(nowMs, { promptTokens, outputTokens }, nowMs) === 'too-long') {
        throw new RangeError(`a request of ${promptTokens + outputTokens} tokens does not fit this profile`);
      }
    }
    nowMs = server.nextEventMs();
    if (!Number.isFinite(nowMs)) throw new RangeError('a step of this profile never ends');
    server.advanceTo(nowMs);
  }
  return {
    ttftMs: ttftSumMs / requests,
    gapMs: outputTokens > 1 ? decodeSumMs / requests / (outputTokens - 1) : Number.NaN,
    outputTokensPerSecond: (1000 * requests * outputTokens) / nowMs,
  };
}
