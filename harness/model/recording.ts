import type { Decision, Warning } from '../../analyzer/ports/ports.ts';
import { SCRIPT_FAILED } from '../../analyzer/script/scripts.ts';
import type { MemberView, RouteView } from '../../mocks/ingress/route-state.ts';
import type { Policy } from '../../mocks/ingress/settings.ts';
import type { KubeObject } from '../../platform/cluster.ts';
import { addTo, groupBy } from '../../platform/grouping.ts';
import { round } from '../../platform/numbers.ts';
import { type RouteRef, routeId } from '../../platform/routes.ts';
import type { Notice } from '../../reports/run/result.ts';
import { PodGauges, type TimeAxis, timeAxisOf } from './charting.ts';
import { MetricsGrace, Notices } from './notices.ts';
import { backendOf } from './pods.ts';
import {
  type BackendPlan,
  type LoadPlan,
  type LoadTarget,
  type Scenario,
  type Subject,
  targetsOf,
  type Window,
} from './scenario.ts';
import { scrapeIntervalsMs } from './scrapes.ts';
import { ScriptQueries } from './script-queries.ts';
import { Goodput, type LatencyLimits, limitsOf, memberKey, Tally } from './tally.ts';

export interface TimedView {
  readonly atMs: number;
  readonly view: RouteView;
}

export interface QueryAnswer {
  readonly atMs: number;
  readonly values: readonly number[];
  /** Set when the query itself is at fault. */
  readonly error?: string;
  readonly isDown?: true;
}

export type PodState = 'ready' | 'unready' | 'gone';

export interface PodChange {
  readonly atMs: number;
  readonly pod: string;
  readonly backend: BackendPlan;
  readonly gpus: number;
  readonly state: PodState;
  readonly hasLostMetrics: boolean;
}

/** The reasons of an analyzer's bad conditions, from this moment on. */
export interface ConditionChange {
  readonly atMs: number;
  readonly analyzer: string;
  readonly reasons: readonly string[];
}

/** The pod that a check names, or the first of its backend. */
export function weightOfSubject({ weights }: Decision, { pod, backend }: Subject) {
  if (pod === undefined && backend === undefined) return undefined;
  return weights.find((weight) =>
    pod === undefined ? weight.pod && backendOf(weight.pod) === backend : weight.pod === pod,
  );
}

/** Everything that a run leaves for the checks. Both environments fill it in the same way. */
export class Recording {
  readonly decisions: Decision[] = [];
  private readonly decisionsByRoute = new Map<string, Decision[]>();
  readonly notices: Notices;
  readonly routes = new Map<string, { readonly ref: RouteRef; readonly views: TimedView[] }>();
  readonly answers = new Map<string, QueryAnswer[]>();
  /** In order of time. */
  readonly podChanges: PodChange[] = [];
  /** The same, by the `memberKey` of the pod and of each name of its workload. */
  private readonly changesByMember = new Map<string | undefined, PodChange[]>();
  /** The workload of each pod that there has been. */
  readonly backendsByPod = new Map<string, BackendPlan>();
  /** When pods became ready. Each then waits for its first scrape. */
  readonly joinsMs: number[] = [];
  readonly conditionChanges: ConditionChange[] = [];
  /** For a load whose clients wait for their answers: when each request that never ended had arrived. */
  readonly stuckSinceMs = new Map<LoadPlan, number[]>();
  readonly scriptQueries = new ScriptQueries();
  /** The same scenario and seed under each policy that a check compares it with. */
  readonly rivals = new Map<Policy, Recording>();
  /** The scenario's objects as the run left them. */
  objects: readonly KubeObject[] = [];
  /** Set when someone else's analyzer runs in place of ours. */
  foreignAnalyzer: { readonly name: string; readonly version: string } | undefined;
  /** The failures of a custom script that no check allows for. Undefined while there are none. */
  scriptFailures: { readonly count: number; readonly first: Warning } | undefined;
  /** How long Prometheus may take to find its targets. */
  discoveryMs = 0;
  /** How late the environment may carry out an event. */
  slackMs = 0;
  /** A request that is served within these is good. */
  readonly limits: LatencyLimits;
  /** Only where the run was given limits of its own. */
  readonly goodput: Goodput | undefined;
  /** Only where the run's series is wanted. Without it, `analyzerWarnings` stays empty too. */
  readonly charting: { readonly axis: TimeAxis; readonly gauges: PodGauges } | undefined;
  readonly analyzerWarnings: Warning[] = [];

  /** Requests are tallied between the edges of all windows, so each is counted once however many checks there are. */
  private readonly edgesMs: readonly number[];
  private readonly slowestScrapeMs: number;
  private readonly watched: ReadonlySet<string>;
  private readonly tallies = new Map<LoadTarget, Map<number, Tally>>();
  /** By route, so that the checks of one do not search those of all the others. */
  private readonly talliedOn = new Map<string | undefined, LoadTarget[]>();
  private readonly sentOn;
  /** Of the checks, by their pod or else their backend. */
  private readonly subjects: ReadonlyMap<string | undefined, readonly Subject[]>;
  readonly metricsGrace = new MetricsGrace((warning) => {
    this.warn('analyzer', warning.code, warning.message, warning.atMs);
    if (this.charting) this.analyzerWarnings.push(warning);
  });

