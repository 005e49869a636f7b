import { alwaysZero, HISTOGRAMS } from './quantities.ts';
import type { ServerFlavour } from './server-flavour.ts';
import { startV1Page, V1_CACHE_SETTINGS, V1_TRAITS } from './vllm-v1.ts';

export const vllm014: ServerFlavour = {
  ...V1_TRAITS,
  description: 'vLLM 0.12 and later.',
  image: 'vllm-openai:v0.14.0',
  imagePattern: /vllm/i,
  metrics(facts) {
    const page = startV1Page(facts, { countsPreempted: false });
    const sleepStates = ['awake', 'weights_offloaded', 'discard_all'].map((state) => ({
      help: '1 for the state that the engine is in.',
      labels: { sleep_state: state },
      read: () => Number(state === 'awake'),
    }));
    page.gauge('engine_sleep_state', ...sleepStates);
    page.counter('external_prefix_cache_queries_total', alwaysZero("Tokens sought in other servers' caches."));
    page.counter('external_prefix_cache_hits_total', alwaysZero("Tokens found in other servers' caches."));
    page.counter('mm_cache_queries_total', alwaysZero('Images and sounds sought in their cache.'));
    page.counter('mm_cache_hits_total', alwaysZero('Images and sounds found in their cache.'));
    page.histogram('request_prefill_kv_computed_tokens', HISTOGRAMS.computedTokens, page.tokenBounds);
    page.finishCounter('request_success_total', ['stop', 'length', 'abort', 'error']);
    page.cacheSettings({
      ...V1_CACHE_SETTINGS,
      kv_offloading_backend: 'None',
      kv_offloading_size: 'None',
      mamba_block_size: 'None',
    });
    return page.metrics;
  },
};
