import { groupBy } from '../../../platform/grouping.ts';
import { countOf, someOf } from '../../../platform/wording.ts';
import type { RecordedSeries } from '../dump/dump.ts';
import { ownersAmong } from './owners.ts';
import { isGpuMetric, type KnownPod, type PodMetric, type RecordedPoint } from './pod-metrics.ts';

/** What Prometheus adds to a page. None tells two series of one pod apart. */
const TARGET_LABEL =
  /^(?:exported_|kubernetes_|k8s_)?(?:__name__|job|instance|namespace|pod|pod_name|container|service|endpoint|node|prometheus|prometheus_replica)$/;

const metricOf = ({ labels }: RecordedSeries) => labels.__name__ ?? '';
const ownLabelsOf = ({ labels }: RecordedSeries) =>
  Object.entries(labels)
    .filter(([name]) => !TARGET_LABEL.test(name))
    .sort(([a], [b]) => (a < b ? -1 : 1));

/** Two jobs, or a job and a page, may hold the same counters. The one with most samples counts. */
function fromOneSource(series: readonly RecordedSeries[]): RecordedSeries[] {
  const sizeOf = (source: RecordedSeries[]) => source.reduce((size, { points }) => size + points.length, 0);
  return [...groupBy(series, (one) => isGpuMetric(metricOf(one))).values()].flatMap((kind) => {
    const sources = groupBy(kind, ({ labels }) => `${labels.job} ${labels.service} ${labels.prometheus_replica}`);
    return [...sources.values()].reduce((best, next) => (sizeOf(next) > sizeOf(best) ? next : best));
  });
}

/** Servers on several ports of a pod are told apart by a label, and then add up as engines do. */
function withPorts(series: readonly RecordedSeries[]): readonly RecordedSeries[] {
  const portOf = (one: RecordedSeries) =>
    isGpuMetric(metricOf(one)) ? undefined : /:(\d+)$/.exec(one.labels.instance ?? '')?.[1];
  if (new Set(series.flatMap((one) => portOf(one) ?? [])).size < 2) return series;
  return series.map((one) => ({ ...one, labels: { ...one.labels, ...(portOf(one) && { port: portOf(one) }) } }));
}

function merge(copies: readonly RecordedSeries[], timeOf: (file: string) => number | undefined) {
  const timed: RecordedPoint[] = [];
  const untimed: RecordedPoint[] = [];
  for (const { points, place } of copies) {
    // Pages put end to end cannot all be from the time in the file's name.
    const pageMs = points.length === 1 ? timeOf(place.file) : undefined;
    for (const { atMs = pageMs, value } of points) {
      if (Number.isFinite(value)) (atMs === undefined ? untimed : timed).push([atMs ?? 0, value]);
    }
  }
  const first = copies[0] as RecordedSeries;
  const distinct = timed.sort((a, b) => a[0] - b[0]).filter((point, index) => point[0] !== timed[index + 1]?.[0]);
  const points = distinct.length > 0 ? distinct : untimed.slice(-1);
  const series: PodMetric = { metric: metricOf(first), labels: Object.fromEntries(ownLabelsOf(first)), points };
  return { series, dropsPages: untimed.length > (timed.length > 0 ? 0 : 1) };
}

/** The series of each pod, by its name in the scenario. `notes` tells of all that could not be used. */
export function attributeSeries(
  all: readonly RecordedSeries[],
  pods: readonly KnownPod[],
  isWanted: (metric: string) => boolean,
) {
  const ownersOf = ownersAmong(pods);
  const owned: { pod: KnownPod; series: RecordedSeries }[] = [];
  const strays: { why: string; file: string }[] = [];
  for (const series of all) {
    const metric = metricOf(series);
    if (metric !== '' && !isWanted(metric)) continue;
    const owners = metric === '' ? 'they have no metric name, as after rate() or sum()' : ownersOf(series);
    if (typeof owners === 'string') strays.push({ why: owners, file: series.place.file });
    else owned.push(...owners.map((pod) => ({ pod, series })));
  }
  const notes = [...groupBy(strays, ({ why }) => why)].map(
    ([why, group]) =>
      `Left out ${countOf(group.length, 'series', 'series')} in ${someOf([...new Set(group.map(({ file }) => file))])}: ${why}.`,
  );

  const seriesByPod = new Map<string, PodMetric[]>();
  const undated: string[] = [];
  for (const [{ pod, name, address }, group] of groupBy(owned, ({ pod }) => pod)) {
    const copies = groupBy(withPorts(fromOneSource(group.map(({ series }) => series))), (one) =>
      JSON.stringify([metricOf(one), ownLabelsOf(one)]),
    );
    const merged = [...copies.values()].map((same) => merge(same, (file) => timeInPath(file, name)));
    if (merged.some(({ dropsPages }) => dropsPages)) undated.push(name ?? address);
    const series = merged.map((one) => one.series).filter(({ points }) => points.length > 0);
    if (series.length > 0) seriesByPod.set(pod, series);
  }
  if (undated.length > 0) {
    notes.push(
      `Some pages of ${someOf(undated)} have no time, so they give no rates. Put \`date +%s\` in each file's name.`,
    );
  }
  return { seriesByPod, notes };
}

const DATE_TIME = /(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[:._-]?(\d\d)[:._-]?(\d\d)(?!\d)/;
const UNIX_TIME = /(?<![a-z\d])([12]\d{9})(\d{3})?(?![a-z\d])/i;

/**
 * When a page was taken, where its path says so: `date +%s`, or a date and time such as `20260102T030405`.
 * Only differences matter, so it is read as UTC. `podName` is left out, since its hash may look like a time.
 */
export function timeInPath(path: string, podName: string | undefined): number | undefined {
  for (const part of (podName === undefined ? path : path.replaceAll(podName, '')).split(/[/\\]/).reverse()) {
    const [, year, month, day, hour, minute, second] = DATE_TIME.exec(part) ?? [];
    const datedMs = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
    if (year !== undefined && Number.isFinite(datedMs)) return datedMs;
    const [, seconds, milliseconds = '000'] = UNIX_TIME.exec(part) ?? [];
    if (seconds !== undefined) return Number(seconds + milliseconds);
  }
  return undefined;
}
