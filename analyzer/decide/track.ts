import { formatDuration } from '../../platform/duration.ts';
import { BUSY, type GpuReading } from '../metrics/gpu-metrics.ts';
import type { ServerReading } from '../metrics/server-metrics.ts';
import type { Assumptions } from '../settings.ts';

/** What each configured source says of a pod: a reading, or in words why there is none. */
export interface Observation {
  readonly server?: ServerReading | string;
  readonly gpu?: GpuReading | string;
}

/** What a server did between two scrapes. */
export interface Activity {
  readonly seconds: number;
  readonly tokensPerSecond: number;
  /** The mean number of requests in decode, by Little's law. Far steadier than the gauge. */
  readonly decoding: number;
  readonly running: number;
  readonly waiting: number;
  /** Carried over while the pod is idle, and undefined until it has served something. */
  readonly gapSeconds: number | undefined;
  readonly started: number;
  /** How many more requests it holds than at the scrape before. */
  readonly growth: number;
  readonly failures: number | undefined;
}

/** What the analyzer knows of one pod. It follows the pod's identity, not its name or address. */
export interface Track {
  /** Why the pod's load is unknown, when it is. */
  readonly unknown: string | undefined;
  readonly knownAtMs: number;
  /** Whether this cycle brought a new measurement. The same one must not be acted on twice. */
  readonly isFresh: boolean;
  readonly server: ServerReading | undefined;
  readonly activity: Activity | undefined;
  readonly gpu: GpuReading | undefined;
  readonly gpuCollectedAtMs: number;
  readonly xid: string | undefined;
  readonly xidAtMs: number;
  readonly bestClockMhz: number;
}

/** dcgm-exporter's default. */
const DCGM_COLLECTION_MS = 30_000;

export function track(before: Track | undefined, seen: Observation, nowMs: number, assumptions: Assumptions): Track {
  const usable = <Reading extends { atMs: number }>(reading: Reading | string | undefined) =>
    typeof reading === 'object' && nowMs - reading.atMs > assumptions.staleAfter
      ? `only metrics that are ${formatDuration(Math.round((nowMs - reading.atMs) / 1000) * 1000)} old`
      : reading;
  const [serverOrWhy, gpuOrWhy] = [usable(seen.server), usable(seen.gpu)];
  const server = typeof serverOrWhy === 'object' ? serverOrWhy : undefined;
  const gpu = typeof gpuOrWhy === 'object' ? gpuOrWhy : undefined;

  const primary = serverOrWhy ?? (gpu && gpu.busy === undefined ? 'no GPU activity metric' : gpuOrWhy);
  const unknown = typeof primary === 'string' ? primary : undefined;
  const isNewScrape = server !== undefined && server.atMs !== before?.server?.atMs;
  const activity = server && (isNewScrape ? activityBetween(before, server) : before?.activity);
  const isNewCollection = gpu !== undefined && isCollectedAnew(before, gpu);
  // The code of an XID stays for good, so only one that appears while we watch says anything about now.
  const isNewXid = gpu !== undefined && gpu.xid !== '' && before?.xid !== undefined && gpu.xid !== before.xid;

  return {
    unknown,
    knownAtMs: unknown === undefined ? nowMs : (before?.knownAtMs ?? nowMs),
    isFresh: seen.server === undefined ? isNewCollection : isNewScrape,
    server,
    activity,
    gpu,
    gpuCollectedAtMs: isNewCollection ? gpu.atMs : (before?.gpuCollectedAtMs ?? -Infinity),
    xid: gpu?.xid ?? before?.xid,
    xidAtMs: isNewXid ? nowMs : (before?.xidAtMs ?? -Infinity),
    bestClockMhz: Math.max(before?.bestClockMhz ?? 0, gpu?.clockMhz ?? 0, gpu?.peerClockMhz ?? 0),
  };
}

/** DCGM collects less often than it is scraped, so a value that repeats is old, unless the GPU is simply steady. */
function isCollectedAnew(before: Track | undefined, now: GpuReading): boolean {
  const then = before?.gpu;
  if (!then || now.tensor !== then.tensor || now.busy !== then.busy || now.clockMhz !== then.clockMhz) return true;
  return now.atMs - before.gpuCollectedAtMs > DCGM_COLLECTION_MS;
}

function activityBetween(before: Track | undefined, now: ServerReading): Activity | undefined {
  const then = before?.server;
  // A counter that fell means a restart, and a difference across one means nothing.
  if (!then || now.atMs <= then.atMs || now.tokens < then.tokens || now.firstTokens < then.firstTokens)
    return undefined;
  const seconds = (now.atMs - then.atMs) / 1000;
  const tokens = now.tokens - then.tokens;
  const gaps = now.gaps - then.gaps;
  const started = now.firstTokens - then.firstTokens;
  const decoding = (now.gapSeconds - then.gapSeconds) / seconds;
  const awaitingFirstToken = (now.firstTokenSeconds - then.firstTokenSeconds) / seconds;
  // Gauges can freeze. When they repeat exactly while requests flow, the counters give the same two numbers.
  const trustsCounters = now.running === then.running && now.waiting === then.waiting && started > 0;
  const running = trustsCounters ? decoding : now.running;

  let gapSeconds = before.activity?.gapSeconds;
  if (gaps > 0) gapSeconds = (decoding * seconds) / gaps;
  else if (started > 0) gapSeconds = (awaitingFirstToken * seconds) / started;
  return {
    seconds,
    tokensPerSecond: tokens / seconds,
    decoding,
    running,
    waiting: trustsCounters ? awaitingFirstToken : now.waiting,
    gapSeconds,
    started,
    growth: now.running + now.waiting - then.running - then.waiting,
    failures: now.failures === undefined ? undefined : Math.max(0, now.failures - (then.failures ?? 0)),
  };
}

/** The part of its best clock at which a busy GPU runs: 1 when nothing holds it back, or when we cannot tell. */
export function clockRatio({ gpu, bestClockMhz }: Track): number {
  return gpu?.clockMhz && (gpu.busy ?? 0) >= BUSY ? gpu.clockMhz / bestClockMhz : 1;
}

export function hasRecentXid({ xidAtMs }: Track, nowMs: number, assumptions: Assumptions): boolean {
  return nowMs - xidAtMs < assumptions.xidPenalty;
}
