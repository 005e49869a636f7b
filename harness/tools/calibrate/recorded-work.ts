import { SERVER_METRICS, type ServerReading } from '../../../analyzer/metrics/server-metrics.ts';
import { mean, sum } from '../../../platform/numbers.ts';
import {
  firstOf,
  increaseOf,
  isLoadMetric,
  type PodMetric,
  relativeSpread,
  withoutPrefix,
} from '../../input/metrics/pod-metrics.ts';
import type { Window } from '../../model/scenario.ts';
import { serverReaderOf } from '../inspect/recording.ts';

/** What a pod did between two scrapes. */
export interface Interval extends Window {
  /** That had their first token in it. */
  readonly requests: number;
  /** Tokens after a request's first. */
  readonly decoded: number;
  readonly gapMs: number;
  /** That gap without its noise, where a fit has an estimate. */
  readonly usualGapMs?: number;
  /** NaN with no request. */
  readonly ttftMs: number;
  /** Of a mean request at about that time. */
  readonly promptTokens: number;
  readonly outputTokens: number;
  /** Standard deviations over means, in the whole recording. */
  readonly promptSpread: number;
  readonly outputSpread: number;
  /** The part of the prompts that the prefix cache held. */
  readonly cachedShare: number;
  /** At its start and its end. */
  readonly readings: readonly [ServerReading, ServerReading];
}

const MAX_INTERVALS = 180;
/** A request outlasts a scrape, so its lengths are taken from this many intervals on either side too. */
const NEIGHBOURS = 2;
const PROMPT_COUNTERS = ['prompt_tokens_total', 'request_prompt_tokens_sum'];
const [HITS, QUERIES] = ['hits', 'queries'].map((kind) => [
  `prefix_cache_${kind}_total`,
  `gpu_prefix_cache_${kind}_total`,
]) as [string[], string[]];

export const isFitMetric = (metric: string) =>
  SERVER_METRICS.includes(metric) || isLoadMetric(metric) || withoutPrefix(metric) === 'cache_config_info';

/** Given these too, a fit prices only the prompt tokens that were computed. That suits a load with the same prefixes. */
export const isPrefixMetric = (metric: string) => [...HITS, ...QUERIES].includes(withoutPrefix(metric));

/** What the analyzer would have read of one pod at each scrape. */
function readingsOf(series: readonly PodMetric[]): ServerReading[] {
  const own = series.filter(({ metric }) => SERVER_METRICS.includes(metric));
  const scrapes = own.reduce((most, { points }) => (points.length > most.length ? points : most), own[0]?.points ?? []);
  const stride = Math.ceil(scrapes.length / MAX_INTERVALS);
  const readingAt = serverReaderOf(own);
  return scrapes.filter((_, index) => index % stride === 0).flatMap(([atMs]) => readingAt(atMs) ?? []);
}

/** The intervals in which a pod made tokens. A restart, and the end of a stall, say nothing of its pace. */
export function intervalsOf(series: readonly PodMetric[]): Interval[] {
  const readings = readingsOf(series);
  const counters = [PROMPT_COUNTERS, HITS, QUERIES].map((names) => firstOf(series, ...names));
  const [promptSpread = 0, outputSpread = 0] = (['prompt', 'generation'] as const).map((side) =>
    relativeSpread([series], side, (one) => increaseOf(one, readings[0]?.atMs ?? 0, readings.at(-1)?.atMs ?? 0)),
  );
  const rises = readings.slice(1).map((after, index) => {
    const before = readings[index] as ServerReading;
    const rise = (signal: keyof ServerReading) => (after[signal] ?? 0) - (before[signal] ?? 0);
    const [prompts = 0, hits = 0, queries = 0] = counters.map((each) =>
      sum(each.map((one) => increaseOf(one, before.atMs, after.atMs))),
    );
    const requests = rise(after.firstTokens === undefined ? 'ended' : 'firstTokens');
    // A gap may hold several tokens, and SGLang's tokens lack the first.
    const decoded = Math.max(rise('gaps'), rise('tokens') - requests);
    const isWhole = rise('tokens') >= 0 && requests >= 0;
    return { before, after, rise, prompts, hits, queries, requests, decoded, isWhole };
  });
  return rises.flatMap(({ before, after, rise, requests, decoded, isWhole }, index) => {
    const wasStalled = rises[index - 1]?.decoded === 0 && (rises[index - 1]?.before.running ?? 0) > 0;
    if (!isWhole || wasStalled || decoded <= 0 || rise('gapSeconds') <= 0) return [];
    const near = rises.slice(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS + 1).filter((one) => one.isWhole);
    const around = near.some((one) => one.requests > 0) ? near : rises.filter((one) => one.isWhole);
    const meanOf = (key: 'prompts' | 'decoded' | 'requests' | 'hits' | 'queries') =>
      mean(around.map((one) => one[key]));
    if (meanOf('requests') === 0 || meanOf('prompts') === 0) return [];
    return {
      fromMs: before.atMs,
      untilMs: after.atMs,
      requests,
      decoded,
      gapMs: (1000 * rise('gapSeconds')) / decoded,
      ttftMs: requests > 0 ? (1000 * rise('firstTokenSeconds')) / requests : Number.NaN,
      promptTokens: meanOf('prompts') / meanOf('requests'),
      outputTokens: 1 + meanOf('decoded') / meanOf('requests'),
      promptSpread,
      outputSpread,
      cachedShare: Math.min(1, meanOf('hits') / meanOf('queries') || 0),
      readings: [before, after] as const,
    };
  });
}

/** A large batch always has a few requests waiting for their turn at prefill. */
export const isQueued = ({ waiting = 0, running = 0 }: ServerReading) => waiting >= Math.max(2, running / 10);

/** The KV cache of all its engines, where a server states it. */
export function statedCacheTokens(series: readonly PodMetric[]): number | undefined {
  const byEngine = new Map(firstOf(series, 'cache_config_info').map(({ labels }) => [labels.engine, labels]));
  const tokens = sum([...byEngine.values()].map((one) => Number(one.num_gpu_blocks) * Number(one.block_size)));
  return Number.isInteger(tokens) && tokens > 1 && tokens <= 2 ** 36 ? tokens : undefined;
}
