import type { Labels } from '../../../platform/metrics-query.ts';
import { clamp, median, sum } from '../../../platform/numbers.ts';
import { LIMITS } from '../../model/limits.ts';
import { readNumber } from '../dump/read-metrics.ts';

/** A pod of the scenario, and what the dump knows it by. */
export interface KnownPod {
  /** In the scenario. */
  readonly pod: string;
  readonly name: string | undefined;
  /** A bare annotation tells none. */
  readonly namespace: string | undefined;
  readonly address: string;
}

export type RecordedPoint = readonly [atMs: number, value: number];

/** One series of one pod, from every file that has it. */
export interface PodMetric {
  readonly metric: string;
  /** Without those that Prometheus adds. */
  readonly labels: Labels;
  /** Times rise. A reading with no time is the only point. */
  readonly points: readonly RecordedPoint[];
}

const INTERVAL_SAMPLES = 100;

export const isGpuMetric = (metric: string) => metric.startsWith('DCGM_');
export const isCounter = (metric: string) => /_(?:total|sum|count|bucket)$/.test(metric);
export const hasHistory = (series: readonly PodMetric[]) => series.some(({ points }) => points.length > 1);

/** The series of the first of these metrics that the pod has, with an engine's prefix or without. Never two names added. */
export function firstOf(series: readonly PodMetric[], ...names: readonly string[]): PodMetric[] {
  const spellings = names.flatMap((name) => [`vllm:${name}`, name, `sglang:${name}`]);
  const found = spellings.find((name) => series.some(({ metric }) => metric === name));
  return series.filter(({ metric }) => metric === found);
}

export const lastTotalOf = (series: readonly PodMetric[]) => sum(series.map(({ points }) => points.at(-1)?.[1] ?? 0));

export function spanOf(series: readonly PodMetric[]): { fromMs: number; untilMs: number } {
  return {
    fromMs: series.reduce((least, { points }) => Math.min(least, points[0]?.[0] ?? least), Infinity),
    untilMs: series.reduce((most, { points }) => Math.max(most, points.at(-1)?.[0] ?? most), -Infinity),
  };
}

/** The median time between the latest samples. 0 for a single one. */
export function intervalMsOf(points: readonly RecordedPoint[]): number {
  const latest = points.slice(-INTERVAL_SAMPLES);
  const gapsMs = latest.slice(1).map(([atMs], index) => atMs - (latest[index] as RecordedPoint)[0]);
  return median(gapsMs, 'upper');
}

/** The index of the first point at or after a time, or the count of points if there is none. */
export function indexAt(points: readonly RecordedPoint[], atMs: number): number {
  let [low, high] = [0, points.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((points[middle] as RecordedPoint)[0] < atMs) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * How much a counter rose in a window. A fall is a restart from 0. The first and last rates hold for one interval
 * more, since pods are not all read at the same moment.
 */
export function increaseOf({ points }: PodMetric, fromMs: number, untilMs: number): number {
  let increase = 0;
  const indexNear = (atMs: number) => Math.max(1, Math.min(indexAt(points, atMs), points.length - 1));
  const last = Math.min(indexNear(untilMs), points.length - 1);
  for (let index = indexNear(fromMs); index <= last; index++) {
    const [[startMs, before], [endMs, after]] = [points[index - 1] as RecordedPoint, points[index] as RecordedPoint];
    const gapMs = endMs - startMs;
    const overlapMs =
      Math.min(untilMs, index === points.length - 1 ? endMs + gapMs : endMs) -
      Math.max(fromMs, index === 1 ? startMs - gapMs : startMs);
    if (overlapMs > 0) increase += ((after < before ? after : after - before) * overlapMs) / gapMs;
  }
  return increase;
}

export const withoutPrefix = (metric: string) => metric.replace(/^(vllm|sglang):/, '');

export type Pods = readonly (readonly PodMetric[])[];
/** How much of a counter belongs to the time in question. */
export type Amount = (series: PodMetric) => number;

export interface Lengths {
  readonly mean: number;
  readonly stddev: number;
}

/** Nearest to arrivals first: a first token comes soon after one, and the rest are counted when a request ends. */
export const REQUEST_COUNTERS = [
  'time_to_first_token_seconds_count',
  'request_prompt_tokens_count',
  'e2e_request_latency_seconds_count',
  'request_finish_total',
  'request_success_total',
];

/** It lacks only each request's first token. */
const GAP_COUNTER = 'inter_token_latency_seconds_count';

export const isLoadMetric = (metric: string) =>
  REQUEST_COUNTERS.includes(withoutPrefix(metric)) ||
  /^(?:request_(?:prompt|generation)_tokens_(?:sum|count|bucket)|(?:prompt|generation)_tokens_total)$/.test(
    withoutPrefix(metric),
  );

/** From the histogram where a pod has one, and else from its counters. Undefined where no request was counted. */
export function meanTokens(pods: Pods, side: 'prompt' | 'generation', amountOf: Amount): number | undefined {
  let [tokens, requests] = [0, 0];
  for (const series of pods) {
    const pair = [
      [firstOf(series, `request_${side}_tokens_sum`), firstOf(series, `request_${side}_tokens_count`)],
      [
        firstOf(series, `${side}_tokens_total`, ...(side === 'generation' ? [GAP_COUNTER] : [])),
        firstOf(series, ...REQUEST_COUNTERS),
      ],
    ].find((both) => both.every((found) => found.length > 0));
    tokens += sum(pair?.[0]?.map(amountOf) ?? []);
    requests += sum(pair?.[1]?.map(amountOf) ?? []);
  }
  return requests > 0 ? clamp(tokens / requests, 1, LIMITS.tokens) : undefined;
}

/** The standard deviation over the mean, with lengths taken as even within each bucket. Undefined with no buckets. */
export function relativeSpread(pods: Pods, side: 'prompt' | 'generation', amountOf: Amount): number | undefined {
  let [requests, tokens, squares] = [0, 0, 0];
  for (const series of pods) {
    const countsByBound = new Map<number, number>();
    for (const bucket of firstOf(series, `request_${side}_tokens_bucket`)) {
      const bound = readNumber(bucket.labels.le ?? '') ?? Number.NaN;
      if (bound >= 0) countsByBound.set(bound, (countsByBound.get(bound) ?? 0) + amountOf(bucket));
    }
    let [least, below] = [0, 0];
    for (const [bound, count] of [...countsByBound].sort(([a], [b]) => a - b)) {
      const most = bound > LIMITS.tokens ? 2 * least : bound;
      const inside = Math.max(0, count - below);
      requests += inside;
      tokens += (inside * (least + most)) / 2;
      squares += (inside * (least ** 2 + least * most + most ** 2)) / 3;
      [least, below] = [most, Math.max(below, count)];
    }
  }
  return tokens > 0 ? Math.sqrt(Math.max(0, (squares * requests) / tokens ** 2 - 1)) : undefined;
}
