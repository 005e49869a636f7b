import type { ServerReading } from '../metrics/server-metrics.ts';
import { TUNING } from './tuning.ts';

/** What a server did between two scrapes. */
export interface Activity {
  readonly seconds: number;
  /** Undefined for a server with gauges alone. */
  readonly tokensPerSecond: number | undefined;
  /** The mean number of requests in decode, by Little's law. Far steadier than the gauge. */
  readonly decoding: number;
  readonly running: number;
  readonly waiting: number;
  /** Carried over while the pod is idle, and undefined until it has served something. */
  readonly gapSeconds: number | undefined;
  readonly started: number;
  /** How many answers its tokens amount to. Those under way are half done, on average. */
  readonly answers: number;
  /** How many more requests wait than at the scrape before. */
  readonly queued: number;
  readonly failures: number;
}

/** Stands in for the length of an answer where no metric counts requests. */
const USUAL_TOKENS = 256;

const heldBy = ({ running = 0, waiting = 0 }: ServerReading) => running + waiting;

/** vLLM V0 has no histogram until it has served something. */
const rise = (then = 0, now?: number) => (now === undefined ? undefined : now - then);

/** Each figure has more than one source, so that no single metric is needed. */
export function activityBetween(
  then: ServerReading,
  now: ServerReading,
  earlierGapSeconds?: number,
): Activity | undefined {
  const seconds = (now.atMs - then.atMs) / 1000;
  const gaps = rise(then.gaps, now.gaps);
  const firstTokens = rise(then.firstTokens, now.firstTokens);
  const counted = rise(then.tokens, now.tokens);
  // A counter that fell means a restart, and a difference across one means nothing.
  if (seconds <= 0 || now.servers !== then.servers || Math.min(counted ?? 0, gaps ?? 0, firstTokens ?? 0) < 0)
    return undefined;

  // SGLang's count lacks the first tokens, which are all that it makes while prompts keep coming.
  const tokens = gaps === undefined ? counted : Math.max(counted ?? 0, gaps + (firstTokens ?? 0));
  const growth = heldBy(now) - heldBy(then);
  const ended = rise(then.ended, now.ended);
  const started = firstTokens ?? (ended === undefined ? (tokens ?? 0) / USUAL_TOKENS : Math.max(0, ended + growth));
  // An empty server fills within one answer, so its earlier gauge would make it seem twice as fast.
  const gauged = ((now.running ?? 0) + (then.running || (now.running ?? 0))) / 2;
  const decoding = (rise(then.gapSeconds, now.gapSeconds) ?? seconds * gauged) / seconds;
  const awaitingFirstToken = (rise(then.firstTokenSeconds, now.firstTokenSeconds) ?? Number.NaN) / seconds;
  // Gauges can freeze. When they repeat exactly while requests flow, the counters give the same two numbers.
  const areFrozen = now.running === then.running && now.waiting === then.waiting && started > 0;
  const best = (gauge: number | undefined, counted: number) =>
    gauge !== undefined && (!areFrozen || Number.isNaN(counted)) ? gauge : counted || 0;

  // With speculative decoding, one recorded gap is that of several tokens.
  const laterTokens = Math.max(gaps ?? 0, (tokens ?? 0) - started);
  let gapSeconds = earlierGapSeconds;
  if (laterTokens > 0 && decoding > 0) gapSeconds = (decoding * seconds) / laterTokens;
  else if (started > 0 && awaitingFirstToken > 0) gapSeconds = (awaitingFirstToken * seconds) / started;
  return {
    seconds,
    decoding,
    gapSeconds,
    started,
    answers: started - (areFrozen ? 0 : (now.running ?? 0) - (then.running ?? 0)) / 2,
    queued: (now.waiting ?? 0) - (then.waiting ?? 0),
    tokensPerSecond: tokens === undefined ? undefined : tokens / seconds,
    running: best(now.running, decoding),
    waiting: best(now.waiting, awaitingFirstToken),
    failures: Math.max(0, rise(then.failures, now.failures) ?? 0),
  };
}

/** A server that has only just begun to serve needs no second scrape. Little's law says how long that has been. */
export function activitySinceStart(now: ServerReading): Activity | undefined {
  const seconds = (now.gapSeconds ?? 0) / (now.running ?? 0);
  if (!(seconds > 1 && seconds < TUNING.youngSeconds)) return undefined;
  return activityBetween({ atMs: now.atMs - 1000 * seconds, servers: now.servers ?? 1 }, now);
}
