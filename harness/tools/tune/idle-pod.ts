import { ModelServer } from '../../../mocks/server/model-server.ts';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { median } from '../../../platform/numbers.ts';
import { startArrivals } from '../../behaviour/load/arrivals.ts';
import type { LoadPlan, Scenario } from '../../model/scenario.ts';
import type { LatencyLimits } from '../../model/tally.ts';

const SAMPLED_REQUESTS = 100;

/** How one load's requests fare when each has a pod to itself, which no number of pods can better. */
export interface IdleService {
  readonly goodPercent: number;
  /** Medians. Null where no request gave one. */
  readonly ttftMs: number | null;
  readonly itlMs: number | null;
}

type Size = readonly [promptTokens: number, outputTokens: number];

/** For each load that sends anything, on the backend that serves its first requests best. */
export function idleServiceOf({ load, backends, seed }: Scenario, limits: LatencyLimits): IdleService[] {
  return load.flatMap((own, index) => {
    const sizes = firstSizesOf(own, seed, index);
    if (sizes.length === 0) return [];
    return backends
      .map(({ profile }) => serveAlone(profile, sizes, limits))
      .sort((a, b) => b.goodPercent - a.goodPercent || (a.ttftMs ?? Infinity) - (b.ttftMs ?? Infinity))
      .slice(0, 1);
  });
}

function firstSizesOf(load: LoadPlan, seed: number, loadIndex: number): Size[] {
  const arrivals = startArrivals(load, seed, loadIndex);
  const sizes: Size[] = [];
  while (arrivals.atMs < Infinity && sizes.length < SAMPLED_REQUESTS) {
    sizes.push([arrivals.promptTokens, arrivals.outputTokens]);
    arrivals.advance();
    arrivals.release?.(load.fromMs);
  }
  arrivals.close?.();
  return sizes;
}

function serveAlone(profile: ServerProfile, sizes: readonly Size[], limits: LatencyLimits): IdleService {
  const served: { ttftMs: number; itlMs: number | null }[] = [];
  let nowMs = 0;
  const server = new ModelServer<{ sentMs: number; gaps: number }>(
    profile,
    {
      completed({ owner: { sentMs, gaps }, firstTokenMs }, endMs) {
        served.push({ ttftMs: firstTokenMs - sentMs, itlMs: gaps > 0 ? (endMs - firstTokenMs) / gaps : null });
      },
      dropped() {},
    },
    nowMs,
  );
  for (const [promptTokens, outputTokens] of sizes) {
    server.submit({ sentMs: nowMs, gaps: outputTokens - 1 }, { promptTokens, outputTokens }, nowMs);
    while (server.nextEventMs() < Infinity) {
      nowMs = server.nextEventMs();
      server.advanceTo(nowMs);
    }
  }
  const gapsMs = served.flatMap(({ itlMs }) => itlMs ?? []);
  const isAlwaysSlow = gapsMs.length > 0 && Math.min(...gapsMs) > limits.itlMs;
  const good = served.filter(({ ttftMs, itlMs }) => ttftMs <= limits.ttftMs && (itlMs ?? 0) <= limits.itlMs);
  const ttftsMs = served.map(({ ttftMs }) => ttftMs);
  return {
    goodPercent: isAlwaysSlow ? 0 : (100 * good.length) / sizes.length,
    ttftMs: median(ttftsMs, 'upper') || null,
    itlMs: median(gapsMs, 'upper') || null,
  };
}
