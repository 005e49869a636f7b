import { memoize } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { labelValue, withLabel } from '../storage/label-set.ts';
import { PromqlError } from './error.ts';
import { argument, type PromqlFunction, requireDistinct, stringOf } from './evaluation.ts';
import type { Expression, FunctionCall } from './expression.ts';
import { compileRegex, compileTemplate } from './regex.ts';

/** Nested calls can double a label at each level. */
const MAX_LABEL_LENGTH = 65_536;

/** Gives the pieces of the new label's value, or nothing to leave the series as it is. */
type Rewrite = (labels: Labels) => string[] | undefined;

export function requireLabelName(expression: Expression): string {
  const name = stringOf(expression);
  if (name === '') throw new PromqlError('a label name cannot be empty', expression.position);
  if (name.includes('\ufffd')) throw new PromqlError('a label name must be valid UTF-8', expression.position);
  return name;
}

function rewriting(rewriteOf: (call: FunctionCall) => Rewrite): PromqlFunction {
  return {
    parameters: ['vector', 'string', 'string', 'string', 'string'],
    returns: 'vector',
    check(call) {
      requireLabelName(argument(call, 1));
      rewriteOf(call);
    },
    compile(call, compiler) {
      const vector = compiler.vector(argument(call, 0));
      const destination = stringOf(argument(call, 1));
      const rewrite = rewriteOf(call);
      const relabel = memoize((labels: Labels) => {
        const pieces = rewrite(labels);
        if (!pieces) return labels;
        if (pieces.reduce((length, piece) => length + piece.length, 0) > MAX_LABEL_LENGTH) {
          throw new PromqlError(`${call.name} makes a label of over ${MAX_LABEL_LENGTH} characters`, call.position);
        }
        return withLabel(labels, destination, pieces.join(''));
      });
      return (atMs, evaluation) => {
        const samples = vector(atMs, evaluation).map(({ labels, value }) => ({ labels: relabel(labels), value }));
        return requireDistinct(samples, call.position);
      };
    },
  };
}

function replace(call: FunctionCall): Rewrite {
  const template = stringOf(argument(call, 2));
  const source = stringOf(argument(call, 3));
  const regex = compileRegex(stringOf(argument(call, 4)), argument(call, 4).position);
  const expand = compileTemplate(template, regex);
  return (labels) => {
    const groups = regex.match(labelValue(labels, source));
    return groups && expand(groups);
  };
}

function join(call: FunctionCall): Rewrite {
  const separator = stringOf(argument(call, 2));
  const sources = call.operands.slice(3).map(requireLabelName);
  return (labels) => sources.flatMap((source) => [separator, labelValue(labels, source)]).slice(1);
}

export const LABEL_FUNCTIONS: Readonly<Record<string, PromqlFunction>> = {
  label_replace: rewriting(replace),
  label_join: { ...rewriting(join), parameters: ['vector', 'string', 'string', 'string'], last: 'repeated' },
};
