import { mean, round, sum } from '../../platform/numbers.ts';
import type { Assumptions } from '../settings.ts';
import { clockRatio, errorsOf, type Track } from './track.ts';

/** How loaded a pod is, on a log scale: only differences between the pods of one pool mean anything. */
export interface Pressure {
  readonly level: number;
  /** The time that the measurement covers. */
  readonly windowSeconds: number;
  /** How long a request stays, which is how long a change of weight takes to show. */
  readonly lagSeconds: number;
  /** The requests that the measurement rests on, for the pool's average pod. */
  readonly requests: number;
  // These are known only from a server's own metrics.
  readonly batch?: { readonly size: number; readonly gapSeconds: number } | undefined;
  readonly scrapedAtMs?: number | undefined;
  readonly backlog?: Backlog;
  readonly evidence: string;
}

export interface Backlog {
  /** The part of the pool's traffic that the pod gets through. With a queue, that is all that it can. */
  readonly servedShare: number;
  readonly hasQueue: boolean;
  readonly isDraining: boolean;
}

interface Pod {
  readonly share: number;
  readonly track: Track;
  /** It has just joined, or is in doubt, so its activity says nothing of its load. */
  readonly isEmpty: boolean;
}

/** Of the requests that it starts. */
const DRAINING = 0.2;
const REFUSAL_WEIGHT = 2;
const MAX_LAG_SECONDS = 300;
const DCGM_COLLECTION_SECONDS = 30;
/** DCGM counts no requests, so its readings start with the trust that this many would earn. */
const DCGM_REQUESTS = 30;
/** Of the pool's mean utilisation. */
const IDLING = 0.2;
/** Of a neutral share. */
const FULL_SHARE = 0.8;

/** Undefined for each pod that cannot be measured, and for all when the pool is idle. */
export function pressuresOf(pods: readonly Pod[], assumptions: Assumptions): (Pressure | undefined)[] {
  if (pods.some(({ track }) => track.activity?.tokensPerSecond !== undefined)) return fromCounters(pods, assumptions);
  return pods.some(({ track }) => track.server) ? fromGauges(pods, assumptions) : fromGpus(pods);
}

/** Traffic × delay is the number of requests in flight, which is what a per-request balancer levels. */
function fromCounters(pods: readonly Pod[], assumptions: Assumptions): (Pressure | undefined)[] {
  const measured = pods.flatMap(({ share, isEmpty, track: { activity } }) =>
    activity?.tokensPerSecond === undefined || isEmpty
      ? []
      : { share, ...activity, tokensPerSecond: activity.tokensPerSecond },
  );
  const poolTokensPerSecond = sum(measured.map((pod) => pod.tokensPerSecond));
  if (poolTokensPerSecond === 0) return pods.map(() => undefined);
  const poolShare = sum(measured.map((pod) => pod.share));
  const poolDecoding = sum(measured.map((pod) => pod.decoding));
  const poolStarted = sum(measured.map((pod) => pod.started));
  const gaps = measured.flatMap((pod) => pod.gapSeconds ?? []);
  const meanGapSeconds = mean(gaps);
  const tokensPerRequest = poolTokensPerSecond / sum(measured.map((pod) => pod.started / pod.seconds));

  // A few requests say little about a pod's part of the traffic. Its weight then says more.
  const requestsPerPod = (poolDecoding + poolStarted) / measured.length;
  const trust = requestsPerPod / (requestsPerPod + assumptions.evidenceRequests);

  return pods.map(({ share, isEmpty, track }) => {
    const { activity, server } = track;
    // Silence on a full share is no sign of room.
    if (
      activity?.tokensPerSecond === undefined ||
      isEmpty ||
      (activity.tokensPerSecond === 0 && share * pods.length > FULL_SHARE)
    )
      return undefined;
    const { tokensPerSecond, decoding, running, waiting, seconds, gapSeconds = meanGapSeconds } = activity;
    const traffic = trust * (tokensPerSecond / poolTokensPerSecond) + (1 - trust) * (share / poolShare);
    const delay = gapSeconds * (1 + waiting / Math.max(decoding, assumptions.saturatedQueue));
    // What a full pod turns away is the queue that it would have had.
    const refused = errorsOf(track) === 'backpressure' ? Math.log1p(activity.failures / activity.started) : 0;
    const size = track.graph?.size ?? 1;
    const level =
      Math.log((traffic * poolShare) / size) +
      (1 + assumptions.latencyBias) * Math.log(delay) +
      REFUSAL_WEIGHT * refused;
    if (!Number.isFinite(level)) return undefined;
    return {
      level,
      windowSeconds: seconds,
      lagSeconds: Math.min(delay * tokensPerRequest, MAX_LAG_SECONDS),
      requests: requestsPerPod,
      scrapedAtMs: server?.atMs,
      batch: decoding > 0 ? { size: decoding, gapSeconds } : undefined,
      backlog: {
        servedShare: traffic * poolShare,
        hasQueue: waiting >= size * assumptions.saturatedQueue,
        isDraining: -activity.growth > DRAINING * activity.started,
      },
      evidence: `${Math.round(running)} running, ${Math.round(waiting)} waiting, ${(gapSeconds * 1000).toFixed(1)}ms a token${track.graph ? `, for ${round(size, 1)} workers` : ''}`,
    };
  });
}

