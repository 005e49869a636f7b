import { addressOfInstance } from '../../platform/address.ts';
import { addTo, groupBy } from '../../platform/grouping.ts';
import type { Member } from '../../platform/members.ts';
import { bySeries, type Labels, type Sample } from '../../platform/metrics-query.ts';
import { mean } from '../../platform/numbers.ts';
import { finite, isSampleTime, type Places, sampleTimeQuery, valuesAt } from './samples.ts';

/** One scrape of a pod, with its servers and their engines added up. A signal that it lacks is undefined. */
export interface ServerReading extends Readonly<Partial<Record<Signal, number | undefined>>> {
  readonly atMs: number;
  /** On as many ports. */
  readonly servers?: number;
  readonly failures?: number | undefined;
}

/**
 * The metrics that can give each signal. Some releases serve two names at once: the first that is there counts.
 * All but three are counters. The decision takes differences itself, and so knows just what time they cover.
 */
const SIGNALS = {
  running: ['num_requests_running'],
  waiting: ['num_requests_waiting'],
  cacheUse: ['kv_cache_usage_perc', 'gpu_cache_usage_perc'],
  tokens: ['generation_tokens_total'],
  gapSeconds: ['inter_token_latency_seconds_sum', 'time_per_output_token_seconds_sum'],
  gaps: ['inter_token_latency_seconds_count', 'time_per_output_token_seconds_count'],
  firstTokenSeconds: ['time_to_first_token_seconds_sum'],
  firstTokens: ['time_to_first_token_seconds_count'],
  ended: ['e2e_request_latency_seconds_count'],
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
  ended: 'sglang:e2e_request_latency_seconds_count',
};
/** Of a Dynamo frontend, only what shows whether it serves. Its load is that of its workers. */
const FRONTEND: Readonly<Partial<Record<Signal, string>>> = {
  waiting: 'dynamo_frontend_queued_requests',
  tokens: 'dynamo_frontend_output_tokens_total',
  firstTokens: 'dynamo_frontend_time_to_first_token_seconds_count',
};
const FRONTEND_FAILURES = 'dynamo_frontend_requests_total';

export const FRONTEND_QUERY = [
  `{__name__=~"${Object.values(FRONTEND).join('|')}"}`,
  `${FRONTEND_FAILURES}{status="error",error_type!~"validation|cancelled|not_found"}`,
  sampleTimeQuery([FRONTEND.tokens as string]),
].join(' or ');

/** Python's client serves `vllm:x` as `vllm_x` to a scraper that asks for OpenMetrics 1.0 without UTF-8, as Prometheus 2 does. */
const withEscaped = (names: readonly string[]) => [
  ...new Set([...names, ...names.map((name) => name.replace(':', '_'))]),
];

const SPELLINGS = Object.fromEntries(
  Object.entries(SIGNALS).map(([signal, names]) => [
    signal,
    withEscaped([...names.flatMap((name) => [name, `vllm:${name}`]), SGLANG[signal as Signal]]),
  ]),
);
/** Any one of these shows when a server was scraped. */
const TIMED = ['running', 'waiting', 'tokens', 'gaps'] as const;

export type ServerSource = 'NIM' | 'vLLM';

const NIM_FAILURES = 'request_failure_total';
const HTTP_FAILURES = 'http_requests_total';

/** Without these, an analyzer has no idea of a pod's load. Only ours is known to read their escaped names. */
export const QUEUE_METRICS = [SPELLINGS.running ?? [], SPELLINGS.waiting ?? []]
  .flat()
  .filter((name) => !/^(vllm|sglang)_/.test(name));

export const SERVER_METRICS = [...Object.values(SPELLINGS).flat(), NIM_FAILURES, HTTP_FAILURES];

/** One query, so that the values and their time come from the same scrape. */
function buildQuery(source: ServerSource): string {
  // NIM 1.x has no prefix, and 2.x serves the series of its engine, vLLM or SGLang.
  const ofSource = (names: readonly string[] = []) =>
    [...new Set(names)].filter((name) => source === 'NIM' || name.startsWith('vllm'));
  return [
    `{__name__=~"${ofSource([...Object.values(SPELLINGS).flat(), NIM_FAILURES]).join('|')}"}`,
    `${HTTP_FAILURES}{status="5xx",handler=~"/v1/.*"}`,
    sampleTimeQuery(ofSource(TIMED.flatMap((signal) => SPELLINGS[signal] ?? []))),
  ].join(' or ');
}

const QUERIES = { NIM: buildQuery('NIM'), vLLM: buildQuery('vLLM') };

