import type { Sample } from '../../../platform/metrics-query.ts';
import { withoutName } from '../storage/label-set.ts';
import { type PromqlFunction, type RangeWindow, requireDistinct } from './evaluation.ts';
import type { ValueType } from './expression.ts';
import { type Fold, MANY_POINTS, type Points } from './points.ts';
import { greater, lesser, quantile, REDUCTIONS, sum } from './statistics.ts';

interface Context extends RangeWindow {
  readonly atMs: number;
  /** The function's scalar argument, if it has one. */
  readonly parameter: number;
}

interface Options {
  readonly fewestPoints?: number;
  readonly parameters?: readonly ValueType[];
  readonly keepsName?: boolean;
}

function overRange(
  reduce: (points: Points, context: Context) => number,
  { fewestPoints = 1, parameters = ['matrix'], keepsName = false }: Options = {},
): PromqlFunction {
  return {
    parameters,
    apply(operands: (RangeWindow | number)[], { position }, atMs) {
      const window = operands[parameters.indexOf('matrix')] as RangeWindow;
      const context = {
        ...window,
        atMs,
        parameter: operands.find((operand) => typeof operand === 'number') ?? Number.NaN,
      };
      const samples: Sample[] = [];
      for (const { labels, points } of window.series) {
        if (points.length < fewestPoints) continue;
        samples.push({ labels: keepsName ? labels : withoutName(labels), value: reduce(points, context) });
      }
      return requireDistinct(samples, position);
    },
  };
}

const valuesOf = (points: Points) => points.all().map(({ value }) => value);

const add = (left: number, right: number) => left + right;
const sumOverSteps = (score: (before: number, after: number) => number): Fold => ({
  empty: 0,
  isOfSteps: true,
  join: add,
  of: (value, before) => score(before, value),
});
const LOST_IN_RESETS = sumOverSteps((before, after) => (after < before ? before : 0));
const RESETS = sumOverSteps((before, after) => Number(after < before));
const CHANGES = sumOverSteps((before, after) => (before === after || Object.is(before, after) ? 0 : 1));
const SUM: Fold = { empty: 0, of: (value) => value, join: add };
const MIN: Fold = { empty: Number.NaN, of: (value) => value, join: lesser };
const MAX: Fold = { ...MIN, join: greater };

/** For long windows, the reductions that need not see every point again. */
const FOLDED: Readonly<Record<string, (points: Points) => number>> = {
  count: (points) => points.length,
  sum: (points) => points.fold(SUM),
  avg: (points) => points.fold(SUM) / points.length,
  min: (points) => points.fold(MIN),
  max: (points) => points.fold(MAX),
};

/** The change between the first and last points, stretched toward the edges of the window. */
function extrapolatedChange(points: Points, window: RangeWindow, kind: 'counter' | 'gauge'): number {
  const first = points.at(0);
  const last = points.at(-1);
  let change = last.value - first.value;
  if (kind === 'counter') change += points.fold(LOST_IN_RESETS);

  const sampledSeconds = (last.atMs - first.atMs) / 1000;
  const spacingSeconds = sampledSeconds / (points.length - 1);
  // A gap well over the usual spacing means that the series began or ended inside the window.
  const reach = (gapMs: number) => (gapMs / 1000 >= spacingSeconds * 1.1 ? spacingSeconds / 2 : gapMs / 1000);
  let leadSeconds = reach(first.atMs - window.afterMs);
  if (kind === 'counter' && change > 0 && first.value >= 0) {
    const secondsSinceZero = sampledSeconds * (first.value / change);
    if (secondsSinceZero < leadSeconds) leadSeconds = secondsSinceZero;
  }
  return change * ((sampledSeconds + leadSeconds + reach(window.throughMs - last.atMs)) / sampledSeconds);
}

function rate(points: Points, window: RangeWindow): number {
  return extrapolatedChange(points, window, 'counter') / ((window.throughMs - window.afterMs) / 1000);
}

function instantRate(points: Points): number {
  const before = points.at(-2);
  const last = points.at(-1);
  const change = last.value < before.value ? last.value : last.value - before.value;
  return change / ((last.atMs - before.atMs) / 1000);
}

/** The least-squares line: its slope a second, and its value at `originMs`. */
function fitLine(points: Points, originMs: number): { slope: number; intercept: number } {
  const values = valuesOf(points);
  const level = points.at(0).value;
  if (Number.isFinite(level) && values.every((value) => value === level)) return { slope: 0, intercept: level };
  const seconds = points.all().map(({ atMs }) => (atMs - originMs) / 1000);
  const count = points.length;
  const secondsTotal = sum(seconds);
  const valuesTotal = sum(values);
  const products = sum(seconds.map((second, index) => second * (values[index] as number)));
  const squares = sum(seconds.map((second) => second * second));
  const slope = (products - (secondsTotal * valuesTotal) / count) / (squares - (secondsTotal * secondsTotal) / count);
  return { slope, intercept: valuesTotal / count - (slope * secondsTotal) / count };
}

function predictLinear(points: Points, { atMs, parameter: aheadSeconds }: Context): number {
  const { slope, intercept } = fitLine(points, atMs);
  return slope * aheadSeconds + intercept;
}

const OF_TWO_POINTS = { fewestPoints: 2 };

export const RANGE_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  rate: overRange(rate, OF_TWO_POINTS),
  increase: overRange((points, window) => extrapolatedChange(points, window, 'counter'), OF_TWO_POINTS),
  delta: overRange((points, window) => extrapolatedChange(points, window, 'gauge'), OF_TWO_POINTS),
  irate: overRange(instantRate, OF_TWO_POINTS),
  idelta: overRange((points) => points.at(-1).value - points.at(-2).value, OF_TWO_POINTS),
  deriv: overRange((points) => fitLine(points, points.at(0).atMs).slope, OF_TWO_POINTS),
  predict_linear: overRange(predictLinear, { ...OF_TWO_POINTS, parameters: ['matrix', 'scalar'] }),
  resets: overRange((points) => points.fold(RESETS)),
  changes: overRange((points) => points.fold(CHANGES)),
  last_over_time: overRange((points) => points.at(-1).value, { keepsName: true }),
  first_over_time: overRange((points) => points.at(0).value, { keepsName: true }),
  present_over_time: overRange(() => 1),
  quantile_over_time: overRange((points, { parameter }) => quantile(parameter, valuesOf(points)), {
    parameters: ['scalar', 'matrix'],
  }),
  ...Object.fromEntries(
    Object.entries(REDUCTIONS).map(([name, reduce]) => [
      `${name}_over_time`,
      overRange(
        (points) => (points.length > MANY_POINTS ? FOLDED[name]?.(points) : undefined) ?? reduce(valuesOf(points)),
      ),
    ]),
  ),
};
