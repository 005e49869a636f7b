import type { Sample } from '../../../platform/metrics-query.ts';
import { withLabel } from '../storage/label-set.ts';
import { PromqlError } from './error.ts';
import { groupLabeller, groupSamples, type Operation, stringOf } from './evaluation.ts';
import type { Aggregation, Expression } from './expression.ts';
import { formatLabelNumber } from './literals.ts';
import { quantile, REDUCTIONS, sortByValue } from './statistics.ts';

export interface Aggregator {
  readonly parameter?: 'scalar' | 'string';
  compile(aggregation: Aggregation): Operation;
}

function reducing(reduce: (values: readonly number[], parameter: number) => number): Aggregator {
  return {
    compile({ grouping }) {
      const labelsOf = groupLabeller(grouping);
      return (operands: [Sample[]] | [number, Sample[]]) => {
        const [parameter, samples] = operands.length === 2 ? operands : [Number.NaN, operands[0]];
        return groupSamples(samples, labelsOf).map(({ labels, members }) => {
          const values = members.map(({ value }) => value);
          return { labels, value: reduce(values, parameter) };
        });
      };
    },
  };
}

function ranking(direction: 'ascending' | 'descending'): Aggregator {
  return {
    parameter: 'scalar',
    compile({ name, grouping, position }) {
      const labelsOf = groupLabeller(grouping);
      return ([count, samples]: [number, Sample[]]) => {
        if (!(count < 2 ** 63))
          throw new PromqlError(`${name} cannot keep ${formatLabelNumber(count)} series`, position);
        const groups = groupSamples(samples, labelsOf);
        return groups.flatMap(({ members }) => sortByValue(members, direction).slice(0, Math.max(0, count)));
      };
    },
  };
}

const countValues: Aggregator = {
  parameter: 'string',
  compile({ parameter, grouping: { keep, names } }) {
    const labelsOf = groupLabeller({ keep, names: keep ? [...names, stringOf(parameter as Expression)] : names });
    return ([name, samples]: [string, Sample[]]) => {
      const labelled = samples.map(({ labels, value }) => ({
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
