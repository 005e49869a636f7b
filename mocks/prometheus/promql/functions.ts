import type { Labels } from '../../../platform/metrics-query.ts';
import { labelSet, METRIC_NAME, NO_LABELS } from '../storage/label-set.ts';
import { argument, type PromqlFunction } from './evaluation.ts';
import type { Expression } from './expression.ts';
import { HISTOGRAM_FUNCTIONS } from './histograms.ts';
import { LABEL_FUNCTIONS } from './label-functions.ts';
import { RANGE_FUNCTIONS } from './range-functions.ts';
import { sortByValue } from './statistics.ts';
import { VALUE_FUNCTIONS } from './value-functions.ts';

const scalar: PromqlFunction = {
  parameters: ['vector'],
  returns: 'scalar',
  compile(call, compiler) {
    const operand = compiler.vector(argument(call, 0));
    return (atMs, evaluation) => {
      const [only, another] = operand(atMs, evaluation);
      return only && !another ? only.value : Number.NaN;
    };
  },
};

const vector: PromqlFunction = {
  parameters: ['scalar'],
  returns: 'vector',
  compile(call, compiler) {
    const operand = compiler.scalar(argument(call, 0));
    return (atMs, evaluation) => [{ labels: NO_LABELS, value: operand(atMs, evaluation) }];
  },
};

function sorting(direction: 'ascending' | 'descending'): PromqlFunction {
  return {
    parameters: ['vector'],
    returns: 'vector',
    compile(call, compiler) {
      const operand = compiler.vector(argument(call, 0));
      return (atMs, evaluation) => sortByValue(operand(atMs, evaluation), direction);
    },
  };
}

function absence(type: 'vector' | 'matrix'): PromqlFunction {
  return {
    parameters: [type],
    returns: 'vector',
    compile(call, compiler) {
      const labels = impliedLabels(argument(call, 0));
      const operand = compiler[type](argument(call, 0));
      return (atMs, evaluation) => {
        const found = operand(atMs, evaluation);
        return ('series' in found ? found.series : found).length === 0 ? [{ labels, value: 1 }] : [];
      };
    },
  };
}

/** The labels that a missing series would have had: those that a selector's last word on them sets with `=`. */
function impliedLabels(expression: Expression): Labels {
  if (expression.kind !== 'selector' && expression.kind !== 'range') return NO_LABELS;
  const alreadySet = new Set([METRIC_NAME]);
  return labelSet(
    expression.matchers.map(({ name, operator, value }) => {
      if (operator !== '=' || alreadySet.has(name)) return [name, ''];
      alreadySet.add(name);
      return [name, value];
    }),
  );
}

/** Every function that we evaluate. The parser refuses any other by name. */
export const FUNCTIONS: ReadonlyMap<string, PromqlFunction> = new Map(
  Object.entries<PromqlFunction>({
    ...RANGE_FUNCTIONS,
    ...VALUE_FUNCTIONS,
    ...LABEL_FUNCTIONS,
    ...HISTOGRAM_FUNCTIONS,
    scalar,
    vector,
    sort: sorting('ascending'),
    sort_desc: sorting('descending'),
    absent: absence('vector'),
    absent_over_time: absence('matrix'),
    pi: { parameters: [], returns: 'scalar', compile: () => () => Math.PI },
    time: { parameters: [], returns: 'scalar', compile: () => (atMs) => atMs / 1000 },
    timestamp: {
      parameters: ['vector'],
      returns: 'vector',
      compile: (call, compiler) => compiler.timestamps(argument(call, 0)),
    },
  }),
);
