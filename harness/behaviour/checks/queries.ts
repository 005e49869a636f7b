import { closest } from 'fastest-levenshtein';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import type { Matcher } from '../../../mocks/prometheus/promql/expression.ts';
import { type Expression, operandsOf } from '../../../mocks/prometheus/promql/expression.ts';
import { parsePromql } from '../../../mocks/prometheus/promql/parse.ts';
import { type Clock, every } from '../../../platform/clock.ts';
import { type Cluster, qualifiedName } from '../../../platform/cluster.ts';
import { getOrAdd } from '../../../platform/grouping.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import type { InstantQuery, Labels } from '../../../platform/metrics-query.ts';
import { countOf, oneLine } from '../../../platform/wording.ts';
import { metricsOf } from '../../model/metrics.ts';
import type { QueryAnswer, Recording } from '../../model/recording.ts';

/** Asks each check's query when its window opens and then once a scrape interval, so that it sees every sample. */
export function scheduleQueries(clock: Clock, query: InstantQuery, recording: Recording): void {
  const { expectations, world } = recording.scenario;
  for (const { needs, fromMs, untilMs } of expectations) {
    const promql = needs.query;
    if (promql === undefined) continue;
    const answers = getOrAdd(recording.answers, promql, () => []);
    const cancel = every(clock, fromMs, world.scrapeInterval, async () => {
      const atMs = clock.nowMs();
      if (atMs >= untilMs) return cancel();
      answers.push(await ask(query, promql, atMs));
    });
  }
}

async function ask(query: InstantQuery, promql: string, atMs: number): Promise<QueryAnswer> {
  try {
    return { atMs, values: (await query(promql, atMs)).map(({ value }) => value) };
  } catch (error) {
    // Any other failure means that Prometheus is down, which leaves the moment without data.
    return { atMs, values: [], ...(error instanceof PromqlError ? { error: error.message } : { isDown: true }) };
  }
}

/** The analyzer gives a notice when a condition turns bad. Only its resource shows for how long it stays so. */
export function followConditions(cluster: Cluster, nowMs: () => number, { conditionChanges }: Recording): void {
  cluster.watch((object) => {
    if (object.kind !== ANALYZER_KIND) return;
    const conditions = object.metadata.deletionTimestamp ? [] : listAt(object, 'status', 'conditions');
    const bad = conditions.filter((condition) => textAt(condition, 'status') === 'False');
    const reasons = bad.flatMap((condition) => textAt(condition, 'reason') ?? []);
    conditionChanges.push({ atMs: nowMs(), analyzer: qualifiedName(object), reasons });
  });
}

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

/** Warns of a custom script that cannot have learnt anything from a query. To be called when the run is over. */
export function reviewScriptQueries(recording: Recording): void {
  const { scenario, scriptQueries, decisions } = recording;
  const queries = scriptQueries.list();
  const first = decisions.find(({ scriptCalls }) => scriptCalls);
  if (first && queries.length === 0 && !scriptQueries.isPartial && !recording.scriptFailures) {
    const message = 'the custom script asked Prometheus nothing, so its weights cannot follow the pods';
    recording.notices.add({ level: 'warning', source: 'analyzer', code: 'no-queries', message });
  }
  const served = queries.length > 0 ? metricsOf(scenario) : [];
  for (const { query, asked, answered, lastMs, error } of queries) {
    const unserved = error === undefined ? describeUnserved(parsedOrNothing(query), served) : undefined;
    const isAlwaysEmpty = answered === 0 && lastMs >= recording.firstDataMs(query);
    if (!isAlwaysEmpty && !unserved && (error === undefined || answered > 0)) continue;
    const fault = answered === 0 ? `came back empty all ${countOf(asked, 'time')}` : 'read no metric';
    const cause =
      error ?? unserved ?? 'its metrics are served, so look at its labels and comparisons, and for NaN from 0 / 0';
    const message = `the script's query ${oneLine(query)} ${fault}: ${cause}`;
    recording.notices.add({ level: 'warning', source: 'analyzer', code: 'MetricsMissing', message });
  }
}

/** A real Prometheus answers queries that ours cannot parse. */
function parsedOrNothing(query: string): Expression {
  try {
    return parsePromql(query);
  } catch (error) {
    if (error instanceof PromqlError) return parsePromql('0');
    throw error;
  }
}
