import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import { type Clock, every } from '../../../platform/clock.ts';
import { type Cluster, qualifiedName } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import type { InstantQuery } from '../../../platform/metrics-query.ts';
import type { QueryAnswer, Recording } from '../../model/recording.ts';

/** Asks each check's query when its window opens and then once a scrape interval, so that it sees every sample. */
export function scheduleQueries(clock: Clock, query: InstantQuery, recording: Recording): void {
  const { expectations, world } = recording.scenario;
  for (const { needs, fromMs, untilMs } of expectations) {
    const promql = needs.query;
    if (promql === undefined) continue;
    const answers = recording.answers.get(promql) ?? [];
    recording.answers.set(promql, answers);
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
