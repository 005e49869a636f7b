import { namespaceOf } from '../../platform/cluster.ts';
import { clamp, sum } from '../../platform/numbers.ts';
import { backendRefsByRule, isRouteKind } from '../../platform/routes.ts';
import { everyObject, maxPodsOf, type Scenario, type Window } from './scenario.ts';

/** At about five bytes of JSON each. */
const MAX_VALUES = 400_000;
const MAX_BUCKETS = 360;
const MIN_BUCKETS = 12;
/** A shorter bucket holds too few requests for a share or a percentile. Only a short run gets one. */
const USUAL_MIN_MS = 5000;
const BUCKETS_OF_A_SHORT_RUN = 30;
const ROUND_SECONDS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800];
const HOUR_MS = 3_600_000;
const COLUMNS = { ofPod: 2, ofMember: 4, ofRule: 20 };

export interface TimeAxis {
  readonly bucketMs: number;
  readonly buckets: readonly Window[];
}

/** It depends on the scenario alone, so the baselines of a run have the same one. */
export function timeAxisOf(scenario: Scenario): TimeAxis {
  const { durationMs } = scenario;
  const most = clamp(Math.floor(MAX_VALUES / columnsOf(scenario)), MIN_BUCKETS, MAX_BUCKETS);
  const leastMs = Math.max(durationMs / most, Math.min(USUAL_MIN_MS, durationMs / BUCKETS_OF_A_SHORT_RUN));
  const roundMs = ROUND_SECONDS.map((seconds) => seconds * 1000).find((lengthMs) => lengthMs >= leastMs);
  const bucketMs = roundMs ?? Math.ceil(leastMs / HOUR_MS) * HOUR_MS;
  const buckets = Array.from({ length: Math.ceil(durationMs / bucketMs) }, (_, index) => ({
    fromMs: index * bucketMs,
    untilMs: Math.min(durationMs, (index + 1) * bucketMs),
  }));
  return { bucketMs, buckets };
}

/** With every backend and route at its largest. */
function columnsOf(scenario: Scenario): number {
  const podsByBackend = new Map(scenario.backends.map((backend) => [backend.name, maxPodsOf(scenario, backend)]));
  const podsOf = (backend: string) => podsByBackend.get(backend) ?? 0;
  const columnsByRoute = new Map<string, number>();
  for (const route of everyObject(scenario).filter(({ kind }) => isRouteKind(kind))) {
    const id = `${route.kind} ${namespaceOf(route)}/${route.metadata.name}`;
    const members = backendRefsByRule(route).map((refs) => sum(refs.map(({ name }) => podsOf(name))));
    const columns = members.length * COLUMNS.ofRule + sum(members) * COLUMNS.ofMember;
    columnsByRoute.set(id, Math.max(columns, columnsByRoute.get(id) ?? 0));
  }
  return sum([...podsByBackend.values()]) * COLUMNS.ofPod + sum([...columnsByRoute.values()]);
}
