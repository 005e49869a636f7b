import { readWeights } from '../../../platform/annotations/weights.ts';
import { formatDuration } from '../../../platform/duration.ts';
import { round } from '../../../platform/numbers.ts';
import { type RouteRef, routeId } from '../../../platform/routes.ts';
import { someOf } from '../../../platform/wording.ts';
import type { RecordedSeries } from '../../input/dump/dump.ts';
import { attributeSeries } from '../../input/metrics/attribute-series.ts';
import {
  firstOf,
  hasHistory,
  intervalMsOf,
  isCounter,
  isGpuMetric,
  isLoadMetric,
  type KnownPod,
  lastTotalOf,
  type PodMetric,
  REQUEST_COUNTERS,
  spanOf,
} from '../../input/metrics/pod-metrics.ts';
import { recordedMetricsText } from '../../input/scenario/recorded-metrics.ts';
import { LIMITS } from '../../model/limits.ts';
import { RECORDED_METRICS_VERSION } from '../../model/recorded-metrics.ts';
import type { Window } from '../../model/scenario.ts';
import { isFitMetric } from '../calibrate/recorded-work.ts';
import type { Sections } from './draft.ts';
import { isOutage } from './incidents.ts';
import { loadOf } from './recorded-load.ts';
import { isReplayed, replayedSeries, SPARSE_MS } from './replayed-series.ts';
import type { CheckedRule } from './subjects.ts';
import { isDraftMetric } from './twin.ts';

/** A route's rule as the dump shows it, with its ready pods. */
export interface KnownRule {
  readonly route: RouteRef;
  readonly rule: number;
  readonly members: readonly Member[];
}

interface Member extends KnownPod {
  readonly weight: number | null;
  readonly percent: number | null;
  /** When it served nothing. */
  readonly outages?: readonly Window[];
}

type SeriesByPod = ReadonlyMap<string, readonly PodMetric[]>;

const calledOf = ({ name, address }: KnownPod) => name ?? address;
const isServers = ({ metric }: PodMetric) => !isGpuMetric(metric);

const SNAPSHOT_NOTE =
  'The metrics are one snapshot, which shows the requests running and the mean token lengths, but no rates. ' +
  'For those, add later pages or a range query.';

/** What a dump's metrics give a scenario. Its `notes` tell what was left out or estimated, and hold names from the dump. */
export function historyOf(series: readonly RecordedSeries[], rules: readonly KnownRule[], script = '') {
  const pods = [...new Map(rules.flatMap(({ members }) => members.map((pod) => [pod.pod, pod]))).values()];
  const scriptWords = new Set(script.match(/[\w:./-]+/g));
  const isWanted = (metric: string) =>
    [isReplayed, isLoadMetric, isFitMetric, isDraftMetric].some((is) => is(metric)) || scriptWords.has(metric);
  const found = attributeSeries(series, pods, isWanted);
  const notes = [...found.notes];
  if (series.length > 0 && found.seriesByPod.size === 0 && notes.length === 0) {
    notes.push('None of the metrics is one of vLLM, NIM or DCGM that the analyzer or the load needs.');
  }

  const everySeries = [...found.seriesByPod.values()].flat();
  const leading = everySeries.some(isServers) ? everySeries.filter(isServers) : everySeries;
  const basis = hasHistory(leading) ? 'history' : 'snapshot';
  // Beside a history, a lone reading has no place in time, unless its pod has one too.
  const usable = (own: readonly PodMetric[]) => {
    if (basis === 'snapshot') return heldSteady(own);
    return hasHistory(own) ? own.filter(({ points }) => points.length > 1 || points[0]?.[0] !== 0) : [];
  };
  const seriesByPod = new Map([...found.seriesByPod].map(([pod, own]) => [pod, usable(own)]));
  const lone = pods.filter(({ pod }) => found.seriesByPod.get(pod)?.length !== seriesByPod.get(pod)?.length);
  if (lone.length > 0) notes.push(`Left out readings of ${someOf(lone.map(calledOf))} that are not part of a history.`);
  if (basis === 'snapshot' && everySeries.some(isServers)) notes.push(SNAPSHOT_NOTE);

  const kept = [...seriesByPod.values()].flat();
  if (kept.some(({ points }) => intervalMsOf(points) > SPARSE_MS)) {
    notes.push(`Samples are over ${formatDuration(SPARSE_MS)} apart, so the replay joins them with straight lines.`);
  }
  const { loads, durationMs, window } = loadsOf(rules, seriesByPod, notes);
  const replayed = replayedSeries(seriesByPod, scriptWords);
  const recordedRules = rules.map(({ route, rule, members }) => ({
    route: { kind: route.kind, namespace: route.namespace, name: route.name },
    rule,
    members: members.map((one) => ({ pod: one.pod, name: calledOf(one), weight: one.weight, percent: one.percent })),
  }));
  const recorded = { version: RECORDED_METRICS_VERSION, basis, rules: recordedRules, series: replayed } as const;
  return {
    basis,
    durationMs,
    /** The time that the loads stand for, by the cluster's clock. */
    window: basis === 'history' ? window : undefined,
    loads,
    seriesByPod,
    /** Undefined when the analyzer reads none of the series. */
    recorded: replayed.length > 0 ? recorded : undefined,
    notes,
  };
}

