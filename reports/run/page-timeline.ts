import { pairUp } from '../../platform/grouping.ts';
import { type CheckWindow, type Column, type Line, PALETTE_SIZE, type Timeline, type View } from '../html/timeline.ts';
import {
  across,
  backendsOf,
  backendWeightCharts,
  type Compared,
  type Load,
  loadCharts,
  middleOf,
  podWeightChart,
  sum,
} from './charts.ts';
import type { ExpectationResult } from './result.ts';
import type { MemberSeries, RouteSeries, RuleSeries, RunDetail, RunSeries } from './series.ts';

/** Each word in the descriptions of checks and events, with the index of the first that has it. A pod named early gets a line. */
type Mentions = ReadonlyMap<string, number>;

/** One rule of one run. */
interface Place {
  readonly series: RunSeries;
  readonly route: RouteSeries;
  readonly rule: RuleSeries;
  readonly routeIndex: number;
  readonly ruleIndex: number;
}

const placesIn = (series: RunSeries): Place[] =>
  series.routes.flatMap((route, routeIndex) =>
    route.rules.map((rule, ruleIndex) => ({ series, route, rule, routeIndex, ruleIndex })),
  );

const idOf = ({ route }: Place) => `${route.kind} ${route.namespace}/${route.name}`;
const titleOf = (place: Place) => idOf(place) + (place.route.rules.length > 1 ? `, rule ${place.ruleIndex}` : '');

/** An earlier version may have had its rules in another order, or its routes under other names. */
function pairedPlaces(theirs: readonly Place[], own: readonly Place[]) {
  const [theirIds, ownIds] = [new Set(theirs.map(idOf)), new Set(own.map(idOf))];
  const routeOf = (place: Place) => (theirIds.has(idOf(place)) && ownIds.has(idOf(place)) ? idOf(place) : '');
  return pairUp(
    theirs,
    own,
    (place) => `${routeOf(place)} ${backendsOf(place.rule)}`,
    (place) => `${routeOf(place)} ${place.rule.requests.arrived}`,
    routeOf,
  );
}

/** Of more pods than there are colours, this many get a line, and the rest form a band. */
const MAX_BESIDE_A_BAND = 4;
const MAX_STEPS = 3600;
const commonDivisor = (a: number, b: number): number => (b === 0 ? a : commonDivisor(b, a % b));

/** Runs of different lengths have different buckets. On steps that divide both, every value keeps its time. */
function onOneAxis(views: readonly View[], own: RunSeries, theirs: RunSeries) {
  const untilSeconds = Math.max(own.durationSeconds, theirs.durationSeconds);
  const divisor = commonDivisor(own.bucketSeconds, theirs.bucketSeconds);
  const stepSeconds = divisor * Math.ceil(untilSeconds / divisor / MAX_STEPS);
  const times = Array.from({ length: Math.ceil(untilSeconds / stepSeconds) }, (_, step) => step * stepSeconds);
  const moved = ({ values, range, delivered, ...line }: Line): Line => {
    const { bucketSeconds, durationSeconds } = line.isDashed ? theirs : own;
    const move = (column: Column) =>
      times.map((seconds) =>
        seconds < durationSeconds ? (column[Math.floor(seconds / bucketSeconds)] ?? null) : null,
      );
    return {
      ...line,
      values: move(values),
      range: range && { low: move(range.low), high: move(range.high) },
      delivered: delivered && move(delivered),
    };
  };
  return { untilSeconds, stepSeconds, steps: times.length, views: views.map((view) => withLines(view, moved)) };
}

const withLines = (view: View, change: (line: Line) => Line): View => ({
  ...view,
  charts: view.charts.map((chart) => ({ ...chart, lines: chart.lines.map(change) })),
});

