import type { JsonObject } from '../../../platform/json.ts';
import { clamp, mean, round, sum } from '../../../platform/numbers.ts';
import { refusal } from '../../../platform/problems.ts';
import { listOf, someOf } from '../../../platform/wording.ts';
import type { RecordedFitQuality, RecordedRow } from '../../../reports/calibrate/result.ts';
import { ClusterView } from '../../input/cluster/view.ts';
import { A_GUESS } from '../../input/document/guesses.ts';
import type { Dump } from '../../input/dump/dump.ts';
import { attributeSeries } from '../../input/metrics/attribute-series.ts';
import type { PodModel } from '../../input/scenario/models/calibrated-pod.ts';
import { accuracyOf, predict } from '../calibrate/calibrate.ts';
import { longestOf } from '../calibrate/closed-loop.ts';
import { fitRecorded, type RecordedFit, slowed } from '../calibrate/fit-recorded.ts';
import type { Fitted } from '../calibrate/profile-text.ts';
import { type Interval, isFitMetric, isPrefixMetric, isQueued } from '../calibrate/recorded-work.ts';
import { fewSteps } from '../calibrate/stretches.ts';
import { inspect } from '../inspect/inspect.ts';
import { hardwareOf, profileFor } from './hardware.ts';

/** Keys of a backend, which win over what the dump says of its pods. */
type Given = Readonly<Record<string, string | number | undefined>> &
  Partial<Record<'kvCacheTokens' | 'maxRunning' | 'maxStepTokens', number | undefined>>;

/** Fewer give a mean that is mostly chance. */
const MIN_REQUESTS = 20;
/** With more pods to take turns, arrivals at each are hardly more even. */
const MAX_TURNS = 16;
/** Of outputs with no histogram. Were they all of one length, a full batch would end at once. */
const USUAL_SPREAD = 0.3;
const MAX_REPLAYED = 2000;
const MAX_ROWS = 24;
const REFUSED_GAP_ERROR_PERCENT = 25;
const DOUBTFUL_PERCENT = { gap: 10, ttft: 30 };
const CACHE_REMARKS = {
  given: 'as given',
  stated: 'as the server states it',
  fitted: 'fitted to its recorded use',
  assumed: `${A_GUESS}: the metrics do not show it. Put in the size that your server logs, and delete this comment`,
};

