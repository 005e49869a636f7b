import type { PageBuilder } from './page-builder.ts';
import { GAUGES, HISTOGRAMS } from './quantities.ts';
import type { ServerFacts, ServerFlavour } from './server-flavour.ts';
import { addPrefixCounters, startV1Page, V1_CACHE_SETTINGS, V1_TRAITS } from './vllm-v1.ts';

function startPage(facts: ServerFacts): PageBuilder {
  const page = startV1Page(facts, { countsPreempted: true });
  // The old name of inter_token_latency_seconds, with the same values.
  page.histogram('time_per_output_token_seconds', HISTOGRAMS.tokenGap);
  page.finishCounter('request_success_total', ['stop', 'length', 'abort']);
  page.cacheSettings({ ...V1_CACHE_SETTINGS, swap_space_bytes: '4294967296.0' });
  return page;
}

export const vllm011: ServerFlavour = {
  ...V1_TRAITS,
  description: 'vLLM 0.11.',
  image: 'vllm-openai:v0.11.0',
  imagePattern: /vllm-openai:v0\.11(?!\d)/,
  metrics: (facts) => startPage(facts).metrics,
};

/** It still has the old names that begin with `gpu_`, beside the new. */
export const vllm010: ServerFlavour = {
  ...vllm011,
  description: 'vLLM 0.8 to 0.10, with the metrics of 0.10.2.',
  image: 'vllm-openai:v0.10.2',
  imagePattern: /vllm-openai:v0\.(8|9|10)(?!\d)/,
  metrics(facts) {
    const page = startPage(facts);
    page.gauge('gpu_cache_usage_perc', GAUGES.kvCacheUsage);
    addPrefixCounters(page, 'gpu_prefix_cache', true);
    return page.metrics.filter(({ name }) => !name.startsWith('vllm:request_time_per_output_token_seconds'));
  },
};
