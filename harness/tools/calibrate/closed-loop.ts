import { type Job, ModelServer } from '../../../mocks/server/model-server.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { mean } from '../../../platform/numbers.ts';
import type { Pace } from '../../../reports/calibrate/result.ts';
import { randomStream } from '../../behaviour/load/random.ts';

export const REQUESTS_PER_CLIENT = 10;
/** Past these, more requests hardly move a mean. */
const ENOUGH_REQUESTS = { closed: 100, paced: 1000 };

/** One point of a benchmark: this many clients, each of which sends its next request when the last one ends. */
export interface ClosedLoop {
  readonly concurrency: number;
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** Lengths are even from this part below their mean to this part above it. Default 0. */
  readonly spread?: number;
  /** Default `spread`. */
  readonly outputSpread?: number;
  /** How many the run sent in all. */
  readonly requests?: number;
  /** Requests come at this rate, whatever the answers do, and `concurrency` counts for nothing. */
  readonly pace?: Pace;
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
export const longestOf = ({ promptTokens, outputTokens, spread = 0, outputSpread = spread }: ClosedLoop) =>
  Math.round(promptTokens * (1 + spread)) + Math.round(outputTokens * (1 + outputSpread));

function requestsOf({ concurrency, requests = Infinity, pace }: ClosedLoop): number {
  if (pace) return Math.min(requests, ENOUGH_REQUESTS.paced);
  const usual = concurrency * REQUESTS_PER_CLIENT;
  return requests === Infinity ? usual : Math.min(requests, Math.max(usual, ENOUGH_REQUESTS.closed));
}

/** When each request is due. Random intervals are scaled to give the rate exactly. */
function dueTimesMs(requests: number, { perSecond, isEven }: Pace): number[] {
  const random = randomStream(1, 'pace');
  const intervals = Array.from({ length: requests }, () => (isEven ? 1 : -Math.log(1 - random())));
  const scale = 1000 / perSecond / mean(intervals);
  let atMs = 0;
  return intervals.map((interval) => {
    atMs += interval * scale;
    return atMs;
  });
}

/** The means over one pod's run, in which all the clients start together. */
export function replayClosedLoop(profile: ServerProfile, row: ClosedLoop): ClosedLoopResult {
  const { spread = 0, outputSpread = spread, pace } = row;
  const concurrency = pace ? (pace.maxConcurrency ?? Infinity) : row.concurrency;
  const requests = requestsOf(row);
  const dueMs = pace ? dueTimesMs(requests, pace) : [];
  const random = randomStream(1, 'closed loop');
  const draw = (mean: number, part: number) => Math.max(1, Math.round(mean * (1 + part * (2 * random() - 1))));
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
    const allowed = Math.min(requests, ttftsMs.length + concurrency);
    for (; sent < allowed && (dueMs[sent] ?? 0) <= nowMs; sent++) {
      const [promptTokens, outputTokens] = [
        draw(row.promptTokens, spread),
        Math.max(Math.min(2, row.outputTokens), draw(row.outputTokens, outputSpread)),
      ];
      if (server.submit(nowMs, { promptTokens, outputTokens }, nowMs) === 'too-long') {
        throw new RangeError(`a request of ${promptTokens + outputTokens} tokens does not fit this profile`);
      }
    }
    nowMs = Math.min(server.nextEventMs(), sent < allowed ? (dueMs[sent] as number) : Infinity);
    if (!Number.isFinite(nowMs)) throw new RangeError('a step of this profile never ends');
    server.advanceTo(nowMs);
  }
  return { ttftMs: mean(ttftsMs), gapMs: gapSumMs / requests, outputTokensPerSecond: (1000 * tokens) / nowMs, ttftsMs };
}
