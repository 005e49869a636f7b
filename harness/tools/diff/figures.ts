import { mean, round, sum } from '../../../platform/numbers.ts';
import type { FigureDiff, FigureUnit, Tolerance } from '../../../reports/diff/result.ts';
import type { ScenarioResult } from '../../../reports/run/result.ts';
import { estimate } from '../tune/statistics.ts';

export const DEFAULT_TOLERANCE: Tolerance = { percent: 10, points: 0.5 };
/** A folder has hundreds of figures, and each could raise a false alarm. */
const CONFIDENCE_PERCENT = 99.9;
/** Of the seeds on which a check fails. */
const CHECK_TOLERANCE_POINTS = 10;
const MOVEMENT_TOLERANCE_POINTS = 10;

/** One figure of one run. Of all but goodput, less is better. */
export interface Reading {
  readonly unit: FigureUnit;
  readonly value: number | null;
  readonly line?: number;
}

const [GOODPUT, MOVEMENT] = ['goodput', 'weight moved a minute'];

function pointsMovedPerMinute({ timeline, durationSeconds }: ScenarioResult): number {
  const last = new Map<string, Readonly<Record<string, number>>>();
  const moves = timeline.map(({ namespace, route, rule, weights }) => {
    const before = last.get(`${namespace}/${route}/${rule}`) ?? weights;
    last.set(`${namespace}/${route}/${rule}`, weights);
    return sum(Object.entries(weights).map(([pod, weight]) => Math.max(0, weight - (before[pod] ?? 0))));
  });
  return (60 * sum(moves)) / durationSeconds;
}

/** By the figure's name. */
export function readingsOf(result: ScenarioResult): Map<string, Reading> {
  const { ttftMs, itlMs, latencyMs, goodputPercent = null, gpuHours = null, requests, ...counts } = result.summary;
  const percent = (count: number) => (requests === 0 ? null : (100 * count) / requests);
  const readings = new Map<string, Reading>([
    ['TTFT p50', { unit: 'ms', value: ttftMs.p50 }],
    ['TTFT p99', { unit: 'ms', value: ttftMs.p99 }],
    ['ITL p99', { unit: 'ms', value: itlMs.p99 }],
    ['latency p50', { unit: 'ms', value: latencyMs.p50 }],
    ['latency p99', { unit: 'ms', value: latencyMs.p99 }],
    [GOODPUT, { unit: 'percent', value: goodputPercent }],
    ['failed or unfinished', { unit: 'percent', value: percent(counts.failed + counts.unfinished) }],
    ['rejected', { unit: 'percent', value: percent(counts.rejected) }],
    [MOVEMENT, { unit: 'points', value: pointsMovedPerMinute(result) }],
    ['GPU-hours', { unit: 'hours', value: gpuHours || null }],
  ]);
  for (const { description, passed, line } of result.expectations) {
    let name = `check: ${description}`;
    for (let copy = 2; readings.has(name); copy++) name = `check: ${description} (${copy})`;
    readings.set(name, { unit: 'check', value: passed ? 0 : 100, line });
  }
  return readings;
}

export type SeedPair = readonly [before: ReadonlyMap<string, Reading>, after: ReadonlyMap<string, Reading>];

/**
 * While more seeds can be run, a difference must be clearly beyond the tolerance or clearly within it.
 * On the last look it need only be clear and, on average, beyond it.
 */
export function compareFigures(pairs: readonly SeedPair[], tolerance: Tolerance, isLastLook: boolean): FigureDiff[] {
  const known = new Map(pairs.flat().flatMap((readings) => [...readings]));
  const figures = [...known].map(([name, { unit }]): FigureDiff => {
    const values = pairs.map((pair) => pair.map((readings) => readings.get(name)?.value ?? null));
    const [before = null, after = null] = [0, 1].map((side) => {
      const own = values.flatMap((pair) => pair[side] ?? []);
      return own.length > 0 ? round(mean(own), 4) : null;
    });
    const isRatio = unit === 'ms' || unit === 'hours';
    const differences = values.map(([from = null, to = null]) => {
      // A check that one version lacks did not fail there. Taking a check away is no improvement.
      if (unit === 'check') return after === null ? 0 : (to ?? 0) - (from ?? 0);
      return from === null || to === null ? null : isRatio ? Math.log(to / from) : to - from;
    });
    const change = estimate(differences, -Infinity, Infinity, CONFIDENCE_PERCENT);
    const margins = {
      ms: Math.log1p(tolerance.percent / 100),
      hours: Math.log1p(tolerance.percent / 100),
      percent: tolerance.points,
      check: CHECK_TOLERANCE_POINTS,
      points: Math.max(MOVEMENT_TOLERANCE_POINTS, ((before ?? 0) * tolerance.percent) / 100),
    };
    const direction = directionOf(change, margins[unit], isLastLook) * (name === GOODPUT ? -1 : 1);
    const hasVanished = unit !== 'check' && unit !== 'hours' && before !== null && after === null;
    // An analyzer that has stopped moves least of all, so less movement is no gain in itself.
    const verdict =
      hasVanished || direction > 0
        ? 'worse'
        : Number.isNaN(direction)
          ? 'unclear'
          : direction < 0 && name !== MOVEMENT
            ? 'better'
            : 'same';
    const shown = (value: number | null) => (value !== null && isRatio ? round(100 * Math.expm1(value), 2) : value);
    const line = pairs.map(([, later]) => later.get(name)?.line).find(Boolean);
    return {
      name,
      unit,
      before,
      after,
      change: { mean: shown(change.mean), low: shown(change.low), high: shown(change.high) },
      verdict,
      ...(line && { line }),
    };
  });
  // Moving weight is how an analyzer helps, so more of it counts as a loss only where it gains nothing.
  const hasGain = figures.some(({ verdict }) => verdict === 'better');
  return figures.map((figure) => (hasGain && figure.name === MOVEMENT ? { ...figure, verdict: 'same' } : figure));
}

/** 1 for up, -1 for down, 0 for no change that matters, and NaN where the seeds cannot tell. */
function directionOf({ mean: middle, low, high }: FigureDiff['change'], margin: number, isLastLook: boolean): number {
  if (middle === null) return 0;
  const [least, most] = [low ?? middle, high ?? middle];
  if (least >= -margin && most <= margin) return 0;
  if (least > margin || most < -margin) return Math.sign(middle);
  if (!isLastLook) return Number.NaN;
  if (Math.abs(middle) <= margin) return 0;
  return least > 0 || most < 0 ? Math.sign(middle) : Number.NaN;
}