  constructor(
    readonly scenario: Scenario,
    /** Otherwise a decision keeps only what could explain a failed check, so that a long run stays small. */
    private readonly keepsDecisions = true,
    keepsSeries = false,
    limits?: LatencyLimits,
  ) {
    this.limits = limits ?? limitsOf(scenario);
    this.slowestScrapeMs = Math.max(...scrapeIntervalsMs(scenario.backends, scenario.world.scrapeInterval));
    this.watched = watchedMembers(scenario);
    const sent = scenario.load.flatMap((load) => targetsOf(load).map(({ target }) => ({ target, load })));
    this.sentOn = groupBy(sent, ({ target }) => routeOf(target));
    this.subjects = groupBy(
      scenario.expectations.map(({ subject }) => subject),
      ({ pod, backend }) => pod ?? backend,
    );
    this.goodput = limits && new Goodput({ fromMs: scenario.warmupMs, untilMs: scenario.durationMs });
    const axis = keepsSeries ? timeAxisOf(scenario) : undefined;
    this.charting = axis && { axis, gauges: new PodGauges(axis, scenario.world.scrapeInterval) };
    // A chart's buckets are just more windows, so they cost a request nothing.
    const windows = [...scenario.expectations, ...(axis?.buckets ?? [])];
    const edges = windows.flatMap(({ fromMs, untilMs }) => [fromMs, untilMs]);
    this.edgesMs = [...new Set([0, scenario.warmupMs, ...edges, Infinity])].sort((a, b) => a - b);
    this.notices = new Notices(this.edgesMs, scenario.accept);
    for (const { code, level, message, subject } of scenario.notes)
      this.notices.add({ source: 'scenario', code, level, message, ...(subject && { subject }) });
  }

  /** How long a new target may take to give a value of any query, such as a rate of a GPU's counter. */
  firstDataMs(promql: string): number {
    return (
      this.discoveryMs + 3 * this.slowestScrapeMs + (promql.includes('DCGM_') ? this.scenario.world.dcgmInterval : 0)
    );
  }

  /** The tally for the requests to `target` that arrive from `atMs` until the returned time. */
  tallyFrom(target: LoadTarget, atMs: number): { tally: Tally; untilMs: number } {
    const next = this.edgesMs.findIndex((edgeMs) => edgeMs > atMs);
    const fromMs = this.edgesMs[next - 1] as number;
    const tallies = this.tallies.get(target) ?? new Map<number, Tally>();
    const tally = tallies.get(fromMs) ?? new Tally(this.watched, (pod) => this.backendsByPod.get(pod)?.names);
    if (!this.tallies.has(target)) addTo(this.talliedOn, routeOf(target), target);
    this.tallies.set(target, tallies.set(fromMs, tally));
    return { tally, untilMs: this.edgesMs[next] as number };
  }

  /** The requests that arrived in the window. With no route, those that bypassed the ingress count too. */
  requestsIn(window: Window, subject: Subject = {}): Tally {
    const near = subject.route ? (this.talliedOn.get(routeId(subject.route)) ?? []) : [...this.tallies.keys()];
    const targets = near.filter((target) => isTargetOf(subject, target));
    return this.requestsTo(targets, window);
  }

  /** No two loads share a target. */
  requestsTo(targets: readonly LoadTarget[], window: Window): Tally {
    const total = new Tally();
    for (const [fromMs, tally] of targets.flatMap((target) => [...(this.tallies.get(target) ?? [])]))
      if (fromMs >= window.fromMs && fromMs < window.untilMs) total.merge(tally);
    return total;
  }

  /** The same, but of a `pod` or a `backend`, the attempts that it was given. */
  outcomesIn(window: Window, subject: Subject): Tally {
    return this.requestsIn(window, subject).of(subject);
  }

  /** What `figureOf` adds up to over the pods, from each time at which that changes. */
  podTotals(
    figureOf: (pod: PodChange) => number,
    changes: readonly PodChange[] = this.podChanges,
  ): (Window & { value: number })[] {
    const values = new Map<string, number>();
    // By time, so that of several changes at one instant only the outcome counts.
    const totals = new Map([[0, 0]]);
    let total = 0;
    for (const change of changes) {
      const value = change.state === 'gone' ? 0 : figureOf(change);
      total += value - (values.get(change.pod) ?? 0);
      values.set(change.pod, value);
      totals.set(change.atMs, total);
    }
    return [...totals].map(([fromMs, value], index, all) => ({
      fromMs,
      untilMs: all[index + 1]?.[0] ?? Infinity,
      value,
    }));
  }

  addPodChange(change: PodChange): void {
    const { pod, backend } = change;
    // A workload loses a pod whose name another has taken.
    const names = new Set([...backend.names, ...(this.backendsByPod.get(pod)?.names ?? [])]);
    this.backendsByPod.set(pod, backend);
    this.podChanges.push(change);
    for (const member of [{ pod }, ...[...names].map((name) => ({ backend: name }))])
      addTo(this.changesByMember, memberKey(member), change);
  }

