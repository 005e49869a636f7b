import type { Decision } from '../../../analyzer/ports/ports.ts';
import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { RouteView } from '../../../mocks/ingress/route-state.ts';
import { parseDuration } from '../../../platform/duration.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import { type RouteRef, routeId } from '../../../platform/routes.ts';
import type { Recording } from '../../model/recording.ts';
import { everyObject, type Subject, type Window } from '../../model/scenario.ts';
import { isSubject } from '../../model/tally.ts';
import type { Gap } from './check.ts';

const ALWAYS: Window = { fromMs: 0, untilMs: Infinity };

/** The whole run is a gap, where there is a reason. */
export const throughout = (why: string | false | undefined): Gap[] => (why ? [{ ...ALWAYS, why }] : []);

/** Each state holds until the next. Those with a reason are gaps. */
export function gapsOf(states: Iterable<{ atMs: number; why: string | false | undefined }>): Gap[] {
  const gaps: Gap[] = [];
  let open: { atMs: number; why: string } | undefined;
  // Of several states at one instant, only the last ever holds.
  for (const [atMs, why] of [
    ...new Map(Array.from(states, ({ atMs, why }) => [atMs, why])),
    [Infinity, false] as const,
  ]) {
    if (open?.why === why) continue;
    if (open) gaps.push({ fromMs: open.atMs, untilMs: atMs, why: open.why });
    open = why ? { atMs, why } : undefined;
  }
  return gaps;
}

export function viewGaps(route: RouteRef, recording: Recording, whyOf: (view: RouteView) => string | false): Gap[] {
  return gapsOf(recording.viewsIn(route, ALWAYS).map(({ atMs, view }) => ({ atMs, why: whyOf(view) })));
}

export function routeGaps({ route, rule }: Subject, recording: Recording): Gap[] {
  if (!route) return [];
  const missing = 'the route did not exist';
  const whyOf = ({ rules, pickedRules }: RouteView) => {
    if (pickedRules?.includes(rule ?? 0)) return 'an endpoint picker chose the pods, so they had no weights';
    return rules.length === 0 ? missing : !rules[rule ?? 0] && `the route had no rule ${rule}`;
  };
  const views = recording.viewsIn(route, ALWAYS).map(({ atMs, view }) => ({ atMs, why: whyOf(view) }));
  return gapsOf([{ atMs: 0, why: missing }, ...views]);
}

/** Whether it is no longer than the analyzer needs to answer a change. */
export function isWaitForCycle({ fromMs, untilMs }: Window, { scenario, discoveryMs }: Recording): boolean {
  return untilMs - fromMs <= scenario.periodMs + scenario.world.annotationDelay + discoveryMs;
}

/** Where a route has no annotation. The wait for its first is no gap. */
export function unannotated(route: RouteRef, recording: Recording): Gap[] {
  const firstMs = recording.viewsIn(route, ALWAYS)[0]?.atMs;
  return viewGaps(route, recording, ({ annotation }) => annotation === null && 'the route had no annotation').filter(
    (gap) => gap.fromMs !== firstMs || !isWaitForCycle(gap, recording),
  );
}

/** Where a route has no weights that can be read. */
export function annotationGaps(subject: Subject & { route: RouteRef }, recording: Recording): Gap[] {
  return [
    ...routeGaps(subject, recording),
    ...unannotated(subject.route, recording),
    ...viewGaps(
      subject.route,
      recording,
      ({ isUnreadable }) => isUnreadable === true && 'the route had no readable annotation',
    ),
  ];
}

/** For traffic. A faulty ingress can go on sending to a pod that has gone, so a limit of 0 is a claim about just that. */
export function trafficGaps(check: Subject & { max?: number | undefined }, recording: Recording): Gap[] {
  return podGaps(check, recording).filter(({ fromMs }) => check.max !== 0 || fromMs === 0);
}

/** Where the subject's pod, or all of its backend's, are not there. */
export function podGaps({ pod, backend }: Subject, recording: Recording): Gap[] {
  if (pod === undefined && backend === undefined) return [];
  const why = pod === undefined ? `${backend} had no pod` : `${pod} did not exist`;
  const present = new Set<string>();
  const states = recording
    .changesOf({ pod, backend })
    .filter((change) => isSubject({ pod, backend }, change.pod, change.backend.names))
    .map((change) => {
      if (change.state === 'gone') present.delete(change.pod);
      else present.add(change.pod);
      return { atMs: change.atMs, why: present.size === 0 && why };
    });
  return gapsOf([{ atMs: 0, why }, ...states]);
}

/** The specs, as written, of the analyzers that name a route. */
export function specsOn(route: RouteRef, { scenario }: Recording): unknown[] {
  const namesRoute = (application: unknown) => routeId(application as RouteRef) === routeId(route);
  return everyObject(scenario)
    .filter((object) => object.kind === ANALYZER_KIND && listAt(object, 'spec', 'applications').some(namesRoute))
    .map(({ spec }) => spec);
}

/** One cycle may be late, and the next may fail. */
const MISSED_CYCLES = 3;

/** The end of the window, where the analyzer stopped making such decisions and did not come back. */
export function lapseGaps(decisions: readonly Decision[], window: Window, recording: Recording, why: string): Gap[] {
  const { scenario, discoveryMs } = recording;
  const schedulesMs = everyObject(scenario)
    .filter(({ kind }) => kind === ANALYZER_KIND)
    .map((object) => parseDuration(textAt(object, 'spec', 'schedule') ?? '') ?? 0);
  const cycleMs = Math.max(scenario.periodMs, ...schedulesMs);
  const lastMs = decisions.findLast(({ atMs }) => atMs < window.untilMs)?.atMs ?? Infinity;
  const hasLapsed = window.untilMs - lastMs > MISSED_CYCLES * cycleMs + discoveryMs;
  return hasLapsed ? [{ fromMs: lastMs + cycleMs, untilMs: window.untilMs, why }] : [];
}

/** Where a rule has no pod at all, and so no weight to judge. */
export function emptyRuleGaps({ route, rule = 0 }: Subject & { route: RouteRef }, recording: Recording): Gap[] {
  return viewGaps(route, recording, ({ rules }) => rules[rule]?.length === 0 && 'the rule had no pod');
}

/** Where nothing could have reduced a route's capacity.  */
export function reductionGaps(route: RouteRef, recording: Recording): Gap[] {
  if (recording.foreignAnalyzer) return throughout("someone else's analyzer does not show its capacity reduction");
  const decisions = recording.decisionsOn(route);
  const isPinned = recording.viewsIn(route, ALWAYS).some(({ view }) => view.capacityReduction > 0);
  if (decisions.length === 0 && isPinned) return [];
  const off = 'capacity reduction was not enabled';
  const states = decisions.map(({ atMs, reductionReason }) => ({ atMs, why: reductionReason === undefined && off }));
  const before = { fromMs: 0, untilMs: decisions[0]?.atMs ?? Infinity, why: 'no analyzer looked after the route' };
  return [
    ...routeGaps({ route }, recording),
    ...(isWaitForCycle(before, recording) ? [] : [before]),
    ...gapsOf(states),
  ];
}
