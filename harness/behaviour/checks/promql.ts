import * as z from 'zod';
import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import type { Expression } from '../../../mocks/prometheus/promql/expression.ts';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { keepLabels } from '../../../mocks/prometheus/storage/label-set.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { oneLine } from '../../../platform/wording.ts';
import { metricsOf, podMetricsOf, storedSeriesOf } from '../../model/metrics.ts';
import type { QueryAnswer, Recording } from '../../model/recording.ts';
import type { BackendPlan, Window } from '../../model/scenario.ts';
import type { FieldProblem } from '../declaration.ts';
import { boundedBy, boundProblems, defineCheck, eventually, type Gap, NUMBERS, noData } from './check.ts';
import { gapsOf, throughout } from './gaps.ts';
import { admits, describeUnserved, selectorsOf } from './queries.ts';

export const promql = defineCheck({
  description: 'Every number that a PromQL query gives.',
  fields: { query: z.string().describe('PromQL.'), ...NUMBERS.fields, eventually },
  ...boundedBy(NUMBERS),
  problems: (check) => [...queryProblems(check.query), ...boundProblems(check)],
  title: ({ query }) => oneLine(query),
  needs: ({ query }) => ({ query }),
  gaps({ query }, window, recording) {
    const answers = answersIn(query, window, recording);
    if (answers.some(({ error }) => error !== undefined)) return [];
    const expression = parsePromql(query);
    const unserved = describeUnserved(expression, metricsOf(recording.scenario));
    return [...throughout(unserved), ...unanswered(query, answers, recording), ...unscraped(expression, recording)];
  },
  judge(check, window, recording) {
    const answers = answersIn(check.query, window, recording);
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

function answersIn(query: string, { fromMs, untilMs }: Window, { answers }: Recording): QueryAnswer[] {
  // Checks with one query share its answers, each at moments of its own.
  return (answers.get(query) ?? [])
    .filter(({ atMs }) => atMs >= fromMs && atMs < untilMs)
    .sort((a, b) => a.atMs - b.atMs);
}

/** The wait for the first scrapes, of the run or of a new pod, is no gap. */
function unanswered(query: string, answers: readonly QueryAnswer[], recording: Recording): Gap[] {
  const empty = 'the query gave no number';
  const whyOf = ({ isDown, values }: QueryAnswer) =>
    isDown ? 'Prometheus was down' : values.every(Number.isNaN) && empty;
  const startsMs = [
    0,
    ...recording.joinsMs,
    ...recording.podChanges.filter(({ state }) => state === 'unready').map(({ atMs }) => atMs),
  ];
  const isWait = ({ fromMs, untilMs, why }: Gap) =>
    why === empty &&
    fromMs === answers[0]?.atMs &&
    startsMs.some((startMs) => startMs <= fromMs && untilMs <= startMs + recording.firstDataMs(query));
  return gapsOf(answers.map((answer) => ({ atMs: answer.atMs, why: whyOf(answer) }))).filter((gap) => !isWait(gap));
}

/** The other pods still give numbers, and an aggregate does not show that one is missing. */
function unscraped(expression: Expression, recording: Recording): Gap[] {
  const { backendsByPod, podChanges } = recording;
  const selectors = selectorsOf(expression);
  const lost = new Set(podChanges.filter(({ hasLostMetrics }) => hasLostMetrics).map(({ pod }) => pod));
  return [...lost].flatMap((pod) => {
    const backend = backendsByPod.get(pod) as BackendPlan;
    const isRead = storedSeriesOf(backend, podMetricsOf(backend)).some((labels) =>
      selectors.some((matchers) => admits(matchers, { ...keepLabels(labels, ['__name__', 'job', 'namespace']), pod })),
    );
    const changes = isRead ? recording.changesOf({ pod }) : [];
    return gapsOf(
      changes.map(({ atMs, state, hasLostMetrics }) => ({
        atMs,
        why: state === 'ready' && hasLostMetrics && `${pod} could not be scraped`,
      })),
    );
  });
}

export function queryProblems(query: string): FieldProblem[] {
  try {
    const { type } = parsePromql(query);
    if (type === 'scalar' || type === 'vector') return [];
    return [{ field: 'query', message: `must give a number or an instant vector, not a ${type}` }];
  } catch (error) {
    if (error instanceof PromqlError) return [{ field: 'query', message: error.message }];
    throw error;
  }
}
