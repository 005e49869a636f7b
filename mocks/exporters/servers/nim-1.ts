import { PageBuilder } from './page-builder.ts';
import { COUNTERS } from './quantities.ts';
import type { ServerFlavour } from './server-flavour.ts';
import { addV0Metrics } from './vllm-v0.ts';

export const nim1: ServerFlavour = {
  description: 'NIM 1, on TensorRT-LLM.',
  image: 'nim/llm:1',
  imagePattern: /(?:^|\/)nim\/[\w./-]+/,
  engine: 'tensorrt-llm',
  // It is closed, so this is what its HTTP server does by default.
  drainMs: Infinity,
  metricsPath: '/v1/metrics',
  source: 'NIM',
  metrics(facts) {
    const page = new PageBuilder(facts, { prefix: '' });
    addV0Metrics(page);
    page.gauge('num_request_max', { help: 'Requests that the batch can hold.', read: () => facts.maxRunning });
    page.finishCounter('request_finish_total', ['stop', 'length', 'abort']);
    page.counter('request_success_total', COUNTERS.completed);
    page.serverCounter('request_failure_total', 'Requests answered with an error.', [
      { labels: { model_name: facts.modelName }, read: (stats) => stats.failedRequests + stats.refusedRequests },
    ]);
    return page.metrics;
  },
};
