import { formatDuration } from '../../platform/duration.ts';
import type { Member } from '../../platform/members.ts';
import { BUSY, type GpuReading } from '../metrics/gpu-metrics.ts';
import type { ServerReading } from '../metrics/server-metrics.ts';
import type { Assumptions } from '../settings.ts';
import { type Activity, activityBetween } from './activity.ts';
import { TUNING } from './tuning.ts';

/** What each configured source says of a pod: a reading, or in words why there is none. */
export interface Observation {
  readonly server?: ServerReading | string;
  readonly gpu?: GpuReading | string;
  /** Behind a Dynamo frontend: its ready workers, and how many frontends share them. */
  readonly graph?: {
    readonly decode: readonly Member[];
    readonly prefill: readonly Member[];
    readonly frontends: number;
  };
}

/** What the analyzer knows of one pod. It follows the pod's identity, not its name or address. */
export interface Track {
  /** Why the pod's load is unknown, when it is. */
  readonly unknown: string | undefined;
  readonly knownAtMs: number;
  /** Whether this cycle brought a new measurement. The same one must not be acted on twice. */
  readonly isFresh: boolean;
  readonly server: ServerReading | undefined;
  /** The newest reading, even if it has gone stale. */
  readonly lastScrape: ServerReading | undefined;
  /** The time between the last two. */
  readonly scrapeIntervalMs: number | undefined;
  readonly activity: Activity | undefined;
  readonly mostDecoding: number;
  readonly gpu: GpuReading | undefined;
  readonly gpuCollectedAtMs: number;
  readonly xid: string | undefined;
  readonly xidAtMs: number;
  readonly bestClockMhz: number;
  /** For a frontend, whose `server` and `activity` are then its part of its workers'. */
  readonly graph?: {
    readonly own: Track;
    readonly pools: readonly (readonly Track[])[];
    /** How many workers' worth of traffic is its due. */
    readonly size: number;
  };
}

/** dcgm-exporter's default. */
export const DCGM_COLLECTION_MS = 30_000;
/** The longest interval that Prometheus's makers advise. It is assumed until two scrapes have been seen. */
const SLOWEST_SCRAPE_MS = 120_000;
/** Data-centre GPUs begin to slow themselves for heat at about this temperature. */
const HOT_CELSIUS = 85;
/** A hardware slowdown halves the clock or worse, whatever the temperature. */
const HALVED = 0.55;

export function track(before: Track | undefined, seen: Observation, nowMs: number, assumptions: Assumptions): Track {
  const { lastScrape } = before ?? {};
  const scrape = typeof seen.server === 'object' ? seen.server : lastScrape;
  const isNewScrape = scrape !== undefined && scrape.atMs !== lastScrape?.atMs;
  const scrapeIntervalMs = isNewScrape && lastScrape ? scrape.atMs - lastScrape.atMs : before?.scrapeIntervalMs;
  const overdueMs = Math.min(scrapeIntervalMs ?? Infinity, SLOWEST_SCRAPE_MS) + assumptions.staleAfter;
  const serverOrWhy = usable(seen.server, nowMs, overdueMs);
  const gpuOrWhy = usable(seen.gpu, nowMs, DCGM_COLLECTION_MS + assumptions.staleAfter);
  const server = typeof serverOrWhy === 'object' ? serverOrWhy : undefined;
  const gpu = typeof gpuOrWhy === 'object' ? gpuOrWhy : undefined;

  const primary = serverOrWhy ?? (gpu && gpu.busy === undefined ? 'no GPU activity metric' : gpuOrWhy);
  const unknown = typeof primary === 'string' ? primary : undefined;
  const activity =
    server &&
    (isNewScrape
      ? before?.server && activityBetween(before.server, server, before.activity?.gapSeconds)
      : before?.activity);
  const isNewCollection = gpu !== undefined && isCollectedAnew(before, gpu);
  // The code of an XID stays for good, so only one that appears while we watch says anything about now.
  const isNewXid = gpu !== undefined && gpu.xid !== '' && before?.xid !== undefined && gpu.xid !== before.xid;

  return {
    unknown,
    knownAtMs: unknown === undefined ? nowMs : (before?.knownAtMs ?? nowMs),
    isFresh: seen.server === undefined ? isNewCollection : isNewScrape && server !== undefined,
    server,
    lastScrape: scrape,
    scrapeIntervalMs,
    activity,
    mostDecoding: Math.max(before?.mostDecoding ?? 0, activity?.decoding ?? 0),
    gpu,
    gpuCollectedAtMs: isNewCollection ? gpu.atMs : (before?.gpuCollectedAtMs ?? -Infinity),
    xid: gpu?.xid ?? before?.xid,
    xidAtMs: isNewXid ? nowMs : (before?.xidAtMs ?? -Infinity),
    bestClockMhz: Math.max(before?.bestClockMhz ?? 0, gpu?.clockMhz ?? 0, gpu?.peerClockMhz ?? 0),
  };
}

function usable<Reading extends { atMs: number }>(
  reading: Reading | string | undefined,
  nowMs: number,
  maxAgeMs: number,
) {
  return typeof reading === 'object' && nowMs - reading.atMs > maxAgeMs
    ? `only metrics that are ${formatDuration(Math.round((nowMs - reading.atMs) / 1000) * 1000)} old`
    : reading;
}

/** DCGM collects less often than it is scraped, so a value that repeats is old, unless the GPU is simply steady. */
function isCollectedAnew(before: Track | undefined, now: GpuReading): boolean {
  const then = before?.gpu;
  if (!then || now.tensor !== then.tensor || now.busy !== then.busy || now.clockMhz !== then.clockMhz) return true;
  return now.atMs - before.gpuCollectedAtMs > DCGM_COLLECTION_MS;
}

/**
 * The part of its best clock that a throttled GPU is left with, and 1 for any other. A low clock alone is no fault:
 * at its power cap, a busy H100 gives single readings down to 61% of its best.
 */
export function clockRatio({ gpu, bestClockMhz }: Pick<Track, 'gpu' | 'bestClockMhz'>): number {
  if (!gpu?.clockMhz || (gpu.busy ?? 0) < BUSY) return 1;
  const ratio = gpu.clockMhz / bestClockMhz;
  const isThrottled = gpu.isSlowed ?? ((gpu.celsius ?? 0) >= HOT_CELSIUS || ratio <= HALVED);
  return isThrottled ? ratio : 1;
}

export function hasRecentXid({ xidAtMs }: Track, nowMs: number, assumptions: Assumptions): boolean {
  return nowMs - xidAtMs < assumptions.xidPenalty;
}

/** Whether it answers with errors, and why: backpressure from a full pod is load, not a fault. */
export function errorsOf({ activity, mostDecoding }: Track): 'backpressure' | 'fault' | undefined {
  if (!activity || activity.failures <= TUNING.fewFailures * activity.started) return undefined;
  const isFull = activity.waiting >= 1 || activity.decoding >= Math.max(1 / 2, TUNING.fullBatch * mostDecoding);
  return isFull && activity.started > 0 ? 'backpressure' : 'fault';
}
