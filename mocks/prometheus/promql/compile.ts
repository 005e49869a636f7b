import type { Sample } from '../../../platform/metrics-query.ts';
import type { Store } from '../storage/store.ts';
import { AGGREGATORS, type Aggregator } from './aggregation.ts';
import { compileBinary } from './binary.ts';
import {
  type Evaluator,
  mapValues,
  type Operation,
  type PromqlFunction,
  type QueryResult,
  type Value,
} from './evaluation.ts';
import { type Expression, operandsOf, type QuerySpan } from './expression.ts';
import { FUNCTIONS } from './functions.ts';
import { compileRangeSelector, compileSelector, compileSubquery } from './selectors.ts';

/** Turns a checked expression into a function of time over one store. */
export function compile(expression: Expression, store: Store): (atMs: number, span: QuerySpan) => QueryResult {
  const evaluate = evaluatorOf(expression, store);
  return (atMs, span) => resultOf(evaluate(atMs, { span, subquerySteps: 0, pointsRead: 0 }));
}

function resultOf(value: Value): QueryResult {
  if (typeof value === 'string') return { type: 'string', value };
  if (typeof value === 'number') return { type: 'scalar', value };
  if (Array.isArray(value)) return { type: 'vector', samples: value };
  return { type: 'matrix', series: value.series.map(({ labels, points }) => ({ labels, points: points.all() })) };
}

function evaluatorOf(expression: Expression, store: Store): Evaluator<Value> {
  const { position } = expression;
  const applying = (operate: Operation): Evaluator<Value> => {
    const operands = operandsOf(expression).map((operand) => evaluatorOf(operand, store));
    return (atMs, evaluation) => operate(operands.map((operand) => operand(atMs, evaluation)) as never, atMs);
  };
  switch (expression.kind) {
    case 'number':
    case 'string':
      return () => expression.value;
    case 'selector':
      return compileSelector(expression, store, ({ value }) => value);
    case 'range':
      return compileRangeSelector(expression, store);
    case 'subquery':
      return compileSubquery(expression, evaluatorOf(expression.operand, store) as Evaluator<Sample[]>, store);
    case 'unary':
      if (!expression.negate) return evaluatorOf(expression.operand, store);
      if (expression.type === 'scalar') return applying(([value]: [number]) => -value);
      return applying(([samples]: [Sample[]]) => mapValues(samples, position, (value) => -value));
    case 'binary':
      return applying(compileBinary(expression));
    case 'aggregation':
      return applying((AGGREGATORS.get(expression.name) as Aggregator).compile(expression));
    case 'call': {
      const [operand] = expression.operands;
      const { apply } = FUNCTIONS.get(expression.name) as PromqlFunction;
      if (expression.name !== 'timestamp' || operand?.kind !== 'selector')
        return applying((operands, atMs) => apply(operands, expression, atMs));
      // Only a selector's samples have times of their own.
      const times = compileSelector(operand, store, ({ atMs }) => atMs);
      return (atMs, evaluation) =>
        mapValues(times(atMs, evaluation), operand.position, (sampledMs) => sampledMs / 1000);
    }
  }
}
