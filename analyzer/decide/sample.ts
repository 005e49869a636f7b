import { filterMap } from '../../platform/grouping.ts';
import { mean, round, sum } from '../../platform/numbers.ts';
import type { Activity } from './activity.ts';
import { clockRatio, DCGM_COLLECTION_MS, errorsOf, type Track } from './track.ts';
import { TUNING } from './tuning.ts';

/** What one scrape says of a pod. Loads are in tokens a second, or where no metric counts those, in shares. */
export interface Sample {
  readonly atMs: number;
  readonly seconds: number;
  /** How many requests it rests on. */
  readonly requests: number;
  /** Steps a second: 1 / ITL. Undefined while it runs nothing. */
  readonly pace: number | undefined;
  /** What it ran at that pace. For a Dynamo frontend, this and `batch` are for each of its workers. */
  readonly load: number;
  readonly batch: number;
  /** What it was sent. Undefined where no metric tells. */
  readonly offered?: number | undefined;
  /** The tokens to come of more waiting requests than chance explains, and how many more each second. */
  readonly queue?: { readonly tokens: number; readonly growth: number } | undefined;
  /** It counts no tokens, and so shows no queue, nor how the pace falls with the load. */
  readonly isRough?: boolean;
  /** Its ITL comes from a gauge, and so rests only on the requests of that moment. */
  readonly isGauged?: boolean;
  readonly evidence: string;
}

interface Pod {
  readonly track: Track;
  /** Of the pool's traffic, over the time of its sample. */
  readonly share: number;
}

/** The length of the pool's mean answer. Undefined while it serves none. */
export function answerTokensOf(pods: readonly Pod[]): number | undefined {
  const busy = filterMap(pods, ({ track: { activity } }) => (activity?.tokensPerSecond ? activity : undefined));
  const tokens =
    sum(busy.map((each) => each.tokensPerSecond ?? 0)) / sum(busy.map((each) => each.answers / each.seconds));
  return tokens > 0 && tokens < Infinity ? tokens : undefined;
}

/** From the best source that the pool has. Undefined for each pod that it cannot measure. */
export function samplesOf(
  pods: readonly Pod[],
  answerTokens: number | undefined,
  saturatedQueue: number,
): (Sample | undefined)[] {
  if (pods.some(({ track }) => track.activity?.tokensPerSecond !== undefined))
    return pods.map(({ track }) => (answerTokens ? fromCounters(track, answerTokens, saturatedQueue) : undefined));
  return pods.some(({ track }) => track.server) ? fromGauges(pods) : fromGpus(pods);
}

const heldIn = ({ running, waiting }: Activity) => `${Math.round(running)} running, ${Math.round(waiting)} waiting`;

function fromCounters(track: Track, answerTokens: number, saturatedQueue: number): Sample | undefined {
  const { activity, server, graph } = track;
  if (activity?.tokensPerSecond === undefined || !server) return undefined;
  const { tokensPerSecond, seconds, started, queued, failures, decoding, running, waiting, gapSeconds } = activity;
  const size = graph?.size ?? 1;
  const loadOf = (requests: number) => (answerTokens * requests) / seconds;
  // What a full pod turns away is the queue that it would have had.
  const refused = errorsOf(track) === 'backpressure' ? failures : 0;
  const isQueueing = refused > 0 || waiting >= Math.min(size * saturatedQueue, Math.max(2, running / 4));
  const isGauged = server.gapSeconds === undefined && !graph;
  const requests = isGauged ? Math.min(started, decoding) : started;
  // A server that is still filling looks faster than it is, however many requests it has had.
  const isFirst = !graph && !track.scrapeIntervalMs;
  // A first token alone is timed by its TTFT, which stands for the pace only where no answer is longer.
  const isTimed = tokensPerSecond > 0 && (decoding > 0 || answerTokens < 2);
  // A server that puts prompts first can leave its whole batch without a step, and so with no ITL to record.
  const starved = tokensPerSecond > 0 && running > started ? tokensPerSecond / running : undefined;
  const pace = isTimed && gapSeconds ? 1 / gapSeconds : starved;
  return {
    atMs: server.atMs,
    seconds,
    requests: isFirst ? Math.min(requests, TUNING.firstRequests) : requests,
    pace,
    isGauged,
    load: ((1 - TUNING.arrivalsPart) * tokensPerSecond + TUNING.arrivalsPart * loadOf(started)) / size,
    batch: Math.max(decoding, running) / size,
    offered: graph || isFirst ? undefined : loadOf(Math.max(0, started + queued + refused)),
    queue: isQueueing
      ? { tokens: answerTokens * Math.max(0, waiting - Math.sqrt(running + waiting)), growth: loadOf(queued) }
      : undefined,
    evidence: `${heldIn(activity)}${pace ? `, ${(1000 / pace).toFixed(1)}ms a token` : ''}${graph ? `, for ${round(size, 1)} workers` : ''}`,
  };
}