  /** Of a pod, or else of a backend's pods. */
  changesOf(subject: Subject): readonly PodChange[] {
    return this.changesByMember.get(memberKey(subject)) ?? [];
  }

  decisionsOn(route: RouteRef): readonly Decision[] {
    return this.decisionsByRoute.get(routeId(route)) ?? [];
  }

  readyPodsOf(backend: string) {
    return this.podTotals(
      (pod) => (pod.backend.names.includes(backend) && pod.state === 'ready' ? 1 : 0),
      this.changesOf({ backend }),
    );
  }

  loadsOf(subject: Subject, { fromMs, untilMs }: Window): LoadPlan[] {
    const near = subject.route && (this.sentOn.get(routeId(subject.route)) ?? []).map(({ load }) => load);
    return [...new Set(near ?? this.scenario.load)].filter((load) =>
      targetsOf(load).some(
        (each) => isTargetOf(subject, each.target) && each.fromMs < untilMs && each.untilMs > fromMs,
      ),
    );
  }

  addView(ref: RouteRef, atMs: number, view: RouteView): void {
    const route = this.routes.get(routeId(ref)) ?? { ref, views: [] };
    this.routes.set(routeId(ref), route);
    if (route.views.at(-1)?.atMs === atMs) route.views.pop();
    route.views.push({ atMs, view });
  }

  /** The view in force when the window opens, and each one that followed inside it. */
  viewsIn(route: RouteRef, { fromMs, untilMs }: Window): TimedView[] {
    const views = this.routes.get(routeId(route))?.views ?? [];
    const opening = views.findLast(({ atMs }) => atMs <= fromMs);
    const inside = views.filter(({ atMs }) => atMs > fromMs && atMs < untilMs);
    return opening ? [{ ...opening, atMs: fromMs }, ...inside] : inside;
  }

  addIngressWarning(ref: RouteRef, atMs: number, code: string, message: string): void {
    // For a moment after any change of pods, the annotation and the members differ.
    const level = code === 'stale-address' || code === 'missing-member' ? 'info' : 'warning';
    this.notices.add({ level, source: 'ingress', code, message: `${ref.name}: ${message}`, atSeconds: atMs / 1000 });
  }

  addAnalyzerEntry(entry: Decision | Warning): void {
    if (entry.type === 'warning' && entry.code === SCRIPT_FAILED && !expectsScriptFailure(this.scenario, entry.atMs)) {
      const { count = 0, first = entry } = this.scriptFailures ?? {};
      this.scriptFailures = { count: count + 1, first };
    }
    if (entry.type === 'decision') {
      const decision = this.keepsDecisions ? entry : this.abridged(entry);
      this.decisions.push(decision);
      addTo(this.decisionsByRoute, routeId(decision.route), decision);
    }
    const joinedMs = this.joinsMs.findLast((atMs) => atMs <= entry.atMs + this.slackMs) ?? 0;
    this.metricsGrace.add(entry, joinedMs + this.discoveryMs + this.slowestScrapeMs);
  }

  private abridged(decision: Decision): Decision {
    const names = decision.weights.flatMap(({ pod }) => (pod ? [pod, backendOf(pod)] : []));
    const subjects = [...new Set(names)].flatMap((name) => this.subjects.get(name) ?? []);
    const weights = subjects.flatMap((subject) => weightOfSubject(decision, subject) ?? []);
    return { ...decision, weights: [...new Set(weights)], ...(decision.scriptCalls && { scriptCalls: [] }) };
  }

  /** Notes something that the scenario's own world did. */
  inform(code: string, message: string, atMs: number): void {
    this.notices.add({ level: 'info', source: 'scenario', code, message, atSeconds: Math.round(atMs) / 1000 });
  }

  warn(source: Notice['source'], code: string, message: string, atMs: number, subject?: string): void {
    const atSeconds = Math.round(atMs) / 1000;
    this.notices.add({ level: 'warning', source, code, message, atSeconds, ...(subject && { subject }) });
  }
}

/** Whether a check allows for a failure then. A window that ends with the run takes in the script's `cleanup`. */
function expectsScriptFailure({ expectations, durationMs }: Scenario, atMs: number): boolean {
  return expectations
    .filter(({ needs }) => needs.allowedNotice === SCRIPT_FAILED)
    .some(({ fromMs, untilMs }) => Math.max(0, atMs) >= fromMs && (atMs < untilMs || untilMs >= durationMs));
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

const subjectOf = (target: LoadTarget): Subject => ('of' in target ? target.of : target);

function routeOf(target: LoadTarget): string | undefined {
  const { route } = subjectOf(target);
  return route && routeId(route);
}

function isTargetOf({ route, rule }: Subject, target: LoadTarget): boolean {
  return !route || (routeOf(target) === routeId(route) && (rule === undefined || subjectOf(target).rule === rule));
}

function watchedMembers({ expectations }: Scenario): Set<string> {
  return new Set(expectations.flatMap(({ needs }) => needs.members ?? []).flatMap((member) => memberKey(member) ?? []));
}