/** The same pressure from the requests in flight alone, with a pod's share standing for its traffic. */
function fromGauges(pods: readonly Pod[], { latencyBias }: Assumptions): (Pressure | undefined)[] {
  const heldBy = ({ track: { activity } }: Pod) => (activity ? activity.decoding + activity.waiting : 0);
  const requests = mean(pods.map(heldBy));
  return pods.map((pod) => {
    const { share, isEmpty, track } = pod;
    const isIdling = heldBy(pod) < IDLING * requests && share * pods.length > FULL_SHARE;
    if (!track.activity || requests === 0 || isEmpty || isIdling) return undefined;
    const { seconds, running, waiting } = track.activity;
    return {
      level: (1 + latencyBias) * Math.log(heldBy(pod) + share * pods.length) - latencyBias * Math.log(share),
      windowSeconds: seconds,
      lagSeconds: seconds,
      requests,
      scrapedAtMs: track.server?.atMs,
      evidence: `${Math.round(running)} running, ${Math.round(waiting)} waiting`,
    };
  });
}

/** Arithmetic per byte read rises with the batch, so it shows load long after utilisation has reached 100%. */
const batchOf = ({ gpu }: Track) => (gpu?.tensor && gpu.memory ? gpu.tensor / gpu.memory : undefined);

function fromGpus(pods: readonly Pod[]): (Pressure | undefined)[] {
  const busyness = pods.flatMap(({ track }) => track.gpu?.busy ?? []);
  const idling = (IDLING * sum(busyness)) / busyness.length;
  const batches = pods.flatMap(({ track }) => batchOf(track) ?? []);
  // An idle GPU shows no batch. Any figure off the pool's scale would make it look loaded.
  const usualBatch = batches.length > 0 ? mean(batches) : 1;

  return pods.map(({ share, track }) => {
    const { busy, tensor, podsOnGpu = 1 } = track.gpu ?? {};
    // A GPU that idles on a full share while the others work may be failing its requests, and must not attract more.
    if (busy === undefined || (busy < idling && share * pods.length > FULL_SHARE)) return undefined;
    const load = Math.max(busy, idling, 0.01) * (batchOf(track) ?? usualBatch);
    return {
      level: Math.log(load * share * podsOnGpu) - 2 * Math.log(clockRatio(track)),
      windowSeconds: DCGM_COLLECTION_SECONDS,
      lagSeconds: DCGM_COLLECTION_SECONDS,
      requests: DCGM_REQUESTS,
      evidence: `GPU ${Math.round(busy * 100)}% busy, tensor cores ${tensor === undefined ? 'unknown' : `${Math.round(tensor * 100)}%`}`,
    };
  });
}
