/** A server that has run steadily since time 0. */
export function steadyReading(
  atMs,
  { running = 20, waiting = 0, cacheUse = 0, gapSeconds = 0.02, isFailing = false } = {},
) {
  const seconds = atMs / 1000;
  const tokens = isFailing ? 0 : (running / gapSeconds) * seconds;
  const firstTokens = tokens / 200;
  const counters = {
    tokens,
    gaps: tokens,
    gapSeconds: tokens * gapSeconds,
    firstTokens,
    firstTokenSeconds: waiting * seconds,
  };
  return { atMs, running, waiting, cacheUse, ...counters, failures: isFailing ? 10 * seconds : 0 };
}

export const sample = (name, value, labels) => ({ labels: { __name__: name, ...labels }, value });

/** What Prometheus answers to the server query for one engine. */
export const samplesOf = (reading, labels, prefix = 'vllm:') => [
  sample(`${prefix}num_requests_running`, reading.running, labels),
  sample(`${prefix}num_requests_waiting`, reading.waiting, labels),
  sample(`${prefix}generation_tokens_total`, reading.tokens, labels),
  sample(`${prefix}inter_token_latency_seconds_sum`, reading.gapSeconds, labels),
  sample(`${prefix}inter_token_latency_seconds_count`, reading.gaps, labels),
  sample(`${prefix}time_to_first_token_seconds_sum`, reading.firstTokenSeconds, labels),
  sample(`${prefix}time_to_first_token_seconds_count`, reading.firstTokens, labels),
  { labels: { ...labels, signal: 'sampled_at' }, value: reading.atMs / 1000 },
];
