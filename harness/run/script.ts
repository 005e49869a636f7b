import { PromqlError } from '../../mocks/prometheus/promql/error.ts';
import { type Clock, every } from '../../platform/clock.ts';
import type { InstantQuery } from '../../platform/metrics-query.ts';
import { CHECKS } from '../checks/checks.ts';
import type { Undo } from '../events/event.ts';
import { EVENTS } from '../events/events.ts';
import { Overlaps } from './overlaps.ts';
import type { QueryAnswer, Recording } from './recording.ts';
import type { Stage } from './stage.ts';

/** At one instant, what ends does so before anything begins. Otherwise the file's order holds. */
export function scheduleEvents(stage: Stage): void {
  const { events } = stage.scenario;
  const shared = { ...stage, overlaps: new Overlaps() };
  const undos: Promise<Undo | undefined>[] = [];
  events.forEach(({ untilMs }, index) => {
    if (untilMs !== undefined) stage.clock.at(untilMs, async () => (await undos[index])?.());
  });
  events.forEach((event, index) => {
    stage.clock.at(event.atMs, async () => {
      undos[index] = Promise.resolve(EVENTS[event.do]?.start(event.fields, shared, event.untilMs !== undefined));
      await undos[index];
    });
  });
}

/** Asks each check's query when its window opens and then once a scrape interval, so that it sees every sample. */
export function scheduleQueries(clock: Clock, query: InstantQuery, recording: Recording): void {
  const { expectations, world } = recording.scenario;
  for (const { check, fields, fromMs, untilMs } of expectations) {
    const promql = CHECKS[check]?.query?.(fields);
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
