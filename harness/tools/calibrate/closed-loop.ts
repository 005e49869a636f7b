import { type Job, ModelServer, type ServerListener } from '../../../mocks/server/model-server.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { StepWork } from '../../../mocks/server/step-cost.ts';
import { mean } from '../../../platform/numbers.ts';
import type { Pace } from '../../../reports/calibrate/result.ts';
import { randomStream } from '../../behaviour/load/random.ts';
import type { Latency } from './fit.ts';

const REQUESTS_PER_CLIENT = 10;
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
  /** The part of a mean prompt that all prompts share, and the server caches. Default 0. */
  readonly cachedShare?: number;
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
function dueTimesMs(requests: number, { perSecond, isEven, turns = 1 }: Pace): number[] {
  const random = randomStream(1, 'pace');
  const draw = () => mean(Array.from({ length: turns }, () => -Math.log(1 - random())));
  const intervals = Array.from({ length: requests }, () => (isEven ? 1 : draw()));
  const scale = 1000 / perSecond / mean(intervals);
  let atMs = 0;
  return intervals.map((interval) => {
    atMs += interval * scale;
    return atMs;
  });
}

const ignore = () => {};

/** The means over one pod's run, in which all the clients start together. */
export function replayClosedLoop(
  profile: ServerProfile,
  row: ClosedLoop,
  observer?: Partial<ServerListener<number>>,
): ClosedLoopResult {
  const { spread = 0, outputSpread = spread, pace } = row;
  const concurrency = pace ? (pace.maxConcurrency ?? Infinity) : row.concurrency;
  const requests = requestsOf(row);
  const dueMs = pace ? dueTimesMs(requests, pace) : [];
  const random = randomStream(1, 'closed loop');
  const isVaried = spread > 0 || outputSpread > 0;
  const sampler = (mean: number, part: number) => () =>
    Math.max(1, Math.round(isVaried ? mean * (1 + part * (2 * random() - 1)) : mean));
  const [drawPrompt, drawOutput] = [sampler(row.promptTokens, spread), sampler(row.outputTokens, outputSpread)];
  const fewestOutputTokens = Math.min(2, row.outputTokens);
  const sharedTokens = Math.round(row.promptTokens * (row.cachedShare ?? 0));
  const ttftsMs: number[] = [];
  let [gapSumMs, tokens] = [0, 0];
  const completed = (job: Job<number>, atMs: number) => {
    ttftsMs.push(job.firstTokenMs - job.owner);
    gapSumMs += (atMs - job.firstTokenMs) / (job.outputTokens - 1);
    tokens += job.outputTokens;
    observer?.completed?.(job, atMs);
  };
  // Each request's owner is the time at which it was sent. Nothing restarts the server, so nothing is dropped.
  const server = new ModelServer<number>(
    // A spread would give each replay's profile a shape of its own, and V8 would then look up every field by name.
    Object.assign({}, profile, { maxQueued: undefined }, row.cachedShare && { prefixCaching: true }),
    { stepped: observer?.stepped ?? ignore, completed, dropped: ignore, readsNoStats: true },
    0,
  );
  let nowMs = 0;
  for (let sent = 0; ttftsMs.length < requests; ) {
    const allowed = Math.min(requests, ttftsMs.length + concurrency);
    for (; sent < allowed && (!pace || (dueMs[sent] as number) <= nowMs); sent++) {
      const promptTokens = drawPrompt();
      const outputTokens = Math.max(fewestOutputTokens, drawOutput());
      const endTokens = Math.min(promptTokens, sharedTokens);
      const prefix = endTokens > 0 ? [{ id: 1, endTokens }] : undefined;
      if (server.submit(nowMs, { promptTokens, outputTokens, prefix }, nowMs) === 'too-long') {
        throw new RangeError(`a request of ${promptTokens + outputTokens} tokens does not fit this profile`);
      }
    }
    nowMs = Math.min(server.nextEventMs(), sent < allowed ? (dueMs[sent] as number) : Infinity);
    if (!Number.isFinite(nowMs)) throw new RangeError('a step of this profile never ends');
    server.advanceTo(nowMs);
  }
  return { ttftMs: mean(ttftsMs), gapMs: gapSumMs / requests, outputTokensPerSecond: (1000 * tokens) / nowMs, ttftsMs };
}

