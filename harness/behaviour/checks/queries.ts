import { PromqlError } from '../../../mocks/prometheus/promql/error.ts';
import { type Clock, every } from '../../../platform/clock.ts';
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
    return { atMs, values: [], error: error instanceof PromqlError ? error.message : undefined };
  }
}
