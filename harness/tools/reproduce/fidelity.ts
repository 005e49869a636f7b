import { activityBetween } from '../../../analyzer/decide/activity.ts';
import { readServers, type ServerReading, serverQuery } from '../../../analyzer/metrics/server-metrics.ts';
import type { Prometheus } from '../../../mocks/prometheus/prometheus.ts';
import { addTo } from '../../../platform/grouping.ts';
import { textAt } from '../../../platform/json.ts';
import type { Member } from '../../../platform/members.ts';
import { round, sum } from '../../../platform/numbers.ts';
import { PALETTE_SIZE } from '../../../reports/html/timeline.ts';
import {
  type Compared,
  disagreeingFirst,
  FIDELITY_FIGURES,
  type FidelityFigure,
} from '../../../reports/run/fidelity.ts';
import { simEnvironment } from '../../environments/sim/simulate.ts';
import { isGpuMetric, spanOf } from '../../input/metrics/pod-metrics.ts';
import type { RecordedMetrics } from '../../model/recorded-metrics.ts';
import type { Scenario, Window } from '../../model/scenario.ts';
import { prometheusOf } from '../../run/replay-metrics.ts';
import { record } from '../../run/run-scenario.ts';

type Fidelity = NonNullable<RecordedMetrics['fidelity']>;

/** Both sides are read about this many times. */
const STEPS = 120;
/**
 * A figure disagrees when one side is over `ratio` times the other, and by more than `slack`. The twin gets other
 * arrivals than the cluster had, which moves a queue and its wait far more than it moves the pace of tokens.
 * The mean of fewer than `leastCount` says little.
 */
const TOLERANCES = {
  ttftMs: { ratio: 1.5, slack: 50, leastCount: 10 },
  itlMs: { ratio: 1.15, slack: 1, leastCount: 100 },
  queue: { ratio: 2, slack: 5, leastCount: 1 },
};

/** A mean, in parts that can be added up. */
interface Total {
  readonly total: number;
  readonly count: number;
}
type Totals = Record<FidelityFigure, Total>;
const NOTHING: Total = { total: 0, count: 0 };

/** The time between two of a pod's recorded scrapes. */
type Interval = Window & Compared<Totals>;

const byFigure = <Value>(read: (figure: FidelityFigure) => Value): Record<FidelityFigure, Value> => ({
  ttftMs: read('ttftMs'),
  itlMs: read('itlMs'),
  queue: read('queue'),
});
const bySide = <Value>(read: (side: keyof Compared<Value>) => Value): Compared<Value> => ({
  recorded: read('recorded'),
  simulated: read('simulated'),
});
const meanOf = ({ total, count }: Total = NOTHING) => (count > 0 ? round(total / count, 2) : null);

/** Undefined across a restart. */
function totalsBetween(then: ServerReading | undefined, now: ServerReading | undefined): Totals | undefined {
  const activity = then && now && activityBetween(then, now);
  if (!activity) return undefined;
  const { decoding, seconds, gapSeconds, started } = activity;
  const waitSeconds = (now.firstTokenSeconds ?? Number.NaN) - (then.firstTokenSeconds ?? 0);
  const gapsSeconds = now.gapSeconds === undefined ? 0 : decoding * seconds;
  return {
    ttftMs: waitSeconds >= 0 ? { total: 1000 * waitSeconds, count: started } : NOTHING,
    itlMs: gapSeconds ? { total: 1000 * gapsSeconds, count: gapsSeconds / gapSeconds } : NOTHING,
    queue: now.waiting === undefined ? NOTHING : { total: now.waiting, count: 1 },
  };
}

/** Each scrape of each pod that the analyzer would have seen at these times, by a clock that is `aheadMs` behind. */
function scrapesIn(prometheus: Prometheus, members: readonly Member[], timesMs: readonly number[], aheadMs = 0) {
  const scrapes = new Map<Member, ServerReading[]>();
  for (const atMs of timesMs) {
    const read = readServers('NIM', prometheus.instant(serverQuery('NIM'), atMs + aheadMs));
    for (const member of members) {
      const reading = read(member);
      if (typeof reading !== 'string' && reading.atMs - aheadMs !== scrapes.get(member)?.at(-1)?.atMs)
        addTo(scrapes, member, { ...reading, atMs: reading.atMs - aheadMs });
    }
  }
  return scrapes;
}

