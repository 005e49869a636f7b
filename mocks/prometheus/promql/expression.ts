import { type LabelFilter, METRIC_NAME } from '../storage/label-set.ts';
import type { Position } from './error.ts';

export type ValueType = 'scalar' | 'vector' | 'matrix' | 'string';

export const TYPE_NAMES: Readonly<Record<ValueType, string>> = {
  scalar: 'a scalar',
  vector: 'an instant vector',
  matrix: 'a range vector',
  string: 'a string',
};

/** How far back an instant selector looks for a sample. */
export const LOOKBACK_DELTA_MS = 300_000;

interface Node<Kind extends string, Type extends ValueType = ValueType> {
  readonly kind: Kind;
  readonly type: Type;
  readonly position: Position;
}

/** The times of a range query. An instant query starts and ends at its own time, and has a step of 0. */
export interface QuerySpan {
  readonly startMs: number;
  readonly endMs: number;
  readonly stepMs: number;
}

export const instantAt = (atMs: number): QuerySpan => ({ startMs: atMs, endMs: atMs, stepMs: 0 });

export interface TimeShift {
  readonly offsetMs?: number;
  /** From `@`. In an instant query, `start()` and `end()` are both the time of the query. */
  readonly pinnedMs?: number | 'start' | 'end';
}

export interface Matcher extends LabelFilter {
  readonly operator: string;
  readonly value: string;
}

export interface Selector extends Node<'selector', 'vector'>, TimeShift {
  readonly matchers: readonly Matcher[];
}

export interface RangeSelector extends Node<'range', 'matrix'>, TimeShift {
  readonly matchers: readonly Matcher[];
  readonly rangeMs: number;
}

export interface Subquery extends Node<'subquery', 'matrix'>, TimeShift {
  readonly operand: Expression;
  readonly rangeMs: number;
  readonly stepMs: number;
}

export interface FunctionCall extends Node<'call'> {
  readonly name: string;
  readonly operands: readonly Expression[];
}

/** `by` and `on` keep the labels they name; `without` and `ignoring` drop them, and the metric's name. */
export interface Grouping {
  readonly keep: boolean;
  readonly names: readonly string[];
}

export interface Aggregation extends Node<'aggregation', 'vector'> {
  readonly name: string;
  readonly grouping: Grouping;
  readonly parameter: Expression | undefined;
  readonly operand: Expression;
}

export interface BinaryOperator {
  readonly symbol: string;
  readonly position: Position;
  readonly bool: boolean;
  readonly matching: Grouping;
  /** From `group_left` or `group_right`: the side with many series, and the labels copied from the other. */
  readonly group: { readonly side: 'left' | 'right'; readonly names: readonly string[] } | undefined;
}

export interface Binary extends Node<'binary'>, BinaryOperator {
  readonly left: Expression;
  readonly right: Expression;
}

export type Expression =
  | (Node<'number', 'scalar'> & { readonly value: number })
  | (Node<'string', 'string'> & { readonly value: string })
  | (Node<'unary'> & { readonly negate: boolean; readonly operand: Expression })
  | Selector
  | RangeSelector
  | Subquery
  | FunctionCall
  | Aggregation
  | Binary;

export function operandsOf(expression: Expression): readonly Expression[] {
  if (expression.kind === 'binary') return [expression.left, expression.right];
  if (expression.kind === 'call') return expression.operands;
  if (expression.kind === 'aggregation' && expression.parameter) return [expression.parameter, expression.operand];
  return 'operand' in expression ? [expression.operand] : [];
}

/** The names of the series that it can select. Undefined unless every selector spells them out, as `a` or `a|b`. */
export function namesSelectedBy(expressions: readonly Expression[]): string[] | undefined {
  const lists = expressions.map((expression) => {
    if (!('matchers' in expression)) return namesSelectedBy(operandsOf(expression));
    const isList = ({ name, operator, value }: Matcher) =>
      name === METRIC_NAME && !operator.startsWith('!') && /^[\w:|]+$/.test(value);
    return expression.matchers.find(isList)?.value.split('|');
  });
  return lists.every((names) => names !== undefined) ? lists.flat() : undefined;
}
