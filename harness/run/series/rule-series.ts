import { round, sum } from '../../../platform/numbers.ts';
import type { RouteRef } from '../../../platform/routes.ts';
import type { Percentiles, RequestSeries, RuleSeries } from '../../../reports/run/series.ts';
import type { TimeAxis } from '../../model/charting.ts';
import type { LatencyHistogram } from '../../model/latency-histogram.ts';
import { backendOf, inPodOrder } from '../../model/pods.ts';
import { type Recording, weightsOfRule } from '../../model/recording.ts';
import type { Tally } from '../../model/tally.ts';
import { BandBuilder } from './band.ts';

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

/** From the tally of each bucket. */
export function requestSeriesOf(tallies: readonly Tally[]): RequestSeries {
  return {
    arrived: tallies.map(({ requests }) => requests),
    rejected: tallies.map(({ rejected }) => rejected),
    failed: tallies.map(({ failed }) => failed),
    unfinished: tallies.map(({ unfinished }) => unfinished),
    admitted: tallies.map(({ pods }) => sum([...pods.values()].map(({ admitted }) => admitted))),
    ttftMs: percentilesOf(tallies.map(({ ttft }) => ttft)),
    itlMs: percentilesOf(tallies.map(({ itl }) => itl)),
    latencyMs: percentilesOf(tallies.map(({ latency }) => latency)),
  };
}

function percentilesOf(histograms: readonly LatencyHistogram[]): Percentiles {
  const column = (percentile: number) =>
    histograms.map((histogram) => {
      const valueMs = histogram.percentileMs(percentile);
      return valueMs === null ? null : Number(valueMs.toPrecision(4));
    });
  return { p50: column(50), p95: column(95), p99: column(99), max: column(100) };
}