/** The twin is read at the cluster's own scrapes, so that both sides cover the same time. */
function intervalsOf(recorded: readonly ServerReading[], simulated: readonly ServerReading[]): Interval[] {
  const nearest = ({ atMs }: ServerReading) =>
    simulated[0] && simulated.reduce((a, b) => (Math.abs(b.atMs - atMs) < Math.abs(a.atMs - atMs) ? b : a));
  return recorded.slice(1).flatMap((now, index) => {
    const then = recorded[index] as ServerReading;
    const own = totalsBetween(then, now);
    const twins = totalsBetween(nearest(then), nearest(now)) ?? byFigure(() => NOTHING);
    return own ? { fromMs: then.atMs, untilMs: now.atMs, recorded: own, simulated: twins } : [];
  });
}

function disagree(figure: FidelityFigure, { recorded, simulated }: Compared<Total>): boolean {
  const { ratio, slack, leastCount } = TOLERANCES[figure];
  if (recorded.count < leastCount) return false;
  if (simulated.count === 0) return true;
  const means = [recorded, simulated].map(({ total, count }) => total / count);
  return Math.max(...means) > Math.max(ratio * Math.min(...means), Math.min(...means) + slack);
}

function compare(pod: string, intervals: readonly Interval[]) {
  const totals = byFigure((figure) =>
    bySide((side) => ({
      total: sum(intervals.map((interval) => interval[side][figure].total)),
      count: sum(intervals.map((interval) => interval[side][figure].count)),
    })),
  );
  const disagrees = FIDELITY_FIGURES.filter((figure) => disagree(figure, totals[figure]));
  return { pod, ...byFigure((figure) => bySide((side) => meanOf(totals[figure][side]))), disagrees };
}

/**
 * Runs a twin as far as `endMs`, its time for the end of the recording, and sets its pods' metrics beside the recorded
 * ones. Undefined where no pod has any to compare.
 */
export async function fidelityOf(twin: Scenario, endMs: number): Promise<Fidelity | undefined> {
  const series = twin.recordedMetrics?.series.filter(({ metric }) => !isGpuMetric(metric)) ?? [];
  if (series.length === 0) return undefined;
  const { fromMs, untilMs } = spanOf(series);
  const aheadMs = endMs - untilMs;
  const spanMs = Math.min(untilMs - fromMs, endMs);
  const stepMs = 1000 * Math.ceil(spanMs / STEPS / 1000 || 1);
  const steps = Math.ceil(spanMs / stepMs);
  const timesMs = Array.from({ length: steps + 1 }, (_, step) => Math.min(untilMs, untilMs - spanMs + step * stepMs));

  const kept: Prometheus[] = [];
  const { recording } = await record(
    { ...twin, durationMs: endMs, expectations: [], world: { ...twin.world, scrapeInterval: stepMs, drainTime: 0 } },
    { keepsDecisions: false },
    simEnvironment({ keepMetrics: (prometheus) => kept.push(prometheus) }),
  );
  const members = new Map(
    recording.objects
      .filter(({ kind }) => kind === 'Pod')
      .map(({ metadata: { name: pod, namespace = '' }, status }) => [
        pod,
        { id: pod, pod, namespace, address: textAt(status, 'podIP') ?? '' },
      ]),
  );
  const recorded = scrapesIn(prometheusOf(series, members), [...members.values()], timesMs);
  const simulated = scrapesIn(kept[0] as Prometheus, [...members.values()], timesMs, aheadMs);

  const intervals = new Map(
    [...members].map(([pod, member]) => [pod, intervalsOf(recorded.get(member) ?? [], simulated.get(member) ?? [])]),
  );
  const pods = [...intervals].flatMap(([pod, own]) => (own.length > 0 ? compare(pod, own) : []));
  const slowestFirst = pods.toSorted((a, b) => (b.itlMs.recorded ?? 0) - (a.itlMs.recorded ?? 0));
  const curves = disagreeingFirst(slowestFirst)
    .slice(0, PALETTE_SIZE)
    .map(({ pod }) => {
      const covering = timesMs
        .slice(1)
        .map((atMs) => intervals.get(pod)?.find((one) => one.fromMs < atMs && atMs <= one.untilMs));
      return { pod, ...byFigure((figure) => bySide((side) => covering.map((one) => meanOf(one?.[side][figure])))) };
    });
  return pods.length > 0 ? { pods, curves: { stepSeconds: stepMs / 1000, pods: curves } } : undefined;
}
