import type { Pressure } from './pressure.ts';

/** A pod's pressure at its last scrape, and how fast it had changed since the one before. */
export interface Trend {
  readonly level: number;
  readonly atMs: number;
  readonly perMs: number | undefined;
  /** The time between those scrapes. No drift is assumed for longer. */
  readonly spanMs: number;
}

export function courseOf(before: Trend | undefined, pressure: Pressure | undefined): Trend | undefined {
  if (pressure?.scrapedAtMs === undefined) return undefined;
  const { level, scrapedAtMs: atMs } = pressure;
  if (atMs === before?.atMs) return before;
  return {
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
