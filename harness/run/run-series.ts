import { getOrAdd } from '../../platform/grouping.ts';
import { round, sum } from '../../platform/numbers.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { SeriesEvent } from '../../reports/html/timeline.ts';
import type { ExpectationResult } from '../../reports/run/result.ts';
import type { Band, Percentiles, RequestSeries, RouteSeries, RuleSeries, RunSeries } from '../../reports/run/series.ts';
import type { TimeAxis } from '../model/charting.ts';
import type { LatencyHistogram } from '../model/latency-histogram.ts';
import { backendOf, inPodOrder } from '../model/pods.ts';
import { type Recording, weightsOfRule } from '../model/recording.ts';
import { backendNamesOf, type ScenarioEvent, type Window } from '../model/scenario.ts';
import type { Tally } from '../model/tally.ts';
import { momentsOf } from './moments.ts';

/** For the moments of all routes together. */
const MOMENT_CHARACTERS = 1_500_000;
const MAX_DESCRIPTION_CHARACTERS = 120;

/** Undefined unless the recording was made for it. `verdicts` begin with those of the scenario's checks, in order. */
export function seriesOf(recording: Recording, verdicts: readonly ExpectationResult[]): RunSeries | undefined {
  const { scenario, charting } = recording;
  if (!charting) return undefined;
  const { axis, gauges } = charting;

  const failuresOn = (route: RouteRef) =>
    verdicts.flatMap(({ passed, atSeconds, fromSeconds }, index) => {
      const subject = scenario.expectations[index]?.subject.route ?? route;
      return passed || routeId(subject) !== routeId(route) ? [] : Math.round((atSeconds ?? fromSeconds) * 1000);
    });
  const routes = [...recording.routes.values()].map(({ ref }): RouteSeries => {
    const stretches = stretchesOf(recording, ref);
    const reductions = stretches.map((stretch) => ({ ...stretch, value: stretch.view.capacityReduction }));
    const ruleCount = stretches.reduce((most, { view }) => Math.max(most, view.rules.length), 0);
    const characters = MOMENT_CHARACTERS / recording.routes.size;
    return {
      namespace: ref.namespace,
      name: ref.name,
      kind: ref.kind,
      rules: Array.from({ length: ruleCount }, (_, rule) => ruleSeriesOf(recording, axis, ref, rule)),
      capacityReduction: bandOf(reductions, axis),
      moments: momentsOf(recording, ref, { failuresMs: failuresOn(ref), characters }),
    };
  });

  const members = routes.flatMap(({ rules }) => rules.flatMap((rule) => rule.members.map(({ pod }) => pod)));
  const pods = inPodOrder(scenario, [...members, ...gauges.pods]).map((pod) => ({
    pod,
    backend: backendOf(pod),
    queue: gauges.column('queue', pod),
    kvPercent: gauges.column('kvPercent', pod),
  }));
  const backends = backendNamesOf(scenario).map((backend) => ({
    backend,
    readyPods: bandOf(recording.readyPodsOf(backend), axis),
  }));
  return {
    durationSeconds: scenario.durationMs / 1000,
    ...(scenario.recordedMetrics?.fidelity && { fidelity: scenario.recordedMetrics.fidelity.curves }),
    bucketSeconds: axis.bucketMs / 1000,
    buckets: axis.buckets.length,
    routes,
    pods,
    backends,
    requests: requestSeriesOf(axis.buckets.map((bucket) => recording.requestsIn(bucket))),
    queries: scenario.expectations.flatMap(({ needs: { query } }, index) =>
      query === undefined
        ? []
        : { description: verdicts[index]?.description ?? query, values: answersOf(query, recording, axis) },
    ),
    events: scenario.events.map(eventOf).sort((a, b) => a.atSeconds - b.atSeconds),
  };
}

function bandOf(spans: readonly (Window & { readonly value: number })[], axis: TimeAxis): Band {
  const builder = new BandBuilder(axis);
  for (const span of spans) builder.hold(span.value, span);
  return builder.band();
}