/** A pod that idles on a full share while the others work may be failing its requests, and must not attract more. */
const isIdling = (own: number, usual: number, neutralShares: number) =>
  own < TUNING.idling * usual && neutralShares > TUNING.fullShare;

/** By Little's law, with a pod's share standing for its traffic. */
function fromGauges(pods: readonly Pod[]): (Sample | undefined)[] {
  const heldBy = ({ track: { activity } }: Pod) => (activity ? activity.decoding + activity.waiting : 0);
  const requests = mean(pods.map(heldBy));
  return pods.map((pod) => {
    const [load, { activity, server }] = [pod.share, pod.track];
    if (!activity || !server || requests === 0 || isIdling(heldBy(pod), requests, load * pods.length)) return undefined;
    const batch = heldBy(pod) + load * pods.length;
    const { seconds } = activity;
    return {
      atMs: server.atMs,
      seconds,
      requests,
      pace: load / batch,
      load,
      batch,
      isRough: true,
      evidence: heldIn(activity),
    };
  });
}

/** Each step reads the weights, so this follows how quickly a GPU steps while it works. */
const steppingOf = ({ gpu }: Track) => (gpu?.busy && gpu.memory ? gpu.memory / gpu.busy : undefined);

/** Tensor activity × clock follows the load, and so over memory activity it follows the batch. */
function fromGpus(pods: readonly Pod[]): (Sample | undefined)[] {
  const usual = mean(filterMap(pods, ({ track }) => track.gpu?.busy));
  const usualStepping = mean(filterMap(pods, ({ track }) => steppingOf(track)));
  // DCGM counts no requests, so a reading is trusted as if one came each second.
  const seconds = DCGM_COLLECTION_MS / 1000;
  return pods.map(({ share: load, track }) => {
    const { busy, tensor, memory, clockMhz, atMs = 0, podsOnGpu = 1 } = track.gpu ?? {};
    if (!busy || isIdling(busy, usual, load * pods.length)) return undefined;
    const arithmetic = (tensor ?? 0) * (clockMhz ? clockMhz / track.bestClockMhz : 1);
    const held = busy * podsOnGpu * (arithmetic && memory ? arithmetic / memory : 1);
    // A batch stops growing at its limit, however slow the GPU is, so steps far slower than the others' count too.
    const stepping = (steppingOf(track) ?? Number.NaN) / usualStepping;
    const slowed = stepping < TUNING.throttled ? stepping : 1;
    // Heat slows the steps, and hides that twice: in the clock above, and in activities that are counted in cycles.
    const pace = ((load * slowed * clockRatio(track) ** 3) / held) ** TUNING.lean;
    const evidence = `GPU ${Math.round(busy * 100)}% busy, tensor cores ${tensor === undefined ? 'unknown' : `${Math.round(tensor * 100)}%`}`;
    return { atMs, seconds, requests: seconds, pace, load, batch: load / pace, isRough: true, evidence };
  });
}
