import { filterMap } from '../../platform/grouping.ts';
import { lowQuartile, median, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { activitySinceStart } from './activity.ts';
import { type Bypass, bypassesOf } from './bypass.ts';
import { type Estimate, isMeasured, learn, modelsOf, type PodModel } from './estimate.ts';
import { answerTokensOf, type Sample, samplesOf } from './sample.ts';
import { split } from './split.ts';
import { DCGM_COLLECTION_MS, type Track } from './track.ts';
import { TUNING } from './tuning.ts';

/** What has been learnt of a pool as a whole. */
export interface PoolEstimate {
  readonly answerTokens?: number | undefined;
  /** All that its pods are sent. */
  readonly load?: number | undefined;
  /** The part of the ITL that the load causes, from 0 when idle towards 1 at capacity. */
  readonly crowding: number;
}

/** What has been learnt of one pod in one pool. */
export interface Learnt {
  /** What it is owed while it serves well. */
  readonly share: number;
  /** What it has been given since each of these times, newest first. */
  readonly given: readonly { readonly fromMs: number; readonly share: number }[];
  /** When it joined, or was last under suspicion. A sample from before then says nothing of its load. */
  readonly emptyAtMs: number;
  readonly estimate: Estimate;
  readonly bypass?: Bypass | undefined;
  readonly pool: PoolEstimate;
}

export interface Instant {
  readonly nowMs: number;
  readonly scheduleMs: number;
  readonly assumptions: Assumptions;
}

interface Pod {
  readonly backend: string;
  readonly track: Track;
  readonly state: Learnt;
}

/** Its mean share between two times. */
function shareBetween({ given }: Learnt, fromMs: number, untilMs: number): number {
  let [total, endMs] = [0, untilMs];
  for (const step of given) {
    const startMs = step === given.at(-1) ? fromMs : Math.max(fromMs, step.fromMs);
    if (startMs >= endMs) continue;
    total += step.share * (endMs - startMs);
    endMs = startMs;
  }
  return total / (untilMs - fromMs) || (given[0]?.share ?? 0);
}

const faded = (before: number | undefined, now: number | undefined, part: number) =>
  before && now ? before + (now - before) * part : now || before;

/** Takes in this cycle's samples. `laggedShare` is the share that a pod had over the time of its own. */
function observe(pods: readonly Pod[], before: PoolEstimate | undefined, { nowMs, assumptions }: Instant) {
  const seen = pods.map(({ track: own, state }) => {
    const isFirst = own.server && !own.activity && !state.estimate.sample;
    const track = isFirst ? { ...own, activity: activitySinceStart(own.server) } : own;
    const untilMs = track.server?.atMs ?? track.gpu?.atMs ?? nowMs;
    const fromMs = untilMs - (track.activity ? 1000 * track.activity.seconds : DCGM_COLLECTION_MS);
    return { track, share: shareBetween(state, fromMs, untilMs), isSettled: fromMs >= state.emptyAtMs };
  });
  const answerTokens = faded(before?.answerTokens, answerTokensOf(seen), 1 / 4);
  const samples = samplesOf(seen, answerTokens, assumptions.saturatedQueue);
  const sampled = seen.map(({ track: { isFresh }, share, isSettled }, place) => ({
    before: pods[place]?.state.bypass,
    sample: isSettled ? samples[place] : undefined,
    isFresh,
    share,
  }));
  const estimates = learn(
    pods.map(({ state }) => state.estimate),
    sampled.map(({ sample, isFresh }) => (isFresh ? sample : undefined)),
  );
  const bypasses = bypassesOf(sampled, assumptions.noiseMargin);
  const observed = sampled.map(({ sample, share: laggedShare }, place) => {
    const { backend, track, state } = pods[place] as Pod;
    const estimate = estimates[place] as Estimate;
    return {
      backend,
      track,
      state,
      sample,
      laggedShare,
      estimate,
      bypass: bypasses[place],
      size: track.graph?.size ?? 1,
    };
  });
  return { observed, answerTokens };
}
type Observed = ReturnType<typeof observe>['observed'][number];

/** In tokens. The scrape is old, and the queue has moved since with the shares that the pod was given. */
function backlogOf({ sample, state, laggedShare }: Observed, routed: number, nowMs: number): number {
  if (!sample?.queue) return 0;
  const growth = sample.queue.growth + routed * (shareBetween(state, sample.atMs, nowMs) - laggedShare);
  return Math.max(0, sample.queue.tokens + growth * Math.min(sample.seconds, (nowMs - sample.atMs) / 1000));
}

function verdictOn(factor: number): string {
  const change = Math.round((factor - 1) * 100);
  return change === 0 ? 'keeps its share' : `${change > 0 ? 'gains' : 'loses'} ${Math.abs(change)}% of its share`;
}

/** The shares that the model gives the pods that it has measured. The others keep theirs. They need normalising. */
export function solve(pods: readonly Pod[], moment: Instant) {
  const before = pods.find(({ state }) => state.pool.load)?.state.pool;
  const { observed, answerTokens } = observe(pods, before, moment);
  const sampled = filterMap(observed, ({ sample, size, laggedShare }) =>
    sample ? { load: sample.offered ?? size * sample.load, laggedShare } : undefined,
  );
  const load = faded(
    before?.load,
    sum(sampled.map((pod) => pod.load)) / sum(sampled.map(({ laggedShare }) => laggedShare)),
    1 / 2,
  );
  const measured = filterMap(observed, (pod) =>
    load && !pod.track.unknown && isMeasured(pod.estimate)
      ? { pod, backend: pod.backend, estimate: pod.estimate }
      : undefined,
  );
  const { models, crowding } = modelsOf(measured, moment.assumptions.noiseMargin);
  const owed = owedTo(
    measured.map(({ pod }, place) => ({ pod, model: models[place] as PodModel })),
    { answerTokens, load: load ?? 0, pods: pods.length },
    moment,
  );
  const pool: PoolEstimate = { answerTokens, load, crowding };
  return observed.map((pod) => {
    const { share, reason } = owed.get(pod) ?? {
      share: pod.state.share,
      reason: 'has no measured traffic yet, so it keeps its share',
    };
    return { share, reason, estimate: pod.estimate, bypass: pod.bypass, pool };
  });
}

interface Modelled {
  readonly pod: Observed;
  readonly model: PodModel;
}

/** Each pod's capacity, and the load that it has whatever its share: its bypass, and a backlog to work off. */
function queuesOf(pods: readonly Modelled[], answerTokens: number, routed: number, { nowMs, scheduleMs }: Instant) {
  const works = pods.map(({ pod, model }) => ({
    pod,
    model,
    backlogSeconds: backlogOf(pod, routed, nowMs) / (pod.size * model.capacity),
    // A large batch takes in an overload with no queue. Its requests are half done, on average.
    batchSeconds: pod.sample && !pod.sample.isRough ? (pod.sample.batch * answerTokens) / 2 / model.capacity : 0,
  }));
  const usualSeconds =
    TUNING.backlogMargin * lowQuartile(works.map((work) => work.backlogSeconds)) + TUNING.backlogSeconds;
  // A few requests more than usual are chance, however small the batch.
  const usualBatch = Math.max(1, median(filterMap(pods, ({ pod }) => pod.sample?.batch || undefined)));
  const swelling = Math.max(TUNING.swollenBatch, 1 + TUNING.tellingMisses / usualBatch);
  const swollenSeconds =
    swelling * median(works.map((work) => work.batchSeconds).filter(Boolean)) + TUNING.backlogSeconds;
  const drainSeconds = Math.max(TUNING.drainSeconds, (2 * scheduleMs) / 1000);
  return works.map(({ pod, model: { speed, capacity: each, isProved }, backlogSeconds, batchSeconds }) => {
    const excessSeconds = Math.max(0, backlogSeconds - usualSeconds) + Math.max(0, batchSeconds - swollenSeconds);
    const draining = Math.min(1, excessSeconds / drainSeconds);
    const capacity = pod.size * each;
    return { pod, isProved, speed, capacity, draining, held: (pod.bypass?.load ?? 0) + draining * capacity };
  });
}

function owedTo(
  measured: readonly Modelled[],
  { answerTokens = 1, load, pods }: { answerTokens: number | undefined; load: number; pods: number },
  moment: Instant,
) {
  const part = sum(measured.map(({ pod }) => pod.state.share));
  const routed = Math.max(TUNING.floor * load, load - sum(measured.map(({ pod }) => pod.bypass?.load ?? 0)));
  const queues = queuesOf(measured, answerTokens, routed, moment);
  const shares = split(queues, routed * part);
  const poolCapacity = sum(queues.map(({ capacity }) => capacity));
  const inRequests = (tokensPerSecond: number) =>
    `${Number((tokensPerSecond / answerTokens).toPrecision(2))} requests a second`;

  return new Map(
    queues.map(({ pod, isProved, capacity, draining }, place) => {
      const { state, bypass } = pod;
      const { isRough, evidence } = pod.estimate.sample as Sample;
      const most = isRough ? TUNING.blindGrowth * Math.max(state.share, 1 / pods) : 1;
      const least = (TUNING.leastShare * part * capacity) / poolCapacity;
      const share = Math.max(least, Math.min(most, part * (shares[place] as number)));
      const facts = [
        `has an estimated capacity of ${((capacity * queues.length) / poolCapacity).toFixed(2)}× the pool's mean`,
        isProved ? `, or ${inRequests(capacity)}` : '',
        ` (${evidence})`,
        bypass?.load ? `, and gets ${inRequests(bypass.load)} from elsewhere` : '',
        draining > 0 ? ', and has a backlog to work off' : '',
      ];
      return [pod, { share, reason: `${facts.join('')}, so it ${verdictOn(share / state.share)}` }];
    }),
  );
}
