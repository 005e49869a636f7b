import { clamp, sum } from '../../../platform/numbers.ts';
import { LIMITS } from '../../model/limits.ts';
import { readNumber } from '../dump/read-metrics.ts';
import { firstOf, type PodMetric, withoutPrefix } from './pod-metrics.ts';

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
