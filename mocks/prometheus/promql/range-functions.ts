import type { Sample } from '../../../platform/metrics-query.ts';
import { withoutName } from '../storage/label-set.ts';
import type { Point } from '../storage/stored-series.ts';
import { argument, type PromqlFunction, type RangeWindow, requireDistinct } from './evaluation.ts';
import type { ValueType } from './expression.ts';
import { quantile, REDUCTIONS, sum } from './statistics.ts';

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
  reduce: (points: readonly Point[], context: Context) => number,
  { fewestPoints = 1, parameters = ['matrix'], keepsName = false }: Options = {},
): PromqlFunction {
  return {
    parameters,
    returns: 'vector',
    compile(call, compiler) {
      const matrix = compiler.matrix(argument(call, parameters.indexOf('matrix')));
      const scalarArgument = call.operands.find(({ type }) => type === 'scalar');
      const scalar = scalarArgument ? compiler.scalar(scalarArgument) : () => Number.NaN;
      return (atMs, evaluation) => {
        const context = { ...matrix(atMs, evaluation), atMs, parameter: scalar(atMs, evaluation) };
        const samples: Sample[] = [];
        for (const { labels, points } of context.series) {
          if (points.length < fewestPoints) continue;
          samples.push({ labels: keepsName ? labels : withoutName(labels), value: reduce(points, context) });
        }
        return requireDistinct(samples, call.position);
      };
    },
  };
}

const pointAt = (points: readonly Point[], index: number) => points.at(index) as Point;
const valuesOf = (points: readonly Point[]) => points.map(({ value }) => value);

function sumOverSteps(points: readonly Point[], score: (before: number, after: number) => number): number {
  let total = 0;
  for (let index = 1; index < points.length; index++) {
    total += score((points[index - 1] as Point).value, (points[index] as Point).value);
  }
  return total;
}

/** The change between the first and last points, stretched toward the edges of the window. */
function extrapolatedChange(points: readonly Point[], window: RangeWindow, kind: 'counter' | 'gauge'): number {
  const first = pointAt(points, 0);
  const last = pointAt(points, -1);
  let change = last.value - first.value;
  if (kind === 'counter') change += sumOverSteps(points, (before, after) => (after < before ? before : 0));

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

function rate(points: readonly Point[], window: RangeWindow): number {
  return extrapolatedChange(points, window, 'counter') / ((window.throughMs - window.afterMs) / 1000);
}

function instantRate(points: readonly Point[]): number {
  const before = pointAt(points, -2);
  const last = pointAt(points, -1);
  const change = last.value < before.value ? last.value : last.value - before.value;
  return change / ((last.atMs - before.atMs) / 1000);
}

/** The least-squares line: its slope a second, and its value at `originMs`. */
function fitLine(points: readonly Point[], originMs: number): { slope: number; intercept: number } {
  const values = valuesOf(points);
  const level = pointAt(points, 0).value;
  if (Number.isFinite(level) && values.every((value) => value === level)) return { slope: 0, intercept: level };
  const seconds = points.map(({ atMs }) => (atMs - originMs) / 1000);
  const count = points.length;
  const secondsTotal = sum(seconds);
  const valuesTotal = sum(values);
  const products = sum(seconds.map((second, index) => second * (values[index] as number)));
  const squares = sum(seconds.map((second) => second * second));
  const slope = (products - (secondsTotal * valuesTotal) / count) / (squares - (secondsTotal * secondsTotal) / count);
  return { slope, intercept: valuesTotal / count - (slope * secondsTotal) / count };
}

function predictLinear(points: readonly Point[], { atMs, parameter: aheadSeconds }: Context): number {
  const { slope, intercept } = fitLine(points, atMs);
  return slope * aheadSeconds + intercept;
}

function countChange(before: number, after: number): number {
  return before === after || Object.is(before, after) ? 0 : 1;
}

const OF_TWO_POINTS = { fewestPoints: 2 };

export const RANGE_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  rate: overRange(rate, OF_TWO_POINTS),
  increase: overRange((points, window) => extrapolatedChange(points, window, 'counter'), OF_TWO_POINTS),
  delta: overRange((points, window) => extrapolatedChange(points, window, 'gauge'), OF_TWO_POINTS),
  irate: overRange(instantRate, OF_TWO_POINTS),
  idelta: overRange((points) => pointAt(points, -1).value - pointAt(points, -2).value, OF_TWO_POINTS),
  deriv: overRange((points) => fitLine(points, pointAt(points, 0).atMs).slope, OF_TWO_POINTS),
  predict_linear: overRange(predictLinear, { ...OF_TWO_POINTS, parameters: ['matrix', 'scalar'] }),
  resets: overRange((points) => sumOverSteps(points, (before, after) => Number(after < before))),
  changes: overRange((points) => sumOverSteps(points, countChange)),
  last_over_time: overRange((points) => pointAt(points, -1).value, { keepsName: true }),
  present_over_time: overRange(() => 1),
  quantile_over_time: overRange((points, { parameter }) => quantile(parameter, valuesOf(points)), {
    parameters: ['scalar', 'matrix'],
  }),
  ...Object.fromEntries(
    Object.entries(REDUCTIONS).map(([name, reduce]) => [
      `${name}_over_time`,
      overRange((points) => reduce(valuesOf(points))),
    ]),
  ),
};
