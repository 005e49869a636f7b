import { groupBy } from '../../../platform/grouping.ts';
import { round, sum } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { routeId } from '../../../platform/routes.ts';
import type { Notice } from '../../../reports/run/result.ts';
import type { Course } from '../../../reports/tune/result.ts';
import type { Overrides } from '../../input/scenario/load-scenario.ts';
import type { LatencyHistogram } from '../../model/latency-histogram.ts';
import { hasCustomScript } from '../../model/scenario.ts';
import { DEFAULT_LIMITS, type Goodput, type LatencyLimits } from '../../model/tally.ts';
import type { TaskKind } from '../../parallel/workers.ts';
import { recordTrial, type Trial } from '../../run/trial.ts';
import { type Preset, SET_PARAMETERS } from './candidates.ts';
import { courseOf, isOverloaded, recoveryOf, throttledSecondsOf, turnsOf } from './course.ts';
import { watchLadders } from './idle-ladders.ts';
import { DEFAULT_WINDOW_MS, type WorstWindows, worstWindowsOf } from './worst-window.ts';

/** One run of a sweep. It is plain JSON. */
export interface SweepPoint {
  /** An index into the plan's scenarios. */
  readonly scenario: number;
  /** As for `--set`, applied after the user's own. */
  readonly set: readonly string[];
  readonly seed: number;
  readonly limits: LatencyLimits;
}

/** What a trial gave, after the warm-up. It is plain JSON, and the same after a round trip through text. */
export interface Measurement {
  readonly seconds: number;
  readonly requests: number;
  readonly good: number;
  readonly rejected: number;
  /** Null where no request was served. */
  readonly ttftP99Ms: number | null;
  readonly itlP99Ms: number | null;
  readonly latencyP99Ms: number | null;
  readonly shortestItlMs: number | null;
  readonly recoverySeconds: number;
  readonly hasRecovered: boolean;
  readonly wasOverloaded: boolean;
  readonly ladderTurns: number;
  /** Of the route that was throttled longest. */
  readonly throttledSeconds: number;
  readonly peakReductionPercent: number;
  readonly course: Course;
  /** These six are absent from the runs that an earlier release saved. Time-outs are no errors. */
  readonly errors?: number;
  readonly tooLong?: number;
  readonly worstWindows?: WorstWindows;
  /** Of the requests that were served. */
  readonly overLimitPercent?: { readonly ttft: number; readonly itl: number };
  /** What `run` would warn of: the first of each code. */
  readonly warnings?: readonly Pick<Notice, 'code' | 'message'>[];
  /** The presets that give this very run, since none of their ladders would rise in it. */
  readonly idlePresets?: readonly Preset[];
}

export interface SweepStage {
  readonly name: string;
  /** An estimate of how many the later stages will ask for. */
  readonly laterTrials: number;
}

/** Gives the measurements in the order of the trials. */
export type RunTrials = (trials: readonly SweepPoint[], stage: SweepStage) => Promise<Measurement[]>;

export const MEASURING: TaskKind<Trial, Measurement> = { name: 'tune', perform: measure };

export function trialOf(file: string, { set = [], vars }: Overrides, { seed, limits, ...point }: SweepPoint): Trial {
  return { source: { file, set: [...set, ...point.set], vars }, settings: { seed, limits, keepsDecisions: false } };
}

export async function measure(trial: Trial): Promise<Measurement> {
  const watch = watchLadders();
  const recording = await recordTrial(trial, watch.decide);
  const { file, warmupMs, durationMs, objective } = recording.scenario;
  const window = { fromMs: warmupMs, untilMs: durationMs };

  // One value of `--parameter` may be all that a script cannot take.
  const varied = 'file' in trial.source && trial.source.set?.findLast((one) => one.startsWith(SET_PARAMETERS));
  const run = `seed ${trial.settings.seed}${varied ? ` and the parameters ${varied.slice(SET_PARAMETERS.length)}` : ''}`;
  const refused = (message: string) => refusal(file, `with ${run}, ${message}`);
  if (recording.scriptFailures) throw refused(`the custom script failed: ${recording.scriptFailures.first.message}`);
  const { requests, rejected, failed, timedOut, tooLong, ttft, itl, latency } = recording.requestsIn(window);
  if (requests === 0) throw refused('no request arrives after the warm-up, so there is nothing to compare');

  const weighed = [...new Map(recording.decisions.map(({ route }) => [routeId(route), route])).values()];
  const warnings = recording.notices
    .list()
    .filter(
      ({ level, atSeconds, source }) => level === 'warning' && (source !== 'scenario' || atSeconds !== undefined),
    );
  if (!weighed.some((route) => recording.requestsIn(window, { route }).requests > 0)) {
    const cause = warnings.find(({ source }) => source === 'analyzer')?.message;
    throw refused(
      `no load reaches a route that the analyzer manages, so no setting could make a difference${cause ? `: ${cause}` : ''}`,
    );
  }
  const { slices } = recording.goodput as Goodput;
  const ladders = [...recording.routes.values()].map(({ ref }) =>
    recording.viewsIn(ref, window).map(({ atMs, view }) => ({ atMs, percent: view.capacityReduction })),
  );
  const { limits = DEFAULT_LIMITS } = trial.settings;
  const seconds = (window.untilMs - window.fromMs) / 1000;
  return {
    seconds,
    requests,
    good: sum(slices.map(({ good }) => good)),
    rejected,
    ttftP99Ms: ttft.percentileMs(99),
    itlP99Ms: itl.percentileMs(99),
    latencyP99Ms: latency.percentileMs(99),
    shortestItlMs: itl.percentileMs(0),
    ...recoveryOf(slices, seconds),
    wasOverloaded: slices.some(isOverloaded),
    ladderTurns: sum(ladders.map(turnsOf)),
    throttledSeconds: Math.max(0, ...ladders.map((history) => throttledSecondsOf(history, window))),
    peakReductionPercent: ladders.flat().reduce((peak, { percent }) => Math.max(peak, percent), 0),
    course: courseOf(slices, ladders, window),
    errors: failed - timedOut,
    tooLong,
    worstWindows: worstWindowsOf(slices, window, objective.windowMs ?? DEFAULT_WINDOW_MS),
    overLimitPercent: { ttft: percentOver(ttft, limits.ttftMs), itl: percentOver(itl, limits.itlMs) },
    warnings: Array.from(
      groupBy(warnings, ({ code }) => code),
      ([code, [{ message }]]) => ({ code, message }),
    ),
    // A script's ladder is not watched, and makes queries that `off` does not.
    idlePresets: hasCustomScript(recording.scenario) ? [] : [...watch.idle],
  };
}

/** To a hundredth of a point, by bisection. */
function percentOver(histogram: LatencyHistogram, limitMs: number): number {
  let [low, high] = [0, 100];
  while (high - low > 0.005) {
    const middle = (low + high) / 2;
    if ((histogram.percentileMs(middle) ?? 0) > limitMs) high = middle;
    else low = middle;
  }
  return round(100 - high, 2);
}
