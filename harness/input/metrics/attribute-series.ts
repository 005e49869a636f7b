import { addressOfInstance } from '../../../platform/address.ts';
import { getOrAdd, groupBy } from '../../../platform/grouping.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { countOf, someOf } from '../../../platform/wording.ts';
import type { RecordedSeries } from '../dump/dump.ts';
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

/** The same pod comes more than once where several Services select it. Text says why there is no owner. */
export type Owners = readonly KnownPod[] | string;

/** Each is either looked at first, or names something other than a pod. */
const USUAL_LABEL = /^(pod|exported_pod|kubernetes_pod_name|instance|job|service|container|model_name)$/;
const podLabelOf = (labels: Labels) => labels.exported_pod ?? labels.pod ?? labels.kubernetes_pod_name;
const namespaceLabelOf = (labels: Labels) =>
  labels.exported_namespace ?? labels.namespace ?? labels.kubernetes_namespace;

const isIn = (namespace: string | undefined) => (pod: KnownPod) =>
  namespace === undefined || pod.namespace === undefined || pod.namespace === namespace;

function onlyOne(candidates: readonly KnownPod[], none: string, several = none): Owners {
  const identities = new Set(candidates.map(({ namespace, name, address }) => `${namespace}/${name ?? address}`));
  if (identities.size === 1) return candidates;
  return identities.size === 0 ? none : several;
}

function byLabels(labels: Labels, pods: readonly KnownPod[]): Owners {
  const name = podLabelOf(labels);
  const near = pods.filter(isIn(namespaceLabelOf(labels)));
  const named = near.filter((pod) => name !== undefined && pod.name === name);
  // DCGM's instance is its exporter. An address can be reused, so it never outvotes a name.
  const address = isGpuMetric(labels.__name__ ?? '') ? undefined : addressOfInstance(labels.instance ?? '');
  const placed = near.filter((pod) => pod.address === address && (name ?? pod.name) === (pod.name ?? name));
  const found = placed.length > 0 ? placed : named;
  return onlyOne(found, 'their labels name no pod of a route', 'their labels fit several pods');
}

/** Whether `word` is in `text` with no letter or digit beside it. */
function mentions(text: string, word: string): boolean {
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!/[a-z0-9]/i.test((text[at - 1] ?? '') + (text[at + word.length] ?? ''))) return true;
  }
  return false;
}

function byPath(path: string, pods: readonly KnownPod[]): Owners {
  const wordsOf = ({ name, address }: KnownPod) => [
    ...(name === undefined ? [] : [name]),
    ...[address, address.replace(/[.:]/g, '-'), address.replace(/[.:]/g, '_')],
  ];
  const parts = path.split(/[/\\]/).reverse();
  const found = parts
    .map((part) => pods.flatMap((pod) => wordsOf(pod).flatMap((word) => (mentions(part, word) ? { pod, word } : []))))
    .find((matches) => matches.length > 0);
  // `llama-1` is also in `llama-1-canary`.
  const whole = (found ?? [])
    .filter(({ word }) => !found?.some((other) => other.word !== word && other.word.includes(word)))
    .map(({ pod }) => pod);
  const isTwin = (pod: KnownPod) => whole.some((other) => other.name === pod.name && other.namespace !== pod.namespace);
  const placed = whole.filter((pod) => !isTwin(pod) || (pod.namespace !== undefined && mentions(path, pod.namespace)));
  return onlyOne(
    [...new Set(placed.length > 0 ? placed : whole)],
    "they have no pod or instance label, and the file's name has no pod's name or address",
    "they have no pod or instance label, and the file's name fits several pods",
  );
}

/** Tells whose a series is, from its labels or else from its file's name. */
export function ownersAmong(pods: readonly KnownPod[]): (series: RecordedSeries) => Owners {
  const known = new Map<string, Owners>();
  const byWord = new Map([...groupBy(pods, ({ address }) => address), ...groupBy(pods, ({ name }) => name)]);
  return ({ labels, place }) => {
    const isGpu = isGpuMetric(labels.__name__ ?? '');
    const clues = [podLabelOf(labels), labels.instance];
    // An exporter's page covers its whole node, whatever the file is called.
    const isLabelled = isGpu || clues.some((clue) => clue !== undefined);
    const key = JSON.stringify(isLabelled ? [...clues, namespaceLabelOf(labels), isGpu] : place.file);
    const owners = getOrAdd(known, key, () => (isLabelled ? byLabels(labels, pods) : byPath(place.file, pods)));
    if (typeof owners !== 'string') return owners;
    // Some collectors name the pod in a label of their own.
    const others = Object.entries(labels).filter(([label]) => !isGpu || /pod/i.test(label));
    const named = others.flatMap(([label, value]) => (USUAL_LABEL.test(label) ? [] : (byWord.get(value) ?? [])));
    return onlyOne([...new Set(named)].filter(isIn(namespaceLabelOf(labels))), owners);
  };
}
