import type { Sample } from '../../../platform/metrics-query.ts';
import type { Store } from '../storage/store.ts';
import { AGGREGATORS } from './aggregation.ts';
import { compileScalarBinary, compileVectorBinary } from './binary.ts';
import {
  type Compiler,
  type Evaluator,
  mapValues,
  type QueryResult,
  type RangeWindow,
  stringOf,
} from './evaluation.ts';
import type { Expression, QuerySpan } from './expression.ts';
import { FUNCTIONS } from './functions.ts';
import { compileRangeSelector, compileSelector, compileSubquery } from './selectors.ts';

/** Turns a checked expression into a function of time over one store. */
export function compile(expression: Expression, store: Store): (atMs: number, span: QuerySpan) => QueryResult {
  const evaluate = compileResult(expression, new StoreCompiler(store));
  return (atMs, span) => evaluate(atMs, { span, subquerySteps: 0, pointsRead: 0 });
}

function compileResult(expression: Expression, compiler: Compiler): Evaluator<QueryResult> {
  switch (expression.type) {
    case 'string':
      return () => ({ type: 'string', value: stringOf(expression) });
    case 'scalar': {
      const scalar = compiler.scalar(expression);
      return (atMs, evaluation) => ({ type: 'scalar', value: scalar(atMs, evaluation) });
    }
    case 'vector': {
      const vector = compiler.vector(expression);
      return (atMs, evaluation) => ({ type: 'vector', samples: vector(atMs, evaluation) });
    }
    case 'matrix': {
      const matrix = compiler.matrix(expression);
      return (atMs, evaluation) => ({
        type: 'matrix',
        series: matrix(atMs, evaluation).series.map(({ labels, points }) => ({ labels, points: points.all() })),
      });
    }
  }
}

class StoreCompiler implements Compiler {
  constructor(private readonly store: Store) {}

  scalar(expression: Expression): Evaluator<number> {
    switch (expression.kind) {
      case 'number':
        return () => expression.value;
      case 'unary': {
        const operand = this.scalar(expression.operand);
        return expression.negate ? (atMs, evaluation) => -operand(atMs, evaluation) : operand;
      }
      case 'binary':
        return compileScalarBinary(expression, this);
      case 'call': {
        const definition = FUNCTIONS.get(expression.name);
        return definition?.returns === 'scalar' ? definition.compile(expression, this) : unchecked(expression);
      }
      default:
        return unchecked(expression);
    }
  }

  vector(expression: Expression): Evaluator<Sample[]> {
    switch (expression.kind) {
      case 'selector':
        return compileSelector(expression, this.store, ({ value }) => value);
      case 'unary': {
        const operand = this.vector(expression.operand);
        if (!expression.negate) return operand;
        return (atMs, evaluation) => mapValues(operand(atMs, evaluation), expression.position, (value) => -value);
      }
      case 'binary':
        return compileVectorBinary(expression, this);
      case 'aggregation':
        return AGGREGATORS.get(expression.name)?.compile(expression, this) ?? unchecked(expression);
      case 'call': {
        const definition = FUNCTIONS.get(expression.name);
        return definition?.returns === 'vector' ? definition.compile(expression, this) : unchecked(expression);
      }
      default:
        return unchecked(expression);
    }
  }

  matrix(expression: Expression): Evaluator<RangeWindow> {
    if (expression.kind === 'range') return compileRangeSelector(expression, this.store);
    if (expression.kind === 'subquery') return compileSubquery(expression, this.vector(expression.operand), this.store);
    return unchecked(expression);
  }

  /** Only a selector's samples have times of their own. Anything computed has the time of the evaluation. */
  timestamps(expression: Expression): Evaluator<Sample[]> {
    const { position } = expression;
    if (expression.kind === 'selector') {
      const times = compileSelector(expression, this.store, ({ atMs }) => atMs);
      return (atMs, evaluation) => mapValues(times(atMs, evaluation), position, (sampledMs) => sampledMs / 1000);
    }
    const vector = this.vector(expression);
    return (atMs, evaluation) => mapValues(vector(atMs, evaluation), position, () => atMs / 1000);
  }
}

function unchecked({ kind, type }: Expression): never {
  throw new TypeError(`the parser let a ${kind} of type ${type} through`);
}
