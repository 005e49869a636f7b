import { addressOfInstance } from '../../platform/address.ts';
import { groupBy } from '../../platform/grouping.ts';
import type { Member } from '../../platform/members.ts';
import type { Labels, Sample } from '../../platform/metrics-query.ts';
import { mean, sum } from '../../platform/numbers.ts';
import { bySeries, isSampleTime, sampleTimeQuery } from './samples.ts';

/** One scrape of a model server, with its engines added up. */
export interface ServerReading {
  readonly atMs: number;
  readonly running: number;
  readonly waiting: number;
  /** The part of the KV cache in use, from 0 to 1. */
  readonly cacheUse: number;
  // Counters. The decision takes differences itself, so it needs no range and knows just what time they cover.
  readonly tokens: number;
  readonly gapSeconds: number;
  readonly gaps: number;
  readonly firstTokenSeconds: number;
  readonly firstTokens: number;
  /** Undefined for a server that does not count its failures. */
  readonly failures: number | undefined;
}

/** The metrics that can give each signal. Some releases serve two names at once: the first that is there counts. */
const SIGNALS = {
  running: ['num_requests_running'],
  waiting: ['num_requests_waiting'],
  cacheUse: ['kv_cache_usage_perc', 'gpu_cache_usage_perc'],
  tokens: ['generation_tokens_total'],
  gapSeconds: ['inter_token_latency_seconds_sum', 'time_per_output_token_seconds_sum'],
  gaps: ['inter_token_latency_seconds_count', 'time_per_output_token_seconds_count'],
  firstTokenSeconds: ['time_to_first_token_seconds_sum'],
  firstTokens: ['time_to_first_token_seconds_count'],
} as const;
type Signal = keyof typeof SIGNALS;

/** SGLang counts a request's tokens only when it ends, so they are taken from its gaps instead. */
const SGLANG: Readonly<Record<Signal, string>> = {
  running: 'sglang:num_running_reqs',
  waiting: 'sglang:num_queue_reqs',
  cacheUse: 'sglang:token_usage',
  tokens: 'sglang:inter_token_latency_seconds_count',
  gapSeconds: 'sglang:inter_token_latency_seconds_sum',
  gaps: 'sglang:inter_token_latency_seconds_count',
  firstTokenSeconds: 'sglang:time_to_first_token_seconds_sum',
  firstTokens: 'sglang:time_to_first_token_seconds_count',
};
const SPELLINGS = Object.fromEntries(
  Object.entries(SIGNALS).map(([signal, names]) => [
    signal,
    [...names.flatMap((name) => [name, `vllm:${name}`]), SGLANG[signal as Signal]],
  ]),
);
const REQUIRED = ['running', 'waiting', 'tokens'] as const;

export type ServerSource = 'NIM' | 'vLLM';

const NIM_FAILURES = 'request_failure_total';
const HTTP_FAILURES = 'http_requests_total';

export const SERVER_METRICS = [...Object.values(SPELLINGS).flat(), NIM_FAILURES, HTTP_FAILURES];

/** One query, so that the values and their time come from the same scrape. */
export function serverQuery(source: ServerSource): string {
  // NIM 1.x has no prefix, and 2.x serves the series of its engine, vLLM or SGLang.
  const ofSource = (names: readonly string[] = []) =>
    [...new Set(names)].filter((name) => source === 'NIM' || name.startsWith('vllm:'));
  return [
    `{__name__=~"${ofSource([...Object.values(SPELLINGS).flat(), NIM_FAILURES]).join('|')}"}`,
    `${HTTP_FAILURES}{status="5xx",handler=~"/v1/.*"}`,
    sampleTimeQuery(ofSource(SPELLINGS.running)),
  ].join(' or ');
}

/** Everything scraped from one target. */
interface Target {
  readonly labels: Labels;
  /** Of each metric, the values of its series. */
  readonly values: Map<string, number[]>;
  sampledAtMs: number;
  hasEngines: boolean;
}

/** A member's reading, or in words why it has none. */
export type ServerReadings = (member: Member) => ServerReading | string;

const identify = bySeries(({ job, instance = '', namespace, pod }) => ({
  key: `${job} ${instance} ${pod}`,
  place: addressOfInstance(instance) ?? `${namespace}/${pod}`,
}));

export function readServers(sourceName: string, samples: readonly Sample[]): ServerReadings {
  const targetsByPlace = groupBy(groupByTarget(samples), ({ labels }) => identify(labels).place);
  return (member) => {
    const candidates = targetsByPlace.get(member.address) ?? targetsByPlace.get(`${member.namespace}/${member.pod}`);
    // An address can be reused, so a series that names another pod is that pod's. Two jobs may scrape one pod.
    const [target] = (candidates ?? [])
      .filter(({ labels }) => labels.pod === undefined || member.pod === undefined || labels.pod === member.pod)
      .sort((a, b) => b.sampledAtMs - a.sampledAtMs);
    return target ? readingOf(target) : `no ${sourceName} metrics`;
  };
}

function groupByTarget(samples: readonly Sample[]): Iterable<Target> {
  const targets = new Map<string, Target>();
  for (const { labels, value } of samples) {
    if (!Number.isFinite(value)) continue;
    const { key } = identify(labels);
    const target = targets.get(key) ?? { labels, values: new Map(), sampledAtMs: -Infinity, hasEngines: false };
    targets.set(key, target);
    target.hasEngines ||= labels.engine !== undefined;
    if (isSampleTime(labels)) target.sampledAtMs = Math.round(value * 1000);
    else {
      const name = labels.__name__ ?? '';
      target.values.set(name, [...(target.values.get(name) ?? []), value]);
    }
  }
  return targets.values();
}

function readingOf({ values, sampledAtMs, hasEngines }: Target): ServerReading | string {
  const find = (signal: Signal) => values.get(SPELLINGS[signal]?.find((name) => values.has(name)) ?? '');
  const missing = REQUIRED.find((signal) => find(signal) === undefined);
  if (missing) return `no ${SIGNALS[missing][0]} metric`;
  // vLLM V0 has no latency series until it has served something, but after that they must be there.
  const read = (signal: Signal) => sum(find(signal) ?? []);
  // vLLM V1 counts its 5xx answers, but has no such series before the first.
  const failures = values.get(NIM_FAILURES) ?? values.get(HTTP_FAILURES) ?? (hasEngines ? [] : undefined);
  if (read('tokens') > read('firstTokens') + read('running') && find('gaps') === undefined) {
    return `no ${SIGNALS.gaps.join(' or ')} metric`;
  }
  return {
    atMs: sampledAtMs,
    running: read('running'),
    waiting: read('waiting'),
    cacheUse: mean(find('cacheUse') ?? [0]),
    tokens: read('tokens'),
    gapSeconds: read('gapSeconds'),
    gaps: read('gaps'),
    firstTokenSeconds: read('firstTokenSeconds'),
    firstTokens: read('firstTokens'),
    failures: failures && sum(failures),
  };
}