/** Steps are of one kind, and priced as their mean, if their tokens are within this part of a factor of e. */
const KIND_WIDTH = 0.2;

interface Run {
  readonly startMs: number;
  readonly endMs: number;
  readonly kind: number;
  readonly work: StepWork;
}

/** From this time on, so many more of the requests are waiting for the steps. */
interface Change {
  readonly atMs: number;
  readonly weight: number;
  /** Among the changes at one time. */
  readonly order: number;
}

/** When each request waited. Starts and ends are each nearly in order, so they sort quickly if kept apart. */
class Waits {
  private readonly starts: Change[] = [];
  private readonly ends: Change[] = [];

  add(fromMs: number, untilMs: number, weight: number): void {
    const order = 2 * this.starts.length;
    this.starts.push({ atMs: fromMs, weight, order });
    this.ends.push({ atMs: untilMs, weight: -weight, order: order + 1 });
  }

  changes(): Change[] {
    return this.starts.concat(this.ends).sort((a, b) => a.atMs - b.atMs || a.order - b.order);
  }
}

/** A replay, with the steps that make up its mean TTFT and its mean gap. */
export function explainClosedLoop(profile: ServerProfile, row: ClosedLoop) {
  const runs: Run[] = [];
  const [prefilling, decoding] = [new Waits(), new Waits()];
  const [part, { baseMs = 0, perTokenMs = 0 } = {}] = [1 / requestsOf(row), profile.intake];
  const { ttftMs, gapMs } = replayClosedLoop(profile, row, {
    stepped({ step, decoders }, steps, run) {
      if (steps === 0) return;
      const work = new StepWork();
      work.addRun(step, steps);
      const size = 1 + Math.round(Math.log(step.tokens) / KIND_WIDTH);
      const kind = 2 * size + Number(step.tokens > decoders);
      runs.push({ startMs: run.startMs, endMs: run.startAfter(steps), kind, work });
    },
    completed({ owner: sentMs, firstTokenMs, promptTokens, outputTokens }, atMs) {
      prefilling.add(sentMs + baseMs + perTokenMs * promptTokens, firstTokenMs, part);
      decoding.add(firstTokenMs, atMs, part / (outputTokens - 1));
    },
  });
  return {
    ttft: { ms: ttftMs, steps: stepsWithin(runs, prefilling.changes()), promptTokens: row.promptTokens },
    gap: { ms: gapMs, steps: stepsWithin(runs, decoding.changes()) },
  };
}

/** The mean step of each kind, where a run counts by how many requests waited for it. */
function stepsWithin(runs: readonly Run[], changes: readonly Change[]): Latency['steps'] {
  const totals: StepWork[] = [];
  let [next, waiting] = [0, 0];
  for (const { startMs, endMs, kind, work } of runs) {
    let weight = waiting;
    for (let change = changes[next]; change && change.atMs < endMs; change = changes[++next]) {
      weight += change.weight * Math.min(1, (endMs - change.atMs) / (endMs - startMs));
      waiting += change.weight;
    }
    if (weight > 1e-12) totals[kind] = addScaled(totals[kind] ?? new StepWork(), work, weight);
  }
  return totals.flatMap((total, kind) => ({
    work: addScaled(new StepWork(), total, 1 / total.steps),
    hasPrompt: kind % 2 === 1,
    count: total.steps,
  }));
}

function addScaled(total: StepWork, work: StepWork, factor: number): StepWork {
  total.steps += factor * work.steps;
  total.requests += factor * work.requests;
  total.tokens += factor * work.tokens;
  total.contextTokens += factor * work.contextTokens;
  total.attentionPairs += factor * work.attentionPairs;
  return total;
}
