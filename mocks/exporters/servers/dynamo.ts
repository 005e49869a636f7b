import { sum } from '../../../platform/numbers.ts';
import type { LatencyBounds, ServerStats } from '../../server/stats.ts';
import { PageBuilder } from './page-builder.ts';
import { COUNTERS, GAUGES, HISTOGRAMS, type Quantity } from './quantities.ts';
import type { EngineGauges, ServerFacts, ServerFlavour, ServerMetric } from './server-flavour.ts';

/** 0, and then even steps on a log scale, to two figures. */
const logBounds = (min: number, max: number, count: number) => [
  0,
  ...Array.from({ length: count - 1 }, (_, at) =>
    Number((min * (max / min) ** ((at + 1) / (count - 1))).toPrecision(2)),
  ),
];

const latencyBounds: LatencyBounds = {
  firstToken: logBounds(0.001, 480, 18),
  tokenGap: logBounds(0.001, 2, 13),
  request: logBounds(1, 512, 10),
  promptTokens: logBounds(50, 128_000, 12),
  generatedTokens: logBounds(50, 32_000, 10),
};

const completed = ({ engines }: ServerStats) => sum(engines.map((engine) => engine.completedRequests));
const inFlight: Quantity<EngineGauges> = {
  help: 'Requests in flight.',
  read: ({ running, waiting }) => running + waiting,
};

export const dynamo: ServerFlavour = {
  description: 'A Dynamo frontend. It has no GPU, and passes requests on to its `workers`.',
  image: 'dynamo-frontend:1',
  imagePattern: /dynamo-frontend/,
  engine: 'vllm',
  latencyBounds,
  drainMs: 5000,
  metricsPath: '/metrics',
  source: 'vLLM',
  metrics(facts) {
    const labels = { model: facts.modelName };
    const page = new PageBuilder(facts, { prefix: 'dynamo_frontend_', labels, latencyBounds });
    page.gauge('active_requests', inFlight);
    page.gauge('inflight_requests', inFlight);
    page.gauge('queued_requests', { ...GAUGES.waiting, help: 'Requests that await their first token.' });
    const ended = (status: string, error_type: string, read: (stats: ServerStats) => number) => ({
      labels: { ...labels, endpoint: 'completions', request_type: 'stream', status, error_type },
      read,
    });
    page.serverCounter('dynamo_frontend_requests_total', 'Requests that have ended.', [
      ended('success', '', completed),
      ended('error', 'internal', (stats) => stats.failedRequests),
      ended('error', 'validation', (stats) => stats.refusedRequests),
    ]);
    page.counter('output_tokens_total', COUNTERS.generatedTokens);
    page.histogram('time_to_first_token_seconds', HISTOGRAMS.firstToken);
    page.histogram('inter_token_latency_seconds', HISTOGRAMS.tokenGap);
    page.histogram('request_duration_seconds', HISTOGRAMS.request);
    page.histogram('input_sequence_tokens', HISTOGRAMS.promptTokens);
    page.histogram('output_sequence_tokens', HISTOGRAMS.generatedTokens);
    return page.metrics;
  },
};

/** What a worker serves beside its engine's own families. */
export function dynamoWorkerMetrics(facts: ServerFacts, bounds: LatencyBounds | undefined): ServerMetric[] {
  const labels = { dynamo_component: 'backend', dynamo_endpoint: 'generate', model: facts.modelName };
  const page = new PageBuilder(facts, { prefix: 'dynamo_component_', labels, latencyBounds: bounds });
  page.gauge('inflight_requests', inFlight);
  page.counter('requests_total', COUNTERS.completed);
  page.serverCounter('dynamo_component_errors_total', 'Requests answered with an error.', [
    { labels, read: (stats) => stats.failedRequests },
  ]);
  page.histogram('request_duration_seconds', HISTOGRAMS.request);
  return page.metrics;
}
