import { type Activity, activityBetween } from '../../../analyzer/decide/activity.ts';
import { GPU_METRICS, type GpuReading, readGpus } from '../../../analyzer/metrics/gpu-metrics.ts';
import { SAMPLED_AT } from '../../../analyzer/metrics/samples.ts';
import { readServers, SERVER_METRICS, type ServerReading } from '../../../analyzer/metrics/server-metrics.ts';
import { formatDuration } from '../../../platform/duration.ts';
import type { Sample } from '../../../platform/metrics-query.ts';
import { median } from '../../../platform/numbers.ts';
import { indexAt, intervalMsOf, isGpuMetric, type PodMetric, spanOf } from '../../input/metrics/pod-metrics.ts';

/** Shorter steps hold too few requests to compare. */
const MIN_STEP_MS = 20_000;
const MAX_STEPS = 720;
/** An older sample says nothing of the step. */
const MISSED_SCRAPES = 2.5;
/** A trouble must last this long to count, and longer if it has passed: a restart or a burst leaves a short one. */
const LASTING_MS = 55_000;
const LASTING_IF_OVER_MS = 115_000;

export const READ_METRICS: ReadonlySet<string> = new Set([...SERVER_METRICS, ...GPU_METRICS]);

/** What the analyzer would have read of a pod in one step of a recording. */
export interface Step {
  readonly fromMs: number;
  readonly untilMs: number;
  readonly before: ServerReading | undefined;
  readonly server: ServerReading | undefined;
  readonly activity: Activity | undefined;
  readonly gpu: GpuReading | undefined;
}

const found = <Reading extends object>(reading: Reading | string) =>
  typeof reading === 'string' ? undefined : reading;

/** What the analyzer's queries would have given of a pod, at any time. */
function samplerOf(pod: string, series: readonly PodMetric[]): (atMs: number) => Sample[] {
  const isAsked = ({ metric, labels }: PodMetric) =>
    metric !== 'http_requests_total' || (labels.status === '5xx' && labels.handler?.startsWith('/v1/'));
  const owner = { namespace: '', pod };
  const timeLabels = { ...owner, signal: SAMPLED_AT };
  const asked = series.filter(isAsked).map(({ metric, labels, points }) => ({
    labels: { ...labels, ...owner, __name__: metric },
    points,
    staleMs: MISSED_SCRAPES * intervalMsOf(points),
  }));
  return (atMs) => {
    const samples = asked.flatMap(({ labels, points, staleMs }) => {
      const [sampledMs = -Infinity, value = 0] = points[indexAt(points, atMs + 1) - 1] ?? [];
      return atMs - sampledMs <= staleMs ? { labels, value, sampledMs } : [];
    });
    const latestMs = Math.max(...samples.map(({ sampledMs }) => sampledMs));
    return [...samples, { labels: timeLabels, value: latestMs / 1000 }];
  };
}

const memberOf = (pod: string) => ({ id: pod, pod, namespace: '', address: '' });

/** What the analyzer would have read of a pod's server, at any time. */
export function serverReaderOf(series: readonly PodMetric[]): (atMs: number) => ServerReading | undefined {
  const samplesAt = samplerOf('', series);
  return (atMs) => found(readServers('', samplesAt(atMs))(memberOf('')));
}