export const serverQuery = (source: ServerSource) => QUERIES[source];

/** Everything that one job scraped from one pod, on any port. */
interface Scraped {
  readonly labels: Labels;
  /** Its address, or else its `namespace/pod`. */
  readonly target: string;
  readonly byMetric: Map<string, number[]>;
  /** By instance. */
  readonly times: Map<string | undefined, number>;
  hasEngines: boolean;
}

/** A member's reading, or in words why it has none. */
export type ServerReadings = (member: Member) => ServerReading | string;

export function readServers(sourceName: string, result: readonly Sample[]): ServerReadings {
  const samples = finite(result);
  const byTarget = layoutsOf(samples);
  return (member) => {
    const candidates = byTarget.get(member.address) ?? byTarget.get(`${member.namespace}/${member.pod}`) ?? [];
    // An address can be reused, so a series that names another pod is that pod's. Of several jobs, only one counts.
    const readings = candidates
      .filter(({ pod }) => pod === undefined || member.pod === undefined || pod === member.pod)
      .map((layout) => readingOf(layout, samples))
      .sort((a, b) => b.servers - a.servers || b.atMs - a.atMs);
    return readings[0] ?? `no ${sourceName} metrics`;
  };
}

const layoutsOf = bySeries((series) => {
  const jobs = new Map<string, Scraped>();
  for (const [place, labels] of series.entries()) {
    const { job, service, prometheus_replica: replica, instance = '', namespace, pod } = labels;
    const target = addressOfInstance(instance) ?? `${namespace}/${pod}`;
    const key = `${job} ${service} ${replica} ${target} ${pod}`;
    const scraped = jobs.get(key) ?? { labels, target, byMetric: new Map(), times: new Map(), hasEngines: false };
    jobs.set(key, scraped);
    scraped.hasEngines ||= labels.engine !== undefined;
    if (isSampleTime(labels)) scraped.times.set(labels.instance, place);
    else addTo(scraped.byMetric, labels.__name__ ?? '', place);
  }
  const byTarget = [...groupBy(jobs.values(), ({ target }) => target)];
  return new Map(byTarget.map(([target, all]) => [target, all.filter(({ times }) => times.size > 0).map(layoutOf)]));
});

function layoutOf({ labels, byMetric, times, hasEngines }: Scraped) {
  const signals: Partial<Record<Signal, Places | undefined>> = {};
  for (const signal of Object.keys(SIGNALS) as Signal[])
    signals[signal] = byMetric.get(SPELLINGS[signal]?.find((name) => byMetric.has(name)) ?? FRONTEND[signal] ?? '');
  // vLLM V1 counts its 5xx answers, but has no such series before the first.
  const failures =
    byMetric.get(NIM_FAILURES) ??
    byMetric.get(HTTP_FAILURES) ??
    byMetric.get(FRONTEND_FAILURES) ??
    (hasEngines ? [] : undefined);
  return { pod: labels.pod, times: [...times.values()], signals, failures };
}

function readingOf({ times, signals, failures }: ReturnType<typeof layoutOf>, samples: readonly Sample[]) {
  const add = (total: number, place: number) => total + (samples[place] as Sample).value;
  return {
    atMs: Math.round(mean(valuesAt(samples, times, 1000))),
    servers: times.length,
    running: signals.running?.reduce(add, 0),
    waiting: signals.waiting?.reduce(add, 0),
    cacheUse: signals.cacheUse && mean(valuesAt(samples, signals.cacheUse)),
    tokens: signals.tokens?.reduce(add, 0),
    gapSeconds: signals.gapSeconds?.reduce(add, 0),
    gaps: signals.gaps?.reduce(add, 0),
    firstTokenSeconds: signals.firstTokenSeconds?.reduce(add, 0),
    firstTokens: signals.firstTokens?.reduce(add, 0),
    ended: signals.ended?.reduce(add, 0),
    failures: failures?.reduce(add, 0),
  } satisfies Record<keyof ServerReading, unknown>;
}

/** What a reading lacks, in words. The analyzer manages without it, but less well. */
export function lackOf(reading: ServerReading): string | undefined {
  // vLLM V0 has no histogram until it has made a second token.
  const hasDecoded = (reading.tokens ?? 0) > (reading.firstTokens ?? reading.running ?? 0);
  if (reading.running === undefined) return lack('running');
  if (reading.waiting === undefined) return lack('waiting');
  return hasDecoded && reading.gapSeconds === undefined ? lack('gapSeconds') : undefined;
}

const lack = (signal: Signal) => `no ${SIGNALS[signal][0]} metric`;
