import { round } from '../../../platform/numbers.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { RuleSeries } from '../../../reports/series.ts';
import type { Recording } from '../recording.ts';
import { weightsOfRule } from '../results.ts';
import { BandBuilder } from './band.ts';
import { backendOf, inPodOrder } from './pod-names.ts';
import { requestSeriesOf } from './request-series.ts';
import type { TimeAxis } from './time-axis.ts';

/** What each pod of a rule was meant to get, beside what it got. */
export function ruleSeriesOf(recording: Recording, axis: TimeAxis, route: RouteRef, rule: number): RuleSeries {
  const weights = new Map<string, BandBuilder>();
  for (const { view, ...stretch } of stretchesOf(recording, route)) {
    for (const [pod, percent] of weightsOfRule(view.rules[rule] ?? [])) {
      const builder = weights.get(pod) ?? new BandBuilder(axis);
      weights.set(pod, builder);
      builder.hold(percent, stretch);
    }
  }

  const tallies = axis.buckets.map((bucket) => recording.requestsIn(bucket, { route, rule }));
  const requests = requestSeriesOf(tallies);
  const pods = inPodOrder(recording.scenario, [...weights.keys(), ...tallies.flatMap(({ pods }) => [...pods.keys()])]);
  const members = pods.map((pod) => ({
    pod,
    backend: backendOf(pod),
    weight: (weights.get(pod) ?? new BandBuilder(axis)).band(),
    share: requests.admitted.map((all, index) =>
      all === 0 ? null : round((100 * (tallies[index]?.pods.get(pod)?.admitted ?? 0)) / all, 2),
    ),
  }));
  return { members, requests };
}

/** Each view of a route, with the time for which it held. */
export function stretchesOf(recording: Recording, route: RouteRef) {
  const { durationMs } = recording.scenario;
  const views = recording.viewsIn(route, { fromMs: 0, untilMs: durationMs });
  return views.map(({ atMs, view }, index) => ({ view, fromMs: atMs, untilMs: views[index + 1]?.atMs ?? durationMs }));
}
