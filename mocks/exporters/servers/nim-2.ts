import type { ServerFlavour } from './server-flavour.ts';
import { vllm014 } from './vllm-0.14.ts';

/** NIM 2 runs vLLM, and serves that engine's page at its own path. */
export const nim2: ServerFlavour = {
  ...vllm014,
  description: 'NIM 2, on vLLM.',
  image: 'nim/llm:2',
  imagePattern: /(?:^|\/)nim\/[\w./-]+:([2-9]|[1-9]\d)/,
  metricsPath: '/v1/metrics',
  source: 'NIM',
};