/** A profile of one Service's pods at their healthy pace. Throws `InputError` where the dump cannot support one. */
export function calibrateDump(
  dump: Dump,
  file: string,
  wanted: string | undefined,
  given: Given,
): RecordedFitQuality & { readonly fitted: Fitted } {
  const { id, name, namespace, seriesByPod, notes: unused } = chooseBackend(dump, wanted, file);
  const view = new ClusterView(dump);
  const running = [...seriesByPod.keys()].flatMap((pod) => view.get('Pod', namespace, pod) ?? []);
  const metrics = [...seriesByPod.values()].flat().map(({ metric }) => metric);
  const isNim = metrics.includes('num_requests_running');
  const isSglang = metrics.some((metric) => metric.startsWith('sglang'));
  const defaultServer = isNim ? 'nim' : isSglang ? 'sglang' : 'vllm';
  const context = { view, claim: String, source: 'dump', defaultServer } as const;
  const { fields } = hardwareOf(name, name, running.length > 0 ? running : view.podsBehind(namespace, name), context);
  const overrides = Object.entries(given).filter(([, value]) => value !== undefined);
  const keys = { ...fields, ...Object.fromEntries(overrides) } as JsonObject;
  const prior = profileFor(keys);
  if (!prior) throw refusal(file, `the options and the pods of ${id} together make a pod that cannot exist`);

  const fit = fitRecorded(seriesByPod, prior);
  const pod = fit && {
    ...fit.pod,
    kvCacheTokens: given.kvCacheTokens ?? fit.pod.kvCacheTokens,
    stepTokenBudget: given.maxStepTokens ?? fit.pod.stepTokenBudget,
    maxRunning: given.maxRunning ?? fit.pod.maxRunning,
  };
  const rows = fit && pod ? rowsOf(fit, pod) : [];
  const healthy = rows.filter(({ slowdown }) => slowdown === 1);
  if (!fit || !pod || healthy.length === 0) {
    throw refusal(
      file,
      `the metrics of ${id} show too little traffic: a fit needs ITL, TTFT and token counters over 3 scrapes, and ${MIN_REQUESTS} requests on one pod; capture a longer or busier time`,
    );
  }
  const error = accuracyOf(healthy.map(({ fitted }) => fitted));
  if (error.meanGapErrorPercent > REFUSED_GAP_ERROR_PERCENT) {
    throw refusal(
      file,
      `no pod explains the metrics of ${id}: the best fit misses ITL by ${Math.round(error.meanGapErrorPercent)}% on average; capture a steadier time, or run a benchmark`,
    );
  }

  const { unsettled } = fit;
  const kvCacheSource = given.kvCacheTokens ? 'given' : fit.kvCacheSource;
  const slow = [...fit.slowdowns].flatMap(([pod, own]) => (own.some(({ factor }) => factor > 1) ? pod : []));
  const silent = [...seriesByPod.keys()].filter((pod) => !fit.slowdowns.has(pod));
  const notes = [
    slow.length > 0 && `the profile has the pace of the fastest pods, which ${someOf(slow)} did not keep`,
    silent.length > 0 && `no tokens were recorded of ${someOf(silent)}`,
    unsettled.length > 0 &&
      `this traffic could not settle ${listOf(unsettled, 'and')}, so other loads and lengths rest on guesses; capture more varied traffic, or run a benchmark`,
    !fit.isBatchLimitSeen &&
      keys.maxRunning === undefined &&
      "no queue shows the batch limit, so maxRunning is the engine's default; give --max-running if yours differs",
    error.meanGapErrorPercent > DOUBTFUL_PERCENT.gap && 'ITL is predicted poorly; the load may be too uneven',
    error.medianTtftErrorPercent > DOUBTFUL_PERCENT.ttft &&
      'the time to first token is predicted poorly; requests may come in bursts, or wait outside the engine',
  ].filter((note) => note !== false);
  const fitted = {
    pod,
    unsettled,
    error,
    knowsAdmission: true,
    heading: 'recorded metrics. Its error is at the recorded loads, and may be larger at others.',
    cacheRemark: CACHE_REMARKS[kvCacheSource],
    evidence: 'the recorded traffic',
  };
  const result = { backend: id, kvCacheSource, unsettled, error: { fitted: error }, rows } as const;
  return { ...result, fitted, notes: [...dump.notes, ...unused, ...notes] };
}

function chooseBackend(dump: Dump, wanted: string | undefined, file: string) {
  const named = inspect({ ...dump, series: [] }).routes.flatMap(({ backends }) => backends);
  const byId = new Map(named.map((backend) => [`${backend.namespace ?? 'default'}/${backend.name}`, backend]));
  if (byId.size === 0) throw refusal(file, 'holds no route that names a Service; make a dump with weighbridge capture');
  const known = [...byId].flatMap(([id, { namespace, members }]) =>
    members.map(({ pod, address }) => ({
      pod: `${id} ${pod ?? address}`,
      name: pod ?? undefined,
      namespace: namespace ?? undefined,
      address,
    })),
  );
  const found = attributeSeries(dump.series, known, (metric) => isFitMetric(metric) || isPrefixMetric(metric));
  const backends = [...byId].map(([id, { name, namespace, members }]) => {
    const pods = members.map(({ pod, address }) => pod ?? address);
    const own = pods.map((pod) => [pod, found.seriesByPod.get(`${id} ${pod}`) ?? []] as const);
    const seriesByPod = new Map(own.filter(([, series]) => series.length > 0));
    return { id, name, namespace: namespace ?? 'default', seriesByPod, notes: found.notes };
  });
  const asked = backends.filter(({ id, name }) => wanted === undefined || wanted === id || wanted === name);
  const [chosen, ...others] = asked.filter(({ seriesByPod }) => seriesByPod.size > 0);
  const idsOf = (some: typeof backends) => someOf(some.map(({ id }) => id));
  if (asked.length === 0) throw refusal(file, `has no Service ${wanted} behind a route; it has ${idsOf(backends)}`);
  if (!chosen) {
    const advice = 'weighbridge capture records them, or add the result of a Prometheus range query';
    throw refusal(file, [`has no server metrics of the pods of ${idsOf(asked)}; ${advice}.`, ...found.notes].join(' '));
  }
  if (others.length > 0) throw refusal(file, `has metrics of ${idsOf([chosen, ...others])}; choose one with --backend`);
  return chosen;
}

