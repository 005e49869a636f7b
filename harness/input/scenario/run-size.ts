import { formatDuration } from '../../../platform/duration.ts';
import { sum } from '../../../platform/numbers.ts';
import { LIMITS } from '../../model/limits.ts';
import type { LoadPlan, Window } from '../../model/scenario.ts';
import type { Field } from '../document/field.ts';

const spelt = (count: number) => Math.round(count).toLocaleString('en-US');

/** A closed loop counts for nothing, since the pods set its pace. */
function expectedRequests({ arrivals, fromMs, untilMs }: LoadPlan): number {
  const windowMs = untilMs - fromMs;
  if (arrivals.kind === 'concurrency') return 0;
  if (arrivals.kind === 'trace') return arrivals.repeatedRequests(windowMs);
  const { perSecond, finalPerSecond = perSecond, burst, session: { turns = 1 } = {} } = arrivals;
  const mostTurns = typeof turns === 'number' ? turns : 'max' in turns ? turns.max : turns.mean;
  const burstMs = burst
    ? Math.floor(windowMs / burst.everyMs) * burst.forMs + Math.min(burst.forMs, windowMs % burst.everyMs)
    : 0;
  return (
    (mostTurns * (((windowMs - burstMs) * (perSecond + finalPerSecond)) / 2 + burstMs * (burst?.perSecond ?? 0))) / 1000
  );
}

interface RunSize {
  readonly durationMs: number;
  readonly pods: number;
  /** The shorter of the schedule and the scrape interval. */
  readonly stepMs: number;
  readonly load: readonly LoadPlan[];
  readonly checks: readonly Window[];
}

/** Reports values that are each within their limit, and together make a run that would never end. */
export function checkRunSize(root: Field, { durationMs, pods, stepMs, load, checks }: RunSize): void {
  const requests = sum(load.map(expectedRequests));
  if (requests > LIMITS.requests) {
    const limit = `the limit is ${spelt(LIMITS.requests)}, so lower the rate or the duration`;
    root.at('load').report(`sends about ${spelt(requests)} requests; ${limit}`);
  }
  const edges = new Set(checks.flatMap(({ fromMs, untilMs }) => [fromMs, untilMs])).size;
  if (edges > LIMITS.windowEdges) {
    root
      .at('expect')
      .report(`has windows that start or end at ${edges} different times; the limit is ${LIMITS.windowEdges}`);
  }
  const readings = (pods * durationMs) / stepMs;
  if (readings > LIMITS.podReadings) {
    const cause = `reading ${pods} pods every ${formatDuration(stepMs)} makes ${spelt(readings)} readings`;
    const longest = formatDuration(Math.floor(LIMITS.podReadings / pods) * stepMs);
    root.at('duration').report(`${cause}; the limit is ${spelt(LIMITS.podReadings)}, which allows ${longest}`);
  }
}
