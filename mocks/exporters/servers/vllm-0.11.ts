import { HISTOGRAMS } from './quantities.ts';
import type { ServerFlavour } from './server-flavour.ts';
import { startV1Page, V1_CACHE_SETTINGS } from './vllm-v1.ts';

export const vllm011: ServerFlavour = {
  description: 'vLLM 0.8 to 0.11.',
  image: 'vllm-openai:v0.11.0',
  imagePattern: /vllm-openai:v0\.(8|9|10|11)(?!\d)/,
  engine: 'vllm',
  drainMs: 0,
  metricsPath: '/metrics',
  source: 'vLLM',
  metrics(facts) {
    const page = startV1Page(facts);
    // The old name of inter_token_latency_seconds, with the same values.
    page.histogram('time_per_output_token_seconds', HISTOGRAMS.tokenGap);
    page.finishCounter('request_success_total', ['stop', 'length', 'abort']);
    page.cacheSettings({ ...V1_CACHE_SETTINGS, swap_space_bytes: '4294967296.0' });
    return page.metrics;
  },
};
