import { clamp, lowMedian } from '../../platform/numbers.ts';
import type { Pressure } from './pressure.ts';

/** A pod's pressure at its last scrape, and how fast it had changed since the one before. */
export interface Trend {
  readonly level: number;
  readonly atMs: number;
  readonly perMs: number | undefined;
  /** The time between those scrapes. No drift is assumed for longer. */
  readonly spanMs: number;
  readonly batch: Pressure['batch'];
  /** Fading sums for the slope of its ITL against its batch, on log scales. */
  readonly squares: number;
  readonly products: number;
}

const FADING = 0.95;
const SMALL_RISE = 0.1;
const MIN_SQUARES = 0.3;
const MAX_CROWDING = 0.88;

export function courseOf(before: Trend | undefined, pressure: Pressure | undefined): Trend | undefined {
  if (pressure?.scrapedAtMs === undefined) return undefined;
  const { level, batch, scrapedAtMs: atMs } = pressure;
  if (atMs === before?.atMs) return before;
  const riseOf = (key: 'size' | 'gapSeconds') =>
    batch && before?.batch ? Math.log(batch[key] / before.batch[key]) : 0;
  // Each sample counts alike, or one slow-down would set the slope.
  const weight = 1 / (SMALL_RISE ** 2 + riseOf('size') ** 2);
  return {
    batch,
    squares: FADING * (before?.squares ?? 0) + weight * riseOf('size') ** 2,
    products: FADING * (before?.products ?? 0) + weight * riseOf('size') * riseOf('gapSeconds'),
    level,
    atMs,
    perMs: before && (level - before.level) / (atMs - before.atMs),
    spanMs: pressure.windowSeconds * 1000,
  };
}

/**
 * Pods are scraped at different moments, so while the whole pool's load rises or falls they differ for no fault of
 * their own. Gives what to add to each pod's pressure to bring it up to the newest scrape. The pool's drift is the
 * median, so that one pod's own trouble is not explained away.
 */
export function driftSinceScrape(courses: readonly (Trend | undefined)[]): number[] {
  const rates = courses.flatMap((course) => course?.perMs ?? []).sort((a, b) => a - b);
  const perMs = ((rates[(rates.length - 1) >> 1] ?? 0) + (rates[rates.length >> 1] ?? 0)) / 2;
  const newestMs = Math.max(...courses.map((course) => course?.atMs ?? -Infinity));
  return courses.map((course) => (course ? perMs * Math.min(course.spanMs, newestMs - course.atMs) : 0));
}

/**
 * The part of the ITL that the batch causes, from 0 when idle towards 1 at capacity. More traffic lengthens the ITL,
 * which grows the batch again, so the pool answers a change of weight 1 / (1 − this) times as strongly, and as slowly.
 */
export function crowdingOf(courses: readonly (Trend | undefined)[]): number {
  const slopes = courses.flatMap((course) => (course?.squares ? course.products / course.squares : []));
  return clamp(lowMedian(slopes), 0, MAX_CROWDING);
}

/** Whether its batch has varied enough for `crowdingOf` to mean something. */
export const hasSlope = (course: Trend | undefined) => (course?.squares ?? 0) > MIN_SQUARES;

/** How far the usual pod's pressure moved at its last scrape. Before it has two, how far it is from the others. */
export function unrestOf(courses: readonly (Trend | undefined)[]): number {
  const known = courses.flatMap((course) => course ?? []);
  const usual = lowMedian(known.map(({ level }) => level));
  return lowMedian(
    known.map(({ level, perMs, spanMs }) => Math.abs(perMs === undefined ? level - usual : perMs * spanMs)),
  );
}
