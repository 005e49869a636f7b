import type { MemberView } from '../../mocks/ingress/route-state.ts';
import { formatDuration } from '../../platform/duration.ts';
import { round } from '../../platform/numbers.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { ExpectationResult, Summary, TimelineEntry } from '../../reports/result.ts';
import type { CheckKind } from '../checks/check.ts';
import { CHECKS } from '../checks/checks.ts';
import type { Expectation } from '../scenario/scenario.ts';
import { type Recording, weightOfSubject } from './recording.ts';

export function judge(expectation: Expectation, recording: Recording): ExpectationResult {
  const { check, fields, line, fromMs, untilMs } = expectation;
  const kind = CHECKS[check] as CheckKind;
  const { passed, observed, saw, atMs } = kind.judge(fields, expectation, recording);
  const from = fromMs > 0 ? ` from ${formatDuration(fromMs)}` : '';
  const until = untilMs < recording.scenario.durationMs ? ` until ${formatDuration(untilMs)}` : '';
  return {
    description: kind.subject(fields) + from + until,
    check,
    line,
    fromSeconds: fromMs / 1000,
    untilSeconds: untilMs / 1000,
    passed,
    expected: kind.expected(fields),
    observed,
    saw,
    atSeconds: atMs === undefined ? undefined : atMs / 1000,
    explanation: passed || atMs === undefined ? undefined : explain(expectation, atMs, recording),
  };
}

/** What the analyzer last said of the check's subject. */
function explain({ check, fields }: Expectation, atMs: number, { decisions, scenario }: Recording): string | undefined {
  const route = fields.route as RouteRef | undefined;
  const decidedMs = Math.max(0, atMs - scenario.world.annotationDelay);
  const decision =
    route && decisions.findLast((made) => made.atMs <= decidedMs && routeId(made.route) === routeId(route));
  if (!decision) return undefined;
  const member = weightOfSubject(decision, fields);
  const said =
    check === 'capacity-reduction'
      ? `capacity reduction ${decision.reductionReason ?? 'is not enabled'}`
      : member && `${member.pod} ${member.reason}`;
  return said && `analyzer at ${formatDuration(decision.atMs)}: ${said}`;
}

export function summarize(recording: Recording): Summary {
  const window = { fromMs: recording.scenario.warmupMs, untilMs: recording.scenario.durationMs };
  const tally = recording.requestsIn(window);
  const { requests, completed, rejected, failed, unfinished, timedOut, retries } = tally;
  return {
    ...{ requests, completed, rejected, failed, unfinished, timedOut, retries },
    outputTokensPerSecond: round(tally.outputTokensPerSecond(window), 3),
    ttftMs: tally.ttft.distribution(),
    itlMs: tally.itl.distribution(),
    latencyMs: tally.latency.distribution(),
  };
}

export function timelineOf({ scenario, routes }: Recording): TimelineEntry[] {
  const timeline: TimelineEntry[] = [];
  const cursors = [...routes.values()].map((route) => ({ ...route, next: 0, weights: [] as Record<string, number>[] }));
  for (let atMs = scenario.periodMs; atMs <= scenario.durationMs; atMs += scenario.periodMs) {
    for (const cursor of cursors) {
      const before = cursor.next;
      while ((cursor.views[cursor.next]?.atMs ?? Infinity) <= atMs) cursor.next++;
      const view = cursor.views[cursor.next - 1]?.view;
      if (!view) continue;
      if (cursor.next !== before) cursor.weights = view.rules.map((rule) => Object.fromEntries(weightsOfRule(rule)));
      const { annotation, capacityReduction } = view;
      const { namespace, name: route } = cursor.ref;
      cursor.weights.forEach((weights, rule) => {
        timeline.push({ atSeconds: atMs / 1000, namespace, route, rule, annotation, weights, capacityReduction });
      });
    }
  }
  return timeline;
}

/** In percent, by pod. */
export function weightsOfRule(members: readonly MemberView[]): Map<string, number> {
  // A faulty ingress can hold a pod and its replacement, under one name.
  const percents = new Map<string, number>();
  for (const { pod, percent, hasLeft } of members) {
    if (!hasLeft) percents.set(pod, round((percents.get(pod) ?? 0) + percent, 6));
  }
  return percents;
}
