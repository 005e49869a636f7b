import { clamp, sum } from '../../../platform/numbers.ts';
import {
  type Amount,
  firstOf,
  increaseOf,
  indexAt,
  intervalMsOf,
  type Lengths,
  lastTotalOf,
  meanTokens,
  type PodMetric,
  type Pods,
  REQUEST_COUNTERS,
  relativeSpread,
} from '../../input/metrics/pod-metrics.ts';
import { LIMITS } from '../../model/limits.ts';
import type { Window } from '../../model/scenario.ts';
import { fewSteps, ratePerSecondOf } from '../calibrate/stretches.ts';

const MAX_STRETCHES = 360;

/** A side is undefined where the metrics do not count its tokens. */
interface RecordedSizes {
  readonly promptTokens: Lengths | undefined;
  readonly outputTokens: Lengths | undefined;
}

/** Its times count from the start of the metrics. */
export interface LoadStep extends Window, RecordedSizes {
  readonly ratePerSecond: number;
}

export interface RecordedLoad {
  /** Stretches with no requests are left out. */
  readonly steps: readonly LoadStep[];
  /** Since the pods started, which even an idle pod can tell. */
  readonly sizes: RecordedSizes;
}

const sinceStart: Amount = (series) => lastTotalOf([series]);

function sizesOf(pods: Pods, amountOf: Amount): RecordedSizes {
  const lengthsOf = (side: 'prompt' | 'generation') => {
    const mean = meanTokens(pods, side, amountOf) ?? meanTokens(pods, side, sinceStart);
    if (mean === undefined) return undefined;
    const spread = relativeSpread(pods, side, amountOf) ?? 0;
    return { mean: Math.round(mean), stddev: Math.round(Math.min(mean * spread, LIMITS.tokens)) };
  };
  return { promptTokens: lengthsOf('prompt'), outputTokens: lengthsOf('generation') };
}

interface LoadedPod {
  readonly series: readonly PodMetric[];
  readonly percent: number | null;
  readonly outages?: readonly Window[];
}

/** The requests that were counted, and those by which the queue grew. */
function arrivalsAt({ series }: LoadedPod, { fromMs, untilMs }: Window): number {
  const growths = firstOf(series, 'num_requests_waiting', 'num_queue_reqs').map(({ points }) => {
    const at = (atMs: number) => {
      const next = Math.max(1, Math.min(indexAt(points, atMs), points.length - 1));
      const [[startMs, before] = [0, 0], [endMs, after] = [Infinity, before]] = points.slice(next - 1, next + 1);
      return before + (after - before) * clamp((atMs - startMs) / (endMs - startMs), -1, 2);
    };
    return at(untilMs) - at(fromMs);
  });
  const counted = firstOf(series, ...REQUEST_COUNTERS).map((one) => increaseOf(one, fromMs, untilMs));
  return Math.max(0, sum(counted) + sum(growths));
}

/** A pod that serves nothing counts nothing, so it is taken to have got its share. Undefined where none serves. */
function arrivalsIn(pods: readonly LoadedPod[], window: Window): number | undefined {
  const serving = pods.filter(
    ({ outages = [] }) => !outages.some(({ fromMs, untilMs }) => fromMs <= window.untilMs && untilMs > window.fromMs),
  );
  if (serving.length === 0) return undefined;
  const [all = 0, seen = 0] = [pods, serving].map((some) => sum(some.map(({ percent }) => percent ?? 0)));
  return sum(serving.map((pod) => arrivalsAt(pod, window))) * (seen > 0 ? all / seen : 1);
}

/** The requests that these pods took together. The window is a whole number of seconds long. */
export function loadOf(members: readonly LoadedPod[], { fromMs, untilMs }: Window): RecordedLoad {
  const pods = members.map(({ series }) => series);
  const counters = pods.flatMap((series) => firstOf(series, ...REQUEST_COUNTERS));
  const spanMs = untilMs - fromMs;
  const finestMs = counters.reduce((least, { points }) => Math.min(least, intervalMsOf(points) || least), spanMs);
  const widthMs = 1000 * Math.max(Math.round(finestMs / 1000), Math.ceil(spanMs / MAX_STRETCHES / 1000), 1);
  const count = Math.max(1, Math.round(spanMs / widthMs));

  let requests = 0;
  const stretches = Array.from({ length: count }, (_, index) => {
    const window = { fromMs: index * widthMs, untilMs: index === count - 1 ? spanMs : (index + 1) * widthMs };
    requests = arrivalsIn(members, { fromMs: fromMs + window.fromMs, untilMs: fromMs + window.untilMs }) ?? requests;
    return { ...window, requests };
  });
  const steps = fewSteps(stretches)
    .filter(({ requests }) => requests > 0)
    .map((step) => ({
      fromMs: step.fromMs,
      untilMs: step.untilMs,
      ratePerSecond: clamp(Number(ratePerSecondOf(step).toPrecision(3)), 1e-6, LIMITS.ratePerSecond),
      ...sizesOf(pods, (series) => increaseOf(series, fromMs + step.fromMs, fromMs + step.untilMs)),
    }));
  return { steps, sizes: sizesOf(pods, sinceStart) };
}
