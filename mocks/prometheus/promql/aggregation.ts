import type { Sample } from '../../../platform/metrics-query.ts';
import { withLabel } from '../storage/label-set.ts';
import { PromqlError } from './error.ts';
import { type Compiler, type Evaluator, groupLabeller, groupSamples, stringOf } from './evaluation.ts';
import type { Aggregation, Expression } from './expression.ts';
import { formatLabelNumber } from './literals.ts';
import { quantile, REDUCTIONS, sortByValue } from './statistics.ts';

export interface Aggregator {
  readonly parameter?: 'scalar' | 'string';
  compile(aggregation: Aggregation, compiler: Compiler): Evaluator<Sample[]>;
}

function reducing(reduce: (values: readonly number[], parameter: number) => number): Aggregator {
  return {
    compile({ operand, parameter, grouping }, compiler) {
      const vector = compiler.vector(operand);
      const scalar = parameter ? compiler.scalar(parameter) : () => Number.NaN;
      const labelsOf = groupLabeller(grouping);
      return (atMs, evaluation) => {
        const constant = scalar(atMs, evaluation);
        return groupSamples(vector(atMs, evaluation), labelsOf).map(({ labels, members }) => {
          const values = members.map(({ value }) => value);
          return { labels, value: reduce(values, constant) };
        });
      };
    },
  };
}

function ranking(direction: 'ascending' | 'descending'): Aggregator {
  return {
    parameter: 'scalar',
    compile({ name, operand, parameter, grouping, position }, compiler) {
      const vector = compiler.vector(operand);
      const scalar = compiler.scalar(parameter as Expression);
      const labelsOf = groupLabeller(grouping);
      return (atMs, evaluation) => {
        const count = scalar(atMs, evaluation);
        if (!(count < 2 ** 63))
          throw new PromqlError(`${name} cannot keep ${formatLabelNumber(count)} series`, position);
        const groups = groupSamples(vector(atMs, evaluation), labelsOf);
        return groups.flatMap(({ members }) => sortByValue(members, direction).slice(0, Math.max(0, count)));
      };
    },
  };
}

const countValues: Aggregator = {
  parameter: 'string',
  compile({ operand, parameter, grouping: { keep, names } }, compiler) {
    const vector = compiler.vector(operand);
    const name = stringOf(parameter as Expression);
    const labelsOf = groupLabeller({ keep, names: keep ? [...names, name] : names });
    return (atMs, evaluation) => {
      const labelled = vector(atMs, evaluation).map(({ labels, value }) => ({
        labels: withLabel(labels, name, formatLabelNumber(value)),
        value,
      }));
      return groupSamples(labelled, labelsOf).map(({ labels, members }) => ({ labels, value: members.length }));
    };
  },
};

export const AGGREGATORS: ReadonlyMap<string, Aggregator> = new Map([
  ...Object.entries(REDUCTIONS).map(([name, reduce]) => [name, reducing(reduce)] as const),
  ['group', reducing(() => 1)],
  ['quantile', { ...reducing((values, fraction) => quantile(fraction, values)), parameter: 'scalar' }],
  ['topk', ranking('descending')],
  ['bottomk', ranking('ascending')],
  ['count_values', countValues],
]);