function answersOf(query: string, { answers, scenario }: Recording, axis: TimeAxis): Band {
  const band = new BandBuilder(axis, 6);
  for (const { atMs, values } of answers.get(query) ?? []) {
    for (const value of values.filter(Number.isFinite))
      band.hold(value, { fromMs: atMs, untilMs: atMs + scenario.world.scrapeInterval });
  }
  return band.band();
}

function eventOf({ do: action, atMs, untilMs, subject: { pod, backend, route }, fields }: ScenarioEvent): SeriesEvent {
  const { pod: _pod, backend: _backend, ...rest } = fields;
  const subject = [action, pod ?? backend, route && `on ${route.name}`].filter(Boolean).join(' ');
  const settings = Object.entries(rest)
    .filter(([, value]) => value === true || typeof value === 'number' || typeof value === 'string')
    .map(([name, value]) => (value === true ? name : `${name} ${value}`));
  const whole = [...[subject, ...settings].join(', ')];
  return {
    atSeconds: atMs / 1000,
    untilSeconds: untilMs === undefined ? undefined : untilMs / 1000,
    action,
    description:
      whole.slice(0, MAX_DESCRIPTION_CHARACTERS).join('') + (whole.length > MAX_DESCRIPTION_CHARACTERS ? '…' : ''),
  };
}

/** What each pod of a rule was meant to get, beside what it got. */
function ruleSeriesOf(recording: Recording, axis: TimeAxis, route: RouteRef, rule: number): RuleSeries {
  const weights = new Map<string, BandBuilder>();
  for (const { view, ...stretch } of stretchesOf(recording, route)) {
    for (const [pod, percent] of weightsOfRule(view.rules[rule] ?? [])) {
      const builder = getOrAdd(weights, pod, () => new BandBuilder(axis));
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
function stretchesOf(recording: Recording, route: RouteRef) {
  const { durationMs } = recording.scenario;
  const views = recording.viewsIn(route, { fromMs: 0, untilMs: durationMs });
  return views.map(({ atMs, view }, index) => ({ view, fromMs: atMs, untilMs: views[index + 1]?.atMs ?? durationMs }));
}

/** From the tally of each bucket. */
function requestSeriesOf(tallies: readonly Tally[]): RequestSeries {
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

interface Cell {
  last: number;
  min: number;
  max: number;
  area: number;
  heldMs: number;
}

/** Sorts a value that changes in steps into buckets. However short a step is, it shows in the extremes. */
class BandBuilder {
  private readonly cells: (Cell | undefined)[];

  constructor(
    private readonly axis: TimeAxis,
    private readonly decimals = 2,
  ) {
    this.cells = axis.buckets.map(() => undefined);
  }

  hold(value: number, { fromMs, untilMs }: Window): void {
    const { buckets, bucketMs } = this.axis;
    for (let index = Math.floor(fromMs / bucketMs); index < buckets.length; index++) {
      const bucket = buckets[index] as Window;
      const heldMs = Math.min(untilMs, bucket.untilMs) - Math.max(fromMs, bucket.fromMs);
      if (heldMs <= 0) return;
      const cell = this.cells[index] ?? { last: value, min: value, max: value, area: 0, heldMs: 0 };
      this.cells[index] = cell;
      cell.min = Math.min(cell.min, value);
      cell.max = Math.max(cell.max, value);
      cell.last = value;
      cell.area += value * heldMs;
      cell.heldMs += heldMs;
    }
  }

  band(): Band {
    const column = (read: (cell: Cell) => number) =>
      this.cells.map((cell) => (cell ? round(read(cell), this.decimals) : null));
    return {
      min: column(({ min }) => min),
      mean: column(({ area, heldMs }) => area / heldMs),
      max: column(({ max }) => max),
      last: column(({ last }) => last),
    };
  }
}
