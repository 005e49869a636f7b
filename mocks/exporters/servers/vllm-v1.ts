import { sum } from '../../../platform/numbers.ts';
import { keptByPosition, type Speculation } from '../../server/speculation.ts';
import type { EngineStats, ServerStats } from '../../server/stats.ts';
import { PageBuilder } from './page-builder.ts';
import { COUNTERS, GAUGES, HISTOGRAMS } from './quantities.ts';
import type { ServerFacts } from './server-flavour.ts';

export const V1_TRAITS = {
  engine: 'vllm',
  defaults: { reserveFullPrompt: false },
  drainMs: 0,
  metricsPath: '/metrics',
  source: 'vLLM',
} as const;

export const V1_CACHE_SETTINGS = {
  calculate_kv_scales: 'False',
  cpu_offload_gb: '0.0',
  is_attention_free: 'False',
  kv_cache_memory_bytes: 'None',
  kv_sharing_fast_prefill: 'False',
  mamba_cache_dtype: 'auto',
  mamba_page_size_padded: 'None',
  mamba_ssm_cache_dtype: 'auto',
  prefix_caching_hash_algo: 'sha256',
  swap_space: '4.0',
};

const RESPONSES_BY_STATUS: Record<string, (stats: ServerStats) => number> = {
  // A stream has sent its status by the time that its client hangs up.
  '2xx': (stats) => stats.engines.reduce((sum, engine) => sum + engine.completedRequests + engine.abortedRequests, 0),
  '4xx': (stats) => stats.refusedRequests,
  '5xx': (stats) => stats.failedRequests,
};

/** Up to 0.11.0, these also count what a preempted request seeks. */
export function addPrefixCounters(page: PageBuilder, stem: string, withPreempted: boolean): void {
  page.counter(`${stem}_queries_total`, {
    help: 'Tokens sought in the prefix cache.',
    read: ({ lookups }: EngineStats) => lookups.queries + (withPreempted ? lookups.preemptedQueries : 0),
  });
  page.counter(`${stem}_hits_total`, {
    help: 'Tokens found in the prefix cache.',
    read: ({ lookups }: EngineStats) => lookups.hits + (withPreempted ? lookups.preemptedHits : 0),
  });
}

function addDraftCounters(page: PageBuilder, speculative: Speculation): void {
  page.counter('spec_decode_num_drafts_total', { help: 'Drafts verified.', read: ({ drafts }) => drafts });
  page.counter('spec_decode_num_draft_tokens_total', {
    help: 'Tokens drafted.',
    read: ({ drafts }) => drafts * speculative.tokens,
  });
  page.counter('spec_decode_num_accepted_tokens_total', {
    help: 'Drafted tokens kept.',
    read: (engine) => engine.acceptedTokens,
  });
  const chances = keptByPosition(speculative);
  const byPosition = chances.map((chance, position) => ({
    help: 'Drafted tokens kept, by their place in the draft.',
    labels: { position: String(position) },
    read: ({ drafts, acceptedTokens }: EngineStats) =>
      Math.min(drafts, Math.round(chance && (acceptedTokens * chance) / sum(chances))),
  }));
  page.counter('spec_decode_num_accepted_tokens_per_pos_total', ...byPosition);
}

/** A page with what every release of the V1 engine serves. */
export function startV1Page(facts: ServerFacts, { countsPreempted }: { countsPreempted: boolean }): PageBuilder {
  const page = new PageBuilder(facts, { prefix: 'vllm:', engineLabel: true, createdSeries: true });
  if (facts.speculative) addDraftCounters(page, facts.speculative);
  page.gauge('num_requests_running', GAUGES.running);
  page.gauge('num_requests_waiting', GAUGES.waiting);
  page.gauge('kv_cache_usage_perc', GAUGES.kvCacheUsage);
  addPrefixCounters(page, 'prefix_cache', countsPreempted);
  page.counter('num_preemptions_total', COUNTERS.preemptions);
  page.counter('prompt_tokens_total', COUNTERS.promptTokens);
  page.counter('generation_tokens_total', COUNTERS.generatedTokens);
  page.histogram('request_prompt_tokens', HISTOGRAMS.promptTokens, page.tokenBounds);
  page.histogram('request_generation_tokens', HISTOGRAMS.generatedTokens, page.tokenBounds);
  page.histogram('iteration_tokens_total', HISTOGRAMS.stepTokens);
  page.histogram('request_max_num_generation_tokens', HISTOGRAMS.longestAnswer, page.tokenBounds);
  page.histogram('request_params_n', HISTOGRAMS.choices);
  const allowedTokens = { ...HISTOGRAMS.generatedTokens, help: 'Output tokens that each request allowed.' };
  page.histogram('request_params_max_tokens', allowedTokens, page.tokenBounds);
  page.histogram('time_to_first_token_seconds', HISTOGRAMS.firstToken);
  page.histogram('inter_token_latency_seconds', HISTOGRAMS.tokenGap);
  page.histogram('request_time_per_output_token_seconds', HISTOGRAMS.requestTokenGap);
  page.histogram('e2e_request_latency_seconds', HISTOGRAMS.request);
  page.histogram('request_queue_time_seconds', HISTOGRAMS.queue);
  page.histogram('request_inference_time_seconds', HISTOGRAMS.inference);
  page.histogram('request_prefill_time_seconds', HISTOGRAMS.prefill);
  page.histogram('request_decode_time_seconds', HISTOGRAMS.decode);
  const responses = Object.entries(RESPONSES_BY_STATUS).map(([status, read]) => ({
    labels: { handler: '/v1/chat/completions', method: 'POST', status },
    isLate: true,
    read,
  }));
  page.serverCounter('http_requests_total', 'HTTP responses, by the class of their status.', responses);
  return page;
}
