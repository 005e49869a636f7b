version: 2
name: retry-storm
description: >-
  A short stall makes clients time out and retry. The retries alone would then keep the pool overloaded for good, with
  work that nobody waits for. Capacity reduction cuts the queue, the storm dies down, and the limit is lifted.
tags: [load, retries, ladder]
duration: 7m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 8 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - route: chat
    rate: 5
    promptTokens: 512
    outputTokens: { min: 128, max: 384 }
    client: { timeout: 6s, retries: 3, backoff: 1s }
events:
  - { at: 20s, until: 50s, do: slow-down, factor: 5 }

expect:
  - { check: capacity-reduction, route: chat, until: 2m, min: 1, eventually: true }
  - { check: failed, from: 3m, max: 1 }
  - { check: latency, route: chat, percentile: 99, from: 6m, max: 6s }
  # Ordinary demand may fill the limit too, and then it is held for five minutes.
  - { check: rejected, from: 6m, max: 1 }
  - { check: capacity-reduction, route: chat, from: 6m, max: 0 }
