import { memoize } from '../../../platform/grouping.ts';
import { bySeries, type Labels, type Sample } from '../../../platform/metrics-query.ts';
import { describeLabels, dropLabels, keepLabels, METRIC_NAME, signature, withoutName } from '../storage/label-set.ts';
import type { Point } from '../storage/stored-series.ts';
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
export type Evaluator<Value> = (atMs: number, evaluation: Evaluation) => Value;

/** Compiles operands. The parser has checked their types. */
export interface Compiler {
  scalar(expression: Expression): Evaluator<number>;
  vector(expression: Expression): Evaluator<Sample[]>;
  matrix(expression: Expression): Evaluator<RangeWindow>;
  /** The time of each sample, in seconds. */
  timestamps(expression: Expression): Evaluator<Sample[]>;
}

export type PromqlFunction = {
  readonly parameters: readonly ValueType[];
  /** The last parameter may be left out, or also repeated. */
  readonly last?: 'optional' | 'repeated';
  /** Refuses bad literal arguments when the query is parsed. */
  check?(call: FunctionCall): void;
} & (
  | { readonly returns: 'scalar'; compile(call: FunctionCall, compiler: Compiler): Evaluator<number> }
  | { readonly returns: 'vector'; compile(call: FunctionCall, compiler: Compiler): Evaluator<Sample[]> }
);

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

export interface Group {
  readonly labels: Labels;
  readonly members: Sample[];
}

/** In order of first appearance. */
export function groupSamples(samples: readonly Sample[], labelsOf: (labels: Labels) => Labels): Group[] {
  const groups = new Map<string, Group>();
  for (const sample of samples) {
    const labels = labelsOf(sample.labels);
    const group = groups.get(signature(labels));
    if (group) group.members.push(sample);
    else groups.set(signature(labels), { labels, members: [sample] });
  }
  return [...groups.values()];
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
