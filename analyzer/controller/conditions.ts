import { nameOf } from '../../platform/members.ts';
import type { Capacity, RouteOutcome } from '../decide/decide.ts';
import { SCRIPT_FAILED } from '../script/scripts.ts';
import type { Condition } from './status.ts';

/** A list that stays short however large the pool is. */
function some(items: readonly string[]): string {
  return items.slice(0, 5).join('; ') + (items.length > 5 ? `; and ${items.length - 5} more` : '');
}

export const ACCEPTED: Condition = { type: 'Accepted', holds: true, reason: 'Accepted', message: 'the spec is valid' };

export function refused(reason: string, message: string): Condition {
  return { type: 'Accepted', holds: false, reason, message };
}

export interface RouteFault {
  readonly reason: 'RouteNotFound' | 'RouteClaimed' | 'ServiceNotFound' | 'TotalTooSmall' | 'WriteFailed';
  readonly message: string;
}

export function routesResolved(faults: readonly RouteFault[]): Condition {
  const [first] = faults;
  return {
    type: 'RoutesResolved',
    holds: !first,
    reason: first?.reason ?? 'Resolved',
    message: first ? some(faults.map(({ message }) => message)) : 'every route has weights',
  };
}

/** An age grows in every cycle, and each new message costs a status write and an Event. */
const withoutAge = (why: string) => why.replace(/metrics that are \S+ old/, 'stale metrics');

export function metricsAvailable(outcomes: readonly Capacity[], failure: string | undefined): Condition {
  const type = 'MetricsAvailable';
  if (failure) return { type, holds: false, reason: 'DataSourceFailed', message: failure };
  const lacking = new Set(
    outcomes.flatMap(({ unknown }) => unknown.map(({ member, why }) => `${nameOf(member)} has ${withoutAge(why)}`)),
  );
  if (lacking.size > 0) return { type, holds: false, reason: 'MetricsMissing', message: some([...lacking]) };
  return { type, holds: true, reason: 'MetricsFresh', message: 'every ready pod has fresh metrics' };
}

export function podsServing(outcomes: readonly Pick<RouteOutcome, 'faulty'>[]): Condition {
  const type = 'PodsServing';
  const faults = new Set(
    outcomes.flatMap(({ faulty = [] }) => faulty.map(({ member, why }) => `${nameOf(member)} ${why}`)),
  );
  if (faults.size > 0) return { type, holds: false, reason: 'PodNotServing', message: some([...faults]) };
  return { type, holds: true, reason: 'PodsServing', message: 'no ready pod is known to fail or hang' };
}

export function scriptSucceeded(failures: readonly string[]): Condition {
  const type = 'ScriptSucceeded';
  if (failures.length > 0) return { type, holds: false, reason: SCRIPT_FAILED, message: some([...new Set(failures)]) };
  return { type, holds: true, reason: 'ScriptSucceeded', message: 'the script gave valid weights' };
}

export function capacityReduced(routes: readonly { id: string; outcome: Capacity }[]): Condition {
  const reduced = routes.flatMap(({ id, outcome: { reduction } }) =>
    reduction ? `${id} is reduced by ${reduction.percent}%, to ${reduction.connectionLimit} connections` : [],
  );
  const holds = reduced.length > 0;
  const message = holds ? some(reduced) : 'no route is reduced';
  return { type: 'CapacityReduced', holds, reason: holds ? 'PoolSaturated' : 'NotReduced', message };
}
