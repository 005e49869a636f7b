import { levenbergMarquardt } from 'ml-levenberg-marquardt';
import type { ServerProfile } from '../../../mocks/server/profile.ts';
import { type StepWork, stepMsOf } from '../../../mocks/server/step-cost.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import type { PodTimes } from '../../input/scenario/models/calibrated-pod.ts';
import { timesOf } from '../../input/scenario/models/calibrated-pod.ts';

export type Values<Name extends string> = Readonly<Record<Name, number>>;

export interface FitOptions<Name extends string> {
  /** The residual that a parameter adds for each factor of e from its starting value. Default 0.01. */
  readonly pull?: number;
  /** Where the search begins. Default: at the start. */
  readonly from?: Values<Name>;
  readonly max?: Partial<Values<Name>>;
  /** Default 30. */
  readonly maxIterations?: number;
}

/** Wide enough to step over the small jumps of a simulation. */
const LOG_STEP = 0.01;
/** No parameter ends further than a factor of about 3,000 from its start. */
const MAX_LOG_SHIFT = 8;
const FIRST_DAMPING = 0.01;
const MAX_DAMPING = 1000;
const SETTLED_GAIN = 1e-4;

export const sumOfSquares = (values: readonly number[]) => values.reduce((sum, value) => sum + value * value, 0);

/** A residual whose square grows only linearly beyond `scale`, so that one wild row cannot steer a fit. */
export function softened(residual: number, scale: number): number {
  return Math.sign(residual) * scale * Math.sqrt(2 * (Math.hypot(1, residual / scale) - 1));
}

/** The positive parameters, near `start`, with the least sum of squared residuals. */
export function fitParameters<Name extends string>(
  start: Values<Name>,
  residualsOf: (values: Values<Name>) => readonly number[],
  { pull = 0.01, from = start, max, maxIterations = 30 }: FitOptions<Name> = {},
): Values<Name> {
  const names = Object.keys(start) as Name[];
  const valuesAt = (shifts: readonly number[]) =>
    Object.fromEntries(names.map((name, at) => [name, start[name] * Math.exp(shifts[at] ?? 0)])) as Values<Name>;
  const known = new Map<string, number[]>();
  const residualsAt = (shifts: readonly number[]) => {
    const key = shifts.join();
    return getOrAdd(known, key, () => [...residualsOf(valuesAt(shifts)), ...shifts.map((shift) => pull * shift)]);
  };
  const model = (shifts: number[]) => {
    const residuals = residualsAt(shifts);
    return (index: number) => residuals[index] as number;
  };
  const minValues = names.map(() => -MAX_LOG_SHIFT);
  const maxValues = names.map((name) =>
    Math.min(MAX_LOG_SHIFT, Math.log((max?.[name] ?? Infinity) / start[name]) || 0),
  );
  let shifts = names.map((name, at) => Math.min(Math.log(from[name] / start[name]) || 0, maxValues[at] as number));
  const first = residualsAt(shifts);
  if (!first.every(Number.isFinite)) throw new RangeError('the residuals at the start of a fit must be finite');
  const data = { x: first.map((_, index) => index), y: first.map(() => 0) };

  /** A parameter that presses on its bound sits the step out, or the others would count on its moving. */
  const slopesAt = (at: number[]) => {
    const here = residualsAt(at);
    const columns = at.map((shift, index) => {
      const moved = residualsAt(at.with(index, shift + LOG_STEP));
      const slopes = here.map((residual, row) => ((moved[row] as number) - residual) / LOG_STEP);
      const gradient = slopes.reduce((sum, slope, row) => sum + slope * (here[row] as number), 0);
      return shift >= (maxValues[index] as number) && gradient < 0 ? slopes.fill(0) : slopes;
    });
    return (row: number) => columns.map((slopes) => slopes[row] as number);
  };

  // The library goes on from a step that made things worse, so it is given one step at a time.
  let damping = FIRST_DAMPING;
  for (let steps = 0; steps < maxIterations && damping <= MAX_DAMPING; ) {
    const before = sumOfSquares(residualsAt(shifts));
    const limits = { minValues, maxValues, damping, maxIterations: 1, errorTolerance: 0 };
    const step = levenbergMarquardt(data, model, { ...limits, initialValues: shifts, jacobianFunction: slopesAt });
    if (step.parameterError < before) {
      shifts = step.parameterValues;
      if (step.parameterError > before * (1 - SETTLED_GAIN)) break;
      damping /= 4;
      steps++;
    } else {
      damping *= 8;
    }
  }
  return valuesAt(shifts);
}

/** A mean latency, as the time of the steps that it is made of. No simulation is needed to price it again. */
export interface Latency {
  /** `count` is how many steps like this one the mean holds, and may be a fraction. */
  readonly steps: readonly { readonly work: StepWork; readonly hasPrompt: boolean; readonly count: number }[];
  /** Of a latency that begins with a request's intake. */
  readonly promptTokens?: number;
}

export interface Observation extends Latency {
  readonly measuredMs: number;
  /** Of its relative error. */
  readonly weight: number;
}

const OUTLIER_SCALE = 0.03;
const ITERATIONS = 12;

export const residualOf = (ms: number, { measuredMs, weight }: Pick<Observation, 'measuredMs' | 'weight'>) =>
  softened(weight * Math.log(ms / measuredMs), OUTLIER_SCALE);

export function latencyMs(
  times: Pick<ServerProfile, 'stepCost' | 'batchCost' | 'intake'>,
  { steps, promptTokens }: Latency,
): number {
  const { intake } = times;
  let ms = intake && promptTokens ? intake.baseMs + intake.perTokenMs * promptTokens : 0;
  for (const { work, hasPrompt, count } of steps) ms += count * stepMsOf(times, work, hasPrompt);
  return ms;
}

/** The same tree with each number that can be fitted replaced. They are numbered in order. */
function mapTerms(times: PodTimes, replace: (value: number, index: number) => number): PodTimes {
  let index = 0;
  const walk = (tree: object): object => {
    const copy: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(tree)) {
      if (key === 'evenness') copy[key] = value;
      else if (typeof value === 'number') copy[key] = Math.min(replace(value, index++), key === 'usedPart' ? 1 : 1e6);
      else if (value) copy[key] = walk(value);
    }
    return copy;
  };
  return walk({ stepTimeMs: times.stepTimeMs, batchCost: times.batchCost, intake: times.intake }) as PodTimes;
}

/** As a profile has them. */
export const roundedTimes = (times: PodTimes) => mapTerms(times, (term) => Number(term.toPrecision(4)));

function termsOf(times: PodTimes): Record<number, number> {
  const terms: Record<number, number> = {};
  mapTerms(times, (value, index) => (terms[index] = value));
  return terms;
}

/**
 * The times that best explain the observations, sought from `from`. A term that they cannot settle stays near its
 * value in `usual`, which has the same terms: `pull` is the error that is worth a factor of e.
 */
export function fitTimes(observations: readonly Observation[], usual: PodTimes, pull: number, from = usual): PodTimes {
  const timesWith = (terms: Record<number, number>) => mapTerms(usual, (_, index) => terms[index] as number);
  const residualsWith = (terms: Record<number, number>) => {
    const times = timesOf(timesWith(terms));
    return observations.map((observation) => residualOf(latencyMs(times, observation), observation));
  };
  return timesWith(
    fitParameters(termsOf(usual), residualsWith, { pull, from: termsOf(from), maxIterations: ITERATIONS }),
  );
}
