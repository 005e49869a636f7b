import { PageBuilder } from './page-builder.ts';
import { alwaysZero, COUNTERS, GAUGES, HISTOGRAMS } from './quantities.ts';
import type { ServerFlavour } from './server-flavour.ts';

const FIRST_TOKEN_BOUNDS = [0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const TOKEN_GAP_BOUNDS = [0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5];
const REQUEST_BOUNDS = [1, 2.5, 5, 10, 15, 20, 30, 40, 50, 60];

/** What NIM 1 took over from this engine, names and buckets alike. */
export function addV0Metrics(page: PageBuilder): void {
  page.gauge('num_requests_running', GAUGES.running);
  page.gauge('num_requests_waiting', GAUGES.waiting);
  page.gauge('gpu_cache_usage_perc', GAUGES.kvCacheUsage);
  page.counter('prompt_tokens_total', COUNTERS.promptTokens);
  page.counter('generation_tokens_total', COUNTERS.generatedTokens);
  page.histogram('time_to_first_token_seconds', HISTOGRAMS.firstToken, FIRST_TOKEN_BOUNDS);
  page.histogram('time_per_output_token_seconds', HISTOGRAMS.tokenGap, TOKEN_GAP_BOUNDS);
  page.histogram('e2e_request_latency_seconds', HISTOGRAMS.request, REQUEST_BOUNDS);
  page.histogram('request_prompt_tokens', HISTOGRAMS.promptTokens, page.tokenBounds);
  page.histogram('request_generation_tokens', HISTOGRAMS.generatedTokens, page.tokenBounds);
}

export const vllmV0: ServerFlavour = {
  description: "vLLM's V0 engine, up to 0.7.",
  image: 'vllm-openai:v0.7.3',
  imagePattern: /vllm-openai:v0\.[0-7](?!\d)/,
  engine: 'vllm',
  defaults: { maxRunning: 256, maxStepTokens: 2048, prefixCaching: false },
  drainMs: 0,
  metricsPath: '/metrics',
  source: 'vLLM',
  metrics(facts) {
    const page = new PageBuilder(facts, { prefix: 'vllm:', lateSeries: true });
    page.cacheSettings({ num_cpu_blocks: '0', swap_space_bytes: '0' });
    addV0Metrics(page);
    page.gauge('num_requests_swapped', alwaysZero('Requests moved out to host memory.'));
    page.gauge('cpu_cache_usage_perc', alwaysZero('Part of the swap space in use, from 0 to 1.'));
    page.counter('num_preemptions_total', COUNTERS.preemptions);
    page.histogram('request_params_best_of', HISTOGRAMS.choices);
    page.histogram('request_params_n', HISTOGRAMS.choices);
    page.finishCounter('request_success_total', ['length']);
    page.gauge('avg_prompt_throughput_toks_per_s', GAUGES.promptRate);
    page.gauge('avg_generation_throughput_toks_per_s', GAUGES.generationRate);
    return page.metrics;
  },
};
