import { groupBy } from '../../../platform/grouping.ts';
import { round, sum } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { routeId } from '../../../platform/routes.ts';
import type { Notice } from '../../../reports/run/result.ts';
import type { Course } from '../../../reports/tune/result.ts';
import type { Overrides } from '../../input/scenario/load-scenario.ts';
import type { LatencyHistogram } from '../../model/latency-histogram.ts';
import { hasCustomScript, type Window } from '../../model/scenario.ts';
import { DEFAULT_LIMITS, type Goodput, type LatencyLimits, SLICE_MS, type Slice } from '../../model/tally.ts';
import type { TaskKind } from '../../parallel/workers.ts';
import { recordTrial, type Trial } from '../../run/trial.ts';
import { type Preset, SET_PARAMETERS } from './candidates.ts';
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
  const refused = (message: string, details?: string[]) => refusal({ file, details }, `with ${run}, ${message}`);
  if (recording.scriptFailures) {
    const [cause, ...traceback] = recording.scriptFailures.first.message.split('\n');
    throw refused(`the custom script failed: ${cause}`, traceback);
  }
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

const SLICE_SECONDS = SLICE_MS / 1000;
const MAX_POINTS = 90;
/** A slice is troubled when less than this part of its admitted requests is good. */
const HEALTHY_PART = 0.9;
/** Trouble is over once it has stayed away for this many slices. */
const CALM_SLICES = 6;
/** So that one long prompt under light load does not pass for an overload. */
const MIN_LATE = 5;

/** One route's capacity reduction, each time that the ingress saw the route change. */
export type LadderHistory = readonly { readonly atMs: number; readonly percent: number }[];

/** Judged by the admitted requests alone, since a rejection is the throttle's doing and not the pods'. */
export function isOverloaded({ requests, rejected, crowdedOut }: Slice): boolean {
  const late = crowdedOut - rejected;
  return late >= MIN_LATE && late > (requests - rejected) / 2;
}

/** The longest spell of trouble. One that is still on in the last slice counts until the run ends. */
export function recoveryOf(slices: readonly Slice[], seconds: number) {
  let recoverySeconds = 0;
  let first = 0;
  let last = -Infinity;
  for (const [index, { requests, rejected, good }] of slices.entries()) {
    if (good >= (requests - rejected) * HEALTHY_PART) continue;
    if (index - last > CALM_SLICES) first = index;
    last = index;
    recoverySeconds = Math.max(recoverySeconds, Math.min(seconds, (last + 1) * SLICE_SECONDS) - first * SLICE_SECONDS);
  }
  return { recoverySeconds, hasRecovered: last < slices.length - 1 };
}

/** How often it changed direction. One climb and one descent make one turn. */
export function turnsOf(history: LadderHistory): number {
  const moves = history
    .map(({ percent }, index) => Math.sign(percent - (history[index - 1]?.percent ?? percent)))
    .filter((move) => move !== 0);
  return moves.filter((move, index) => index > 0 && move !== moves[index - 1]).length;
}

export function throttledSecondsOf(history: LadderHistory, { untilMs }: Window): number {
  const spansMs = history.map(({ atMs, percent }, index) =>
    percent > 0 ? (history[index + 1]?.atMs ?? untilMs) - atMs : 0,
  );
  return sum(spansMs) / 1000;
}

export function courseOf(slices: readonly Slice[], ladders: readonly LadderHistory[], { fromMs }: Window): Course {
  const width = Math.ceil(slices.length / MAX_POINTS);
  const steps = Array.from({ length: Math.ceil(slices.length / width) }, (_, step) =>
    slices.slice(step * width, (step + 1) * width),
  );
  return {
    fromSeconds: fromMs / 1000,
    stepSeconds: width * SLICE_SECONDS,
    goodputPercent: steps.map((step) => {
      const requests = sum(step.map((slice) => slice.requests));
      return requests === 0 ? null : round((100 * sum(step.map(({ good }) => good))) / requests, 1);
    }),
    reductionPercent: steps.map((_, step) => {
      const endMs = fromMs + (step + 1) * width * SLICE_MS;
      return Math.max(0, ...ladders.map((history) => history.findLast(({ atMs }) => atMs < endMs)?.percent ?? 0));
    }),
  };
}
