import jStat from 'jstat';
import { groupBy } from '../../../platform/grouping.ts';
import { mean, round, sum } from '../../../platform/numbers.ts';
import type { FigureDiff, Tolerance } from '../../../reports/diff/result.ts';
import { estimate, type SeedValues } from '../tune/statistics.ts';
import { COST, FAILED, GOODPUT, MOVEMENT, PERCENTILES, REJECTED, type Reading } from './readings.ts';
import { bothOf, type Sides } from './simulated.ts';

export const DEFAULT_TOLERANCE: Tolerance = { percent: 10, points: 0.5 };
/** To show a change. A folder has hundreds of figures, and each could raise a false alarm. */
const SHOWS_PERCENT = 99.9;
/** To rule a loss out, while more seeds can be run and once none can. Every figure must, so these errors do not add up. */
const [RULES_OUT_PERCENT, RULES_OUT_AT_LAST_PERCENT] = [98, 90];
/** Fewer seeds say little of how much a figure varies, or of a check that seldom fails. */
export const SEEDS_TO_PASS = 10;
/** By chance, none of so many seeds fails before and all do after once in a thousand times at most. */
const SEEDS_TO_BEGIN = 5;
/** Of the seeds on which a check fails. */
const CHECK_TOLERANCE_POINTS = 10;
const MOVEMENT_TOLERANCE_POINTS = 10;

export type Figure = Omit<FigureDiff, 'route' | 'rule'> & Pick<Reading, 'traffic' | 'route' | 'about'>;

export interface Judging {
  readonly tolerance: Tolerance;
  readonly isLastLook: boolean;
  /** Whether both versions simulate the same, so that they can differ only by chance, or in a blocking warning. */
  readonly isAlike?: boolean;
  /** Weight must move as pods come and go, so its movement then says nothing of the analyzer. */
  readonly hasOtherPods?: boolean;
}

/** The largest loss that does not count. For a ratio, it is a logarithm. */
function marginOf({ name, unit }: Reading, before: number, { percent, points, cost }: Tolerance): number {
  const { leastMs = 0 } = PERCENTILES.get(name) ?? {};
  return {
    ms: Math.log1p((percent / 100) * Math.max(1, leastMs / before)),
    // Estimates are rounded, and a cost that is just at its limit passes.
    hours: Math.log1p((cost ?? Infinity) / 100) + 1e-4,
    percent: points,
    check: CHECK_TOLERANCE_POINTS,
    points: Math.max(MOVEMENT_TOLERANCE_POINTS, (before * percent) / 100),
  }[unit];
}

/**
 * While more seeds can be run, a loss must be clearly beyond the margin. On the last look it need only be clear and, on
 * average, beyond it. `same` needs such a loss to be ruled out. Where the earlier version varies by more than the
 * margin from seed to seed, as a tail of few requests does, no number of seeds would, so that `spread` takes its place.
 */
function verdictOn(losses: SeedValues, margin: number, spread: number, isLastLook: boolean): Figure['verdict'] {
  const intervalAt = (percent: number) => estimate(losses, -Infinity, Infinity, percent);
  const { mean: middle, low, high } = intervalAt(SHOWS_PERCENT);
  if (middle === null || margin === Infinity) return 'same';
  if (middle > margin && (low ?? middle) > (isLastLook ? 0 : margin)) return 'worse';
  if (middle < -margin && high !== null && high < 0) return 'better';
  const most = intervalAt(isLastLook ? RULES_OUT_AT_LAST_PERCENT : RULES_OUT_PERCENT).high ?? (middle && Infinity);
  const mayUseSpread = losses.length >= SEEDS_TO_PASS && (isLastLook || middle <= margin);
  return most <= Math.max(margin, mayUseSpread ? spread : 0) ? 'same' : 'unclear';
}

/** A rollout that cuts its requests loses too few of a whole run's to pass the tolerance, but it does so on every seed. */
const beginsToFail = (from: readonly number[], to: readonly number[]) =>
  from.length >= SEEDS_TO_BEGIN && from.every((lost) => lost === 0) && to.length > 0 && to.every((lost) => lost > 0);