function loadsOf(rules: readonly KnownRule[], seriesByPod: SeriesByPod, notes: string[]) {
  const countersOf = ({ pod }: KnownPod) => firstOf(seriesByPod.get(pod) ?? [], ...REQUEST_COUNTERS);
  const counters = rules.flatMap(({ members }) => members.flatMap(countersOf));
  if (!hasHistory(counters)) {
    if (seriesByPod.size > 0)
      notes.push(`The metrics give no load, which needs a count such as ${REQUEST_COUNTERS[0]}.`);
    return { loads: [], durationMs: 0 };
  }
  const span = spanOf(counters);
  const spanMs = 1000 * Math.max(1, Math.round((span.untilMs - span.fromMs) / 1000));
  const durationMs = Math.min(spanMs, LIMITS.durationMs);
  if (durationMs < spanMs) notes.push(`The load is the last ${formatDuration(durationMs)} of the metrics.`);
  const window = { fromMs: span.untilMs - durationMs, untilMs: span.untilMs };

  const taken = new Set<string>();
  const loads = rules.flatMap(({ route, rule, members }) => {
    const subject = `${routeId(route)}, rule ${rule}`;
    const own: Member[] = [];
    const shared: Member[] = [];
    for (const member of members.filter((one) => countersOf(one).length > 0)) {
      const identity = `${member.namespace}/${calledOf(member)}`;
      (taken.has(identity) ? shared : own).push(member);
      taken.add(identity);
    }
    if (shared.length > 0) {
      const names = someOf(shared.map(calledOf));
      notes.push(
        `${subject} shares ${names}. Metrics do not say which way a request came, so the first rule gets all.`,
      );
    }
    if (own.length === 0) return [];
    const uncounted = members.filter((one) => countersOf(one).length === 0);
    if (uncounted.length > 0) {
      notes.push(`The load of ${subject} lacks the requests of ${someOf(uncounted.map(calledOf))}: none are counted.`);
    }
    const pods = own.map((member) => ({ ...member, series: seriesByPod.get(member.pod) ?? [] }));
    return { route, rule, ...loadOf(pods, window) };
  });
  return { loads, durationMs, window };
}

const HELD_MS = 60_000;
const STEP_MS = 10_000;

/**
 * What a pod's one page would become if nothing changed. By Little's law, the sum of ITLs grows each second by
 * the number of requests running. The other counters keep their proportion to it, and so their means.
 */
function heldSteady(series: readonly PodMetric[]): PodMetric[] {
  const total = (...names: string[]) => lastTotalOf(firstOf(series, ...names));
  const decodeSeconds = total('inter_token_latency_seconds_sum', 'time_per_output_token_seconds_sum');
  const growth = decodeSeconds > 0 ? total('num_requests_running', 'num_running_reqs') / decodeSeconds : 0;
  // By the same law, the sum of first-token times grows by no less than the number waiting.
  const waitSeconds = total('time_to_first_token_seconds_sum');
  const waitGrowth = Math.max(
    growth,
    waitSeconds > 0 ? total('num_requests_waiting', 'num_queue_reqs') / waitSeconds : 0,
  );
  const growthOf = (metric: string) => {
    if (metric.endsWith('time_to_first_token_seconds_sum')) return waitGrowth;
    return isCounter(metric) ? growth : 0;
  };
  return series.map((one) => ({
    ...one,
    points: Array.from({ length: HELD_MS / STEP_MS + 1 }, (_, step) => [
      step * STEP_MS,
      lastTotalOf([one]) * (1 + (growthOf(one.metric) * step * STEP_MS) / 1000),
    ]),
  }));
}

function knownRuleOf({ route, rule, target, observed, recorded }: CheckedRule): KnownRule {
  const { entries, problems } = readWeights(route.annotation ?? '{}');
  const members = rule.refs.flatMap(({ backend }) =>
    backend.pods.map(({ name, address, dumpedName, dumpedAddress }) => {
      const own = problems.length > 0 ? [] : entries.filter((entry) => entry.address === address);
      const percent = observed.pods.get(name);
      return {
        pod: name,
        name: dumpedName,
        namespace: backend.namespace,
        address: dumpedAddress,
        weight: (own.find(({ key }) => key === backend.name) ?? own[0])?.weight ?? null,
        percent: percent === undefined ? null : round(percent, 2),
        outages: recorded.incidents.filter((one) => isOutage(one) && one.pods.some((pod) => pod.name === name)),
      };
    }),
  );
  return { route, rule: target.rule ?? 0, members };
}

/** What a dump's metrics add to its scenario. Undefined where it has none. */
export function draftHistory(
  series: readonly RecordedSeries[],
  subjects: readonly CheckedRule[],
  stem: string,
  script: string,
) {
  if (series.length === 0) return undefined;
  const rules = subjects.map(knownRuleOf);
  const { basis, durationMs, window, loads, recorded, notes, seriesByPod } = historyOf(series, rules, script);
  const file = `${stem}.metrics.json`;
  const comment = "Each run replays these to the analyzer, and sets its weights beside the dump's.";
  const sections: Sections = recorded ? { recordedMetrics: { value: file, notes: [comment] } } : {};
  const loadsBySubject = subjects.flatMap((subject) => {
    const load = loads.find(({ route, rule }) => route === subject.route && rule === (subject.target.rule ?? 0));
    return load && (load.steps.length > 0 || load.sizes.promptTokens) ? [[subject.rule, load] as const] : [];
  });
  const files = new Map(recorded ? [[file, recordedMetricsText(recorded)]] : []);
  const load = { loads: new Map(loadsBySubject), durationMs, window, isEstimate: basis === 'snapshot' };
  return { notes, seriesByPod, sections, files, load: load.loads.size > 0 ? load : undefined };
}
