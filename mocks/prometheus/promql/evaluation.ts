import { groupBy, memoize } from '../../../platform/grouping.ts';
import { bySeries, type Labels, type Sample } from '../../../platform/metrics-query.ts';
import type { Point } from '../storage/chunk.ts';
import {
  describeLabels,
  dropLabels,
  inLabelOrder,
  keepLabels,
  METRIC_NAME,
  signature,
  withoutName,
} from '../storage/label-set.ts';
import { type Position, PromqlError } from './error.ts';
import type { Expression, FunctionCall, Grouping, QuerySpan, ValueType } from './expression.ts';
import type { Points } from './points.ts';

export interface RangeSeries {
  readonly labels: Labels;
  /** Oldest first, and never empty. */
  readonly points: readonly Point[];
}

export type QueryResult =
  | { readonly type: 'scalar'; readonly value: number }
  | { readonly type: 'vector'; readonly samples: Sample[] }
  | { readonly type: 'matrix'; readonly series: RangeSeries[] }
  | { readonly type: 'string'; readonly value: string };

/** A range vector, with the bounds (afterMs, throughMs] that it was read from. */
export interface RangeWindow {
  readonly afterMs: number;
  readonly throughMs: number;
  readonly series: readonly { readonly labels: Labels; readonly points: Points }[];
}

/** What all the steps of one query share. */
export interface Evaluation {
  readonly span: QuerySpan;
  subquerySteps: number;
  pointsRead: number;
}

/** An expression made ready to run. It keeps what it learns about labels from one evaluation to the next. */
export type Evaluator<Result> = (atMs: number, evaluation: Evaluation) => Result;

export type Value = number | string | Sample[] | RangeWindow;

/** Makes a value from those of an expression's operands. Each says what types it takes, and the parser has checked them. */
export type Operation = (operands: never, atMs: number) => Value;

export interface PromqlFunction {
  readonly parameters: readonly ValueType[];
  /** The last parameter may be left out, or also repeated. */
  readonly last?: 'optional' | 'repeated';
  /** By default, an instant vector. */
  readonly returns?: 'scalar';
  /** Refuses bad literal arguments when the query is parsed. */
  check?(call: FunctionCall): void;
  /** As an `Operation`. */
  apply(operands: never, call: FunctionCall, atMs: number): Value;
}

export function argument(call: FunctionCall, index: number): Expression {
  return call.operands[index] as Expression;
}

export function stringOf(expression: Expression): string {
  if (expression.kind !== 'string') throw new PromqlError('expected a string', expression.position);
  return expression.value;
}

export function groupLabeller({ keep, names }: Grouping): (labels: Labels) => Labels {
  if (keep) return memoize((labels: Labels) => keepLabels(labels, names));
  if (names.length === 0) return withoutName;
  return memoize((labels: Labels) => dropLabels(labels, [METRIC_NAME, ...names]));
}

/** In order of first appearance. */
export function groupSamples(samples: readonly Sample[], labelsOf: (labels: Labels) => Labels) {
  const groups = groupBy(samples, ({ labels }) => signature(labelsOf(labels)));
  return Array.from(groups.values(), (members) => ({ labels: labelsOf(members[0].labels), members }));
}

/** Evaluates at `count` times, a step apart, and gathers the samples into series, in label order. */
export function seriesOverSteps(
  firstMs: number,
  stepMs: number,
  count: number,
  evaluate: (atMs: number) => readonly Sample[],
): RangeSeries[] {
  const found = new Map<string, { labels: Labels; points: Point[] }>();
  for (let step = 0; step < count; step++) {
    const atMs = firstMs + step * stepMs;
    for (const { labels, value } of evaluate(atMs)) {
      const series = found.get(signature(labels));
      if (series) series.points.push({ atMs, value });
      else found.set(signature(labels), { labels, points: [{ atMs, value }] });
    }
  }
  return inLabelOrder(found);
}

const repeatedIn = bySeries((series) => {
  const seen = new Set<string>();
  return series.find((labels, place) => seen.add(signature(labels)).size === place);
});

/** Dropping or rewriting a label can make two series one, which PromQL forbids. */
export function requireDistinct(samples: Sample[], position: Position): Sample[] {
  const labels = samples.length > 1 && repeatedIn(samples);
  if (!labels) return samples;
  throw new PromqlError(`vector cannot contain metrics with the same labelset ${describeLabels(labels)}`, position);
}

/** A changed value is no longer the metric it came from, so the name goes. */
export function mapValues(samples: readonly Sample[], position: Position, map: (value: number) => number): Sample[] {
  return requireDistinct(
    samples.map(({ labels, value }) => ({ labels: withoutName(labels), value: map(value) })),
    position,
  );
}