function compare(reading: Reading, seeds: readonly Sides<Reading | undefined>[], judging: Judging): Figure {
  const { name, unit, traffic, route, about, isBlocking } = reading;
  const values = seeds.map((pair) => bothOf(pair, (each) => each?.value ?? null));
  const [earlier, later] = bothOf([0, 1] as const, (side) => values.flatMap((pair) => pair[side] ?? []));
  const [before, after] = bothOf([earlier, later], (own) => (own.length > 0 ? round(mean(own), 4) : null));
  const isRatio = unit === 'ms' || unit === 'hours';
  const scaled = isRatio ? Math.log : Number;
  const differences = values.map(([from, to]) => {
    // A check that one version lacks did not fail there. Taking a check away is no improvement.
    if (unit === 'check') return after === null ? 0 : (to ?? 0) - (from ?? 0);
    // A new route is held to losing no request.
    const start = from ?? (name === FAILED && before === null ? 0 : null);
    return start === null || to === null ? null : scaled(to) - scaled(start);
  });
  const losses = differences.map((each) => each && (name === GOODPUT ? -each : each));
  const spread = earlier.length > 1 ? jStat.stdev(earlier.map(scaled), true) : 0;
  let verdict = verdictOn(losses, marginOf(reading, before ?? 0, judging.tolerance), spread, judging.isLastLook);
  if (name === FAILED && judging.tolerance.points <= DEFAULT_TOLERANCE.points) {
    if (beginsToFail(earlier, later)) verdict = 'worse';
    if (beginsToFail(later, earlier)) verdict = 'better';
  }
  // A gain in these says nothing: a stopped analyzer moves least, no pod costs least, and a limit may have been eased.
  const isNoGain = name === MOVEMENT || name === COST || seeds.some(([was, now]) => was?.expected !== now?.expected);
  const isExcused = name === MOVEMENT && (verdict === 'unclear' || judging.hasOtherPods);
  if (judging.isAlike || isExcused || (verdict === 'better' && isNoGain)) verdict = 'same';
  if (isBlocking && before === null) verdict = 'worse';

  const { mean: middle, low, high } = estimate(differences, -Infinity, Infinity, SHOWS_PERCENT);
  const shown = (value: number | null) => (value !== null && isRatio ? round(100 * Math.expm1(value), 2) : value);
  const change = { mean: shown(middle), low: shown(low), high: shown(high) };
  const line = seeds.map(([, now]) => now?.line).find(Boolean);
  return { name, traffic, route, about, unit, before, after, change, verdict, ...(line && { line }) };
}

/** Takes back the verdicts that only follow from another figure of the same requests. */
function inContext(figures: readonly Figure[]): Figure[] {
  const lost = figures.filter(({ name }) => name === FAILED || name === REJECTED);
  const [lostBefore, lostAfter] = bothOf(['before', 'after'] as const, (side) =>
    sum(lost.map((each) => each[side] ?? 0)),
  );
  const follows = ({ name, verdict }: Figure) => {
    const { percentile } = PERCENTILES.get(name) ?? {};
    // Moving weight is how an analyzer helps, so more of it counts as a loss only where it gains nothing.
    if (name === MOVEMENT) return figures.some((other) => other.verdict === 'better');
    if (percentile === undefined) return false;
    // Latency falls when slow requests are cut off, and rises when those that were are served.
    return verdict === 'better'
      ? lost.some((each) => each.verdict === 'worse' || each.verdict === 'unclear')
      : lostBefore >= 100 - percentile && lost.some((each) => each.verdict === 'better') && lostAfter < lostBefore;
  };
  return figures.map((figure) => (follows(figure) ? { ...figure, verdict: 'same' } : figure));
}

export function compareFigures(seeds: readonly Sides<readonly Reading[]>[], judging: Judging): Figure[] {
  const keyed = seeds.map((pair) =>
    bothOf(pair, (readings) => new Map(readings.map((each) => [`${each.traffic} ${each.name}`, each]))),
  );
  const figures = [...new Map(keyed.flat().flatMap((readings) => [...readings]))].map(([key, reading]) =>
    compare(
      reading,
      keyed.map((pair) => bothOf(pair, (readings) => readings.get(key))),
      judging,
    ),
  );
  return [...groupBy(figures, ({ traffic }) => traffic).values()].flatMap(inContext);
}
