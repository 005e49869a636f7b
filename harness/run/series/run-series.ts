import { type RouteRef, routeId } from '../../../platform/routes.ts';
import type { SeriesEvent } from '../../../reports/html/timeline.ts';
import type { ExpectationResult } from '../../../reports/run/result.ts';
import type { Band, RouteSeries, RunSeries } from '../../../reports/run/series.ts';
import type { TimeAxis } from '../../model/charting.ts';
import { backendOf, inPodOrder } from '../../model/pods.ts';
import type { Recording } from '../../model/recording.ts';
import type { ScenarioEvent } from '../../model/scenario.ts';
import { backendNamesOf } from '../../model/scenario.ts';
import { BandBuilder } from './band.ts';
import { momentsOf } from './moments.ts';
import { requestSeriesOf, ruleSeriesOf, stretchesOf } from './rule-series.ts';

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
    const reduction = new BandBuilder(axis);
    let ruleCount = 0;
    for (const { view, ...stretch } of stretchesOf(recording, ref)) {
      reduction.hold(view.capacityReduction, stretch);
      ruleCount = Math.max(ruleCount, view.rules.length);
    }
    const characters = MOMENT_CHARACTERS / recording.routes.size;
    return {
      namespace: ref.namespace,
      name: ref.name,
      kind: ref.kind,
      rules: Array.from({ length: ruleCount }, (_, rule) => ruleSeriesOf(recording, axis, ref, rule)),
      capacityReduction: reduction.band(),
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
  const backends = backendNamesOf(scenario).map((backend) => {
    const ready = new BandBuilder(axis);
    for (const span of recording.readyPodsOf(backend)) ready.hold(span.value, span);
    return { backend, readyPods: ready.band() };
  });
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
