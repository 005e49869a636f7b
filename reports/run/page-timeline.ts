import { type CheckWindow, type Column, PALETTE_SIZE, type Timeline, type View } from '../html/timeline.ts';
import { across, median, type Rival, sum } from './chart-lines.ts';
import { capacityChart, gaugeCharts, latencyCharts, queryCharts, readyPodsChart } from './load-charts.ts';
import { describeRun } from './repeat-wording.ts';
import type { Judged } from './repeats.ts';
import type { ExpectationResult } from './result.ts';
import type { MemberSeries, PodSeries, RouteSeries, RuleSeries, RunDetail, RunSeries } from './series.ts';
import { backendWeightCharts, podWeightChart } from './weight-charts.ts';

interface ChartInput {
  readonly series: RunSeries;
  readonly rivals: readonly Rival<RunSeries>[];
  /** Texts that name the pods that matter, the most telling first. */
  readonly subjects: readonly string[];
}

interface Place {
  readonly route: RouteSeries;
  readonly rule: RuleSeries;
  readonly routeIndex: number;
  readonly ruleIndex: number;
}

function narrowed<From, To>(rivals: readonly Rival<From>[], part: (series: From) => To | undefined): Rival<To>[] {
  return rivals.map(({ policy, series }) => ({ policy, series: series && part(series) }));
}

export function runTimeline(
  { result, baselines }: Omit<RunDetail, 'result'> & { result: Judged },
  series: RunSeries,
): Timeline {
  // The moment at which a check failed in another run is none of this one's.
  const expectations = result.expectations.map((check) =>
    check.failure && check.failure.replay !== result.replay
      ? { ...check, saw: `${check.saw} on ${describeRun(check.failure)}`, atSeconds: undefined }
      : check,
  );
  const subjects = [
    ...expectations.filter(({ passed }) => !passed),
    ...series.events,
    ...expectations.filter(({ passed }) => passed),
  ].map(({ description }) => description);
  const rivals = baselines.map((baseline) => ({ policy: baseline.result.policy, series: baseline.series }));
  const input = { series, rivals, subjects };
  const places = series.routes.flatMap((route, routeIndex) =>
    route.rules.map((rule, ruleIndex) => ({ route, rule, routeIndex, ruleIndex })),
  );
  const isOneRuleAll =
    places.length === 1 && places[0]?.rule.requests.arrived.join() === series.requests.arrived.join();
  return {
    fromSeconds: 0,
    untilSeconds: series.durationSeconds,
    stepSeconds: series.bucketSeconds,
    steps: series.buckets,
    views: [...places.map((place) => ruleView(place, input)), ...(isOneRuleAll ? [] : [wholeView(input)])],
    moments: series.routes.map(({ moments }) => moments),
    events: series.events,
    checks: expectations.map((check) => windowOf(check, isOneRuleAll ? 0 : viewOf(check, places))),
  };
}

function ruleView({ route, rule, routeIndex, ruleIndex }: Place, { series, rivals, subjects }: ChartInput): View {
  const isSameRoute = ({ kind, namespace, name }: RouteSeries) =>
    kind === route.kind && namespace === route.namespace && name === route.name;
  const rivalRules = narrowed(rivals, ({ routes }) => routes.find(isSameRoute)?.rules[ruleIndex]);
  const rivalRequests = narrowed(rivalRules, ({ requests }) => requests);
  const names = new Set(rule.members.map(({ pod }) => pod));
  const membersAmong = ({ pods }: { pods: readonly PodSeries[] }) => pods.filter(({ pod }) => names.has(pod));
  const backendsAmong = ({ backends }: RunSeries) =>
    backends.filter(({ backend }) => rule.members.some((member) => member.backend === backend));
  const focus = inFocus(rule.members, subjects);
  const pods = focus.map(({ pod }) => pod);
  const split = { rule, bucketSeconds: series.bucketSeconds, rivals: rivalRules };
  const charts = [
    podWeightChart(split, focus, byInterest(rule.members, subjects)[0]?.pod),
    ...backendWeightCharts(split),
    ...gaugeCharts(membersAmong(series), pods, narrowed(rivals, membersAmong)),
    ...latencyCharts(rule.requests, rivalRequests),
    capacityChart(route.capacityReduction, rule.requests, rivalRequests),
    readyPodsChart(backendsAmong(series), narrowed(rivals, backendsAmong)),
    ...queryCharts(series),
  ];
  const which = route.rules.length > 1 ? `, rule ${ruleIndex}` : '';
  return { title: `${route.kind} ${route.namespace}/${route.name}${which}`, route: routeIndex, pods, charts };
}