/** The busiest stretches of one pace and rate, each replayed through the model server. */
function rowsOf({ intervals, slowdowns }: RecordedFit, pod: PodModel): RecordedRow[] {
  const startMs = Math.min(...[...slowdowns.values()].map((own) => own[0]?.fromMs ?? Infinity));
  const rows = [...slowdowns].flatMap(([name, stretches]) =>
    stretches.flatMap(({ factor, ...stretch }) => {
      const within = ({ fromMs, untilMs }: typeof stretch) =>
        intervals.get(name)?.filter((one) => one.fromMs >= fromMs && one.untilMs <= untilMs) ?? [];
      return byQueue(within(stretch))
        .flatMap(fewSteps)
        .map((step) => ({
          pod: name,
          fromMs: step.fromMs - startMs,
          untilMs: step.untilMs - startMs,
          slowdown: factor,
          ...pointOf(within(step), Math.min(MAX_TURNS, slowdowns.size)),
        }));
    }),
  );
  const usable = rows.filter(({ count, ttftMs }) => count >= MIN_REQUESTS && ttftMs > 0);
  const isHealthy = ({ slowdown }: { slowdown: number }) => Number(slowdown === 1);
  const kept = new Set(usable.toSorted((a, b) => isHealthy(b) - isHealthy(a) || b.count - a.count).slice(0, MAX_ROWS));
  return usable
    .filter((row) => kept.has(row))
    .map(({ count: _, ...row }) => {
      const kvCacheTokens = Math.max(pod.kvCacheTokens, 2 * longestOf(row));
      return { ...row, fitted: predict({ ...pod, ...slowed(pod, row.slowdown), kvCacheTokens }, row) };
    });
}

const hasQueue = ({ readings }: Interval) => readings.every(isQueued);

/** Runs of intervals that all have a queue, or all have none. One in which a queue began or ended is neither. */
function byQueue(intervals: readonly Interval[]): Interval[][] {
  const runs: Interval[][] = [[]];
  for (const one of intervals) {
    if (hasQueue(one) || !one.readings.some(isQueued)) runs.at(-1)?.push(one);
    else runs.push([]);
  }
  return runs;
}

/** A pod with a queue is replayed at its concurrency: its rate is only what it could serve. */
function pointOf(intervals: readonly Interval[], turns: number) {
  const total = (amountOf: (one: Interval) => number) => sum(intervals.map((one) => amountOf(one) || 0));
  const count = total(({ requests }) => requests);
  const perRequest = (
    key: 'promptTokens' | 'outputTokens' | 'ttftMs' | 'cachedShare' | 'promptSpread' | 'outputSpread',
  ) => total((one) => one[key] * one.requests) / count;
  const readings = intervals.flatMap((one) => one.readings);
  const perSecond = (1000 * count) / total(({ fromMs, untilMs }) => untilMs - fromMs);
  // Even lengths that have the recorded standard deviation.
  const evenly = (spread: number) => round(Math.min(0.95, Math.sqrt(3) * spread), 2);
  return {
    // A lone interval may be the start of a change, which no steady load is like.
    count: intervals.length > 1 ? count : 0,
    // The queue is the one that these requests found, by Little's law: it may have grown since.
    concurrency: clamp(
      Math.round(mean(readings.map(({ running = 0 }) => running)) + (perSecond * perRequest('ttftMs')) / 1000),
      1,
      MAX_REPLAYED,
    ),
    ...(!intervals.some(hasQueue) && {
      pace: { perSecond: round(perSecond, 4), isEven: false, turns, maxConcurrency: undefined },
    }),
    promptTokens: Math.max(1, Math.round(perRequest('promptTokens'))),
    outputTokens: Math.max(2, Math.round(perRequest('outputTokens'))),
    spread: evenly(perRequest('promptSpread')),
    outputSpread: evenly(perRequest('outputSpread') || USUAL_SPREAD),
    cachedShare: round(perRequest('cachedShare'), 3),
    ttftMs: round(perRequest('ttftMs'), 3),
    gapMs: round(total(({ gapMs, decoded }) => gapMs * decoded) / total(({ decoded }) => decoded), 3),
  };
}
