import * as z from 'zod';
import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { FieldProblem } from '../declaration.ts';
import { A_BOUND, boundProblems, eventually, NUMBERS, noData } from './bounds.ts';
import { defineCheck } from './check.ts';

export const promql = defineCheck({
  description: 'Every number that a PromQL query gives.',
  fields: { query: z.string().describe('PromQL.'), ...NUMBERS.fields, eventually },
  needsOneOf: [A_BOUND],
  problems: (check) => [...queryProblems(check.query), ...boundProblems(check)],
  title: ({ query }) => query.trim().replace(/\s+/g, ' '),
  expected: NUMBERS.expected,
  needs: ({ query }) => ({ query }),
  judge(check, { fromMs, untilMs }, recording) {
    const answers = (recording.answers.get(check.query) ?? []).filter(({ atMs }) => atMs >= fromMs && atMs < untilMs);
    const failure = answers.find(({ error }) => error !== undefined);
    if (failure)
      return { ...noData(`the query failed at ${formatDuration(failure.atMs)}: ${failure.error}`), atMs: failure.atMs };
    const moments = answers.map(({ atMs, values }) => ({
      atMs,
      values: values.filter((value) => !Number.isNaN(value)),
    }));
    return NUMBERS.verdictOver(moments, check, 'the query gave no number in the window');
  },
});

function queryProblems(query: string): FieldProblem[] {
  try {
    const { type } = parsePromql(query);
    if (type === 'scalar' || type === 'vector') return [];
    return [{ field: 'query', message: `must give a number or an instant vector, not a ${type}` }];
  } catch (error) {
    if (error instanceof PromqlError) return [{ field: 'query', message: error.message }];
    throw error;
  }
}