function wholeView({ series, rivals, subjects }: ChartInput): View {
  const names = series.pods.map(({ pod }) => pod);
  const named = names.filter((name) => subjects.some((subject) => mentions(subject, name)));
  const pods = names.length <= PALETTE_SIZE ? names : named.slice(0, PALETTE_SIZE);
  const rivalRequests = narrowed(rivals, ({ requests }) => requests);
  const rivalPods = narrowed(rivals, (theirs) => theirs.pods);
  const charts = [
    ...gaugeCharts(series.pods, pods, rivalPods),
    ...latencyCharts(series.requests, rivalRequests),
    capacityChart(undefined, series.requests, rivalRequests),
    readyPodsChart(
      series.backends,
      narrowed(rivals, ({ backends }) => backends),
    ),
    ...queryCharts(series),
  ];
  return { title: 'All of the load', isWhole: true, route: series.routes.length === 1 ? 0 : undefined, pods, charts };
}

/** The view of the check's rule. One about several rules, or about no route, gets that of all the load. */
function viewOf({ subject: { route, rule, pod, backend } = {} }: ExpectationResult, places: readonly Place[]): number {
  const ofRoute = places.filter((place) =>
    (['kind', 'namespace', 'name'] as const).every((key) => place.route[key] === route?.[key]),
  );
  const hasMember = (place: Place) =>
    place.rule.members.some((member) => (pod ? member.pod === pod : member.backend === backend));
  const found = ofRoute[rule ?? -1] ?? ofRoute.find(hasMember) ?? (ofRoute.length === 1 ? ofRoute[0] : undefined);
  return found ? places.indexOf(found) : places.length;
}

function windowOf(expectation: ExpectationResult, view: number): CheckWindow {
  const { check, description, passed, expected, saw, fromSeconds, untilSeconds, atSeconds } = expectation;
  const outcome = `expected ${expected}, saw ${saw}`;
  return { check, description, passed, outcome, fromSeconds, untilSeconds, atSeconds, view };
}

const MAX_BESIDE_A_BAND = 4;

/** Whether the name stands in the text as a word: `llama-1` does not in `llama-10`. */
export const mentions = (text: string, name: string) => ` ${text} `.replace(/[,:]/g, ' ').includes(` ${name} `);

/**
 * The members that get a line of their own: all of a few. Of many, those that `subjects` name, earliest subject first,
 * and then those whose weight strays furthest from the rest.
 */
function inFocus(members: readonly MemberSeries[], subjects: readonly string[]): readonly MemberSeries[] {
  if (members.length <= PALETTE_SIZE) return members;
  return byInterest(members, subjects).slice(0, MAX_BESIDE_A_BAND);
}

function byInterest(members: readonly MemberSeries[], subjects: readonly string[]): MemberSeries[] {
  const usual = across(
    members.map(({ weight }) => weight.mean),
    median,
  );
  const strayOf = (weights: Column) =>
    sum(weights.map((weight, at) => (weight === null ? 0 : Math.abs(weight - (usual[at] ?? 0)))));
  return members
    .map((member) => {
      const named = subjects.findIndex((subject) => mentions(subject, member.pod));
      return { member, rank: named < 0 ? subjects.length : named, stray: strayOf(member.weight.mean) };
    })
    .sort((a, b) => a.rank - b.rank || b.stray - a.stray)
    .map(({ member }) => member);
}