export function runTimeline({ result: { expectations }, baselines: compared }: RunDetail, series: RunSeries): Timeline {
  const descriptions = [
    ...expectations.filter(({ passed }) => !passed),
    ...series.events,
    ...expectations.filter(({ passed }) => passed),
  ].map(({ description }) => description);
  const subjects = mentionsIn(descriptions);
  const baselines = compared.map((baseline) => ({
    policy: baseline.result.label ?? baseline.result.policy,
    series: baseline.series,
  }));
  const places = placesIn(series);
  const paired = narrowed(baselines, (theirs) => pairedPlaces(placesIn(theirs), places));
  const gone = paired.flatMap(({ policy, series: pairs = [] }) =>
    pairs.flatMap(([place, own]) => {
      if (!place || own) return [];
      const view = { ...ruleView(place, [], new Map()), title: `${titleOf(place)} (only ${policy})`, route: undefined };
      return withLines(view, (line) => ({ ...line, label: `${policy}, ${line.label}`, isDashed: true }));
    }),
  );
  const isAllOf = ({ routes, requests }: RunSeries) =>
    routes[0]?.rules[0]?.requests.arrived.join() === requests.arrived.join();
  const isOneRuleAll =
    places.length === 1 &&
    isAllOf(series) &&
    baselines.every((baseline) => !baseline.series || isAllOf(baseline.series));
  const baselinesAt = (index: number) => narrowed(paired, (pairs) => pairs[index]?.[0]);
  const views = [
    ...places.map((place, index) => ruleView(place, baselinesAt(index), subjects)),
    ...(isOneRuleAll ? [] : [wholeView(series, baselines, subjects)]),
    ...gone,
  ];
  return {
    fromSeconds: 0,
    ...onOneAxis(views, series, baselines.find((baseline) => baseline.series)?.series ?? series),
    moments: series.routes.map(({ moments }) => moments),
    events: series.events,
    checks: expectations.map((check) => windowOf(check, isOneRuleAll ? 0 : viewOf(check, places))),
  };
}

function loadOf({ series, route, rule }: Place): Load {
  const [pods, backends] = [new Set(rule.members.map(({ pod }) => pod)), backendsOf(rule)];
  return {
    requests: rule.requests,
    pods: series.pods.filter(({ pod }) => pods.has(pod)),
    backends: series.backends.filter(({ backend }) => backends.includes(backend)),
    queries: series.queries,
    reduction: route.capacityReduction,
  };
}

function ruleView(place: Place, baselines: readonly Compared<Place>[], subjects: Mentions): View {
  const { series, rule } = place;
  const ranked = byInterest(rule.members, subjects);
  const focus = ranked.length <= PALETTE_SIZE ? rule.members : ranked.slice(0, MAX_BESIDE_A_BAND);
  const pods = focus.map(({ pod }) => pod);
  const split = { rule, bucketSeconds: series.bucketSeconds, baselines: narrowed(baselines, (theirs) => theirs.rule) };
  const charts = [
    podWeightChart(split, focus, ranked[0]?.pod),
    ...backendWeightCharts(split),
    ...loadCharts(loadOf(place), narrowed(baselines, loadOf), pods),
  ];
  const others = baselines.flatMap(({ policy, series: theirs }) =>
    theirs && titleOf(theirs) !== titleOf(place) ? ` (${policy}: ${titleOf(theirs)})` : [],
  );
  return { title: titleOf(place) + others.join(''), route: place.routeIndex, pods, charts };
}

function wholeView(series: RunSeries, baselines: readonly Compared<RunSeries>[], subjects: Mentions): View {
  const names = series.pods.map(({ pod }) => pod);
  const named = names.filter((name) => subjects.has(name));
  const pods = names.length <= PALETTE_SIZE ? names : named.slice(0, PALETTE_SIZE);
  const charts = loadCharts(series, baselines, pods);
  return { title: 'All of the load', isWhole: true, route: series.routes.length === 1 ? 0 : undefined, pods, charts };
}

const narrowed = <From, To>(
  baselines: readonly Compared<From>[],
  part: (series: From) => To | undefined,
): Compared<To>[] => baselines.map(({ policy, series }) => ({ policy, series: series && part(series) }));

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

/** A name must stand in a text as a word: `llama-1` does not in `llama-10`. */
export const mentionsIn = (texts: readonly string[]): Mentions =>
  new Map(texts.flatMap((text, place) => text.split(/[ ,:]/).map((word) => [word, place] as const)).reverse());

/** First those that `subjects` name, and then those whose weight strays furthest from the rest. */
function byInterest(members: readonly MemberSeries[], subjects: Mentions): MemberSeries[] {
  const means = members.map(({ weight }) => weight.mean);
  const usual = across(means, middleOf);
  const strayOf = (weights: Column) =>
    sum(weights.map((weight, at) => (weight === null ? 0 : Math.abs(weight - (usual[at] ?? 0)))));
  return members
    .map((member) => ({
      member,
      rank: subjects.get(member.pod) ?? Number.MAX_SAFE_INTEGER,
      stray: strayOf(member.weight.mean),
    }))
    .sort((a, b) => a.rank - b.rank || b.stray - a.stray)
    .map(({ member }) => member);
}
