import { closest } from 'fastest-levenshtein';
import { type Expression, operandsOf } from '../../../mocks/prometheus/promql/expression.ts';
import type { Matcher } from '../../../mocks/prometheus/promql/matcher.ts';
import type { Labels } from '../../../platform/metrics-query.ts';

/** These ask whether series are there, so a missing one is an answer. */
const COUNTING = new Set(['absent', 'absent_over_time', 'count', 'count_over_time', 'present_over_time']);

/** The matchers of each selector whose values a query depends on. */
export function selectorsOf(expression: Expression): (readonly Matcher[])[] {
  if ('matchers' in expression) return [expression.matchers];
  return 'name' in expression && COUNTING.has(expression.name) ? [] : operandsOf(expression).flatMap(selectorsOf);
}

export const admits = (matchers: readonly Matcher[], labels: Labels) =>
  matchers.every(({ name, matches }) => labels[name] === undefined || matches(labels[name]));

/** Says which metric of a query the scenario never serves. Of `a or b`, one will do, unless the other is a constant. */
export function describeUnserved(expression: Expression, served: readonly string[]): string | undefined {
  if ('matchers' in expression) {
    if (served.some((name) => admits(expression.matchers, { __name__: name }))) return undefined;
    const wanted = expression.matchers.find(({ name }) => name === '__name__')?.value ?? '';
    return `nothing serves the metric ${wanted}; the nearest is ${closest(wanted, [...served])}`;
  }
  if ('name' in expression && COUNTING.has(expression.name)) return undefined;
  const faults = operandsOf(expression)
    .filter((operand) => selectorsOf(operand).length > 0)
    .map((operand) => describeUnserved(operand, served));
  const isChoice = expression.kind === 'binary' && expression.symbol === 'or';
  return isChoice && faults.includes(undefined) ? undefined : faults.find(Boolean);
}