/** Reads a recording as the analyzer would have. Every pod gets the same steps. */
export function stepsByPod(seriesByPod: ReadonlyMap<string, readonly PodMetric[]>): Map<string, Step[]> {
  const timed = [...seriesByPod.values()].flat().filter(({ points }) => points.length > 1);
  if (timed.length === 0) return new Map();
  const ofServers = timed.filter(({ metric }) => !isGpuMetric(metric));
  const pacing = ofServers.length > 0 ? ofServers : timed;
  const { fromMs, untilMs } = spanOf(pacing);
  const scrapeMs = median(pacing.map(({ points }) => intervalMsOf(points)));
  const stepMs = scrapeMs * Math.ceil(Math.max(MIN_STEP_MS, (untilMs - fromMs) / MAX_STEPS) / scrapeMs - 0.01);
  const count = Math.floor((untilMs - fromMs) / stepMs);

  const pods = [...seriesByPod].map(([pod, series]) => {
    const part = (isGpu: boolean) => series.filter(({ metric }) => isGpuMetric(metric) === isGpu);
    const [serverAt, gpuAt] = [serverReaderOf(part(false)), samplerOf(pod, part(true))];
    return { member: memberOf(pod), serverAt, gpuAt, steps: [] as Step[] };
  });
  for (let left = count; left >= 0; left--) {
    const atMs = untilMs - left * stepMs;
    const gpus = readGpus(
      pods.flatMap(({ gpuAt }) => gpuAt(atMs)),
      atMs,
    );
    for (const { member, serverAt, steps } of pods) {
      const [server, last] = [serverAt(atMs), steps.at(-1)];
      const before = server?.atMs === last?.server?.atMs ? last?.before : last?.server;
      const activity = before && server && activityBetween(before, server);
      steps.push({ fromMs: atMs - stepMs, untilMs: atMs, before, server, activity, gpu: found(gpus(member)) });
    }
  }
  return new Map(pods.map(({ member, steps }) => [member.id, steps.slice(1)]));
}

/** The steps through which a trouble lasted. */
export interface Episode<Item> {
  readonly items: readonly Item[];
  readonly fromMs: number;
  readonly untilMs: number;
  /** Whether steps before it show no trouble. If not, it may be older than the recording. */
  readonly hasOnset: boolean;
  readonly isOver: boolean;
}

/**
 * The run of steps with the greatest total score, if it lasts. A score is positive for trouble, negative for none, and
 * undefined where a step cannot tell, so one odd step neither makes an episode nor ends it. One that still holds comes first.
 */
export function episodeOf<Item extends Pick<Step, 'fromMs' | 'untilMs'>>(
  all: readonly Item[],
  scoreOf: (item: Item) => number | undefined,
  leastSteps = 2,
): Episode<Item> | undefined {
  const scored = all.flatMap((item) => {
    const score = scoreOf(item);
    return score === undefined ? [] : { item, score };
  });
  const runs: { start: number; end: number; total: number }[] = [];
  let total = 0;
  for (const [index, { score }] of scored.entries()) {
    if (total === 0 && score > 0) runs.push({ start: index, end: index, total: 0 });
    total = Math.max(0, total + score);
    const run = runs.at(-1);
    if (run && score > 0 && total >= run.total) Object.assign(run, { end: index + 1, total });
  }
  const episodes = runs
    .sort((a, b) => b.total - a.total)
    .flatMap(({ start, end }) => {
      const items = scored.slice(start, end).map(({ item }) => item);
      const [{ fromMs, untilMs: firstMs }, { untilMs }] = [items[0] as Item, items.at(-1) as Item];
      const isOver = scored.length - end > 1 && (scored.at(-1)?.score ?? 0) <= 0;
      const lasts =
        items.length >= leastSteps && items.length * (firstMs - fromMs) >= (isOver ? LASTING_IF_OVER_MS : LASTING_MS);
      return lasts ? { items, fromMs, untilMs, hasOnset: start > 0, isOver } : [];
    });
  return episodes.find(({ isOver }) => !isOver) ?? episodes[0];
}

export const timeOf = (atMs: number) => new Date(atMs).toISOString().replace(/\.\d+/, '');

export const lengthOf = (lengthMs: number) => formatDuration(1000 * Math.round(lengthMs / 1000));

export function whenOf({ fromMs, untilMs, hasOnset, isOver }: Episode<unknown>): string {
  const length = lengthOf(untilMs - fromMs);
  const start = `${timeOf(fromMs)}${hasOnset ? '' : ' or earlier'}`;
  return isOver ? `for ${length} from ${start}, and no longer` : `since ${start} (${length})`;
}

export const vote = (holds: boolean) => (holds ? 1 : -1);
/** The median, over the steps that have the figure. */
export const medianOver = (steps: readonly Step[], figure: (step: Step) => number | undefined) =>
  median(steps.flatMap((step) => figure(step) ?? []));
export const heldIn = ({ server }: Pick<Step, 'server'>) => (server?.running ?? 0) + (server?.waiting ?? 0);
export const isSilent = ({ activity }: Step) => activity?.tokensPerSecond === 0 && activity.started === 0;
