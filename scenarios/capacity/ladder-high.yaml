version: 2
name: ladder-high
description: >-
  A batch job that bypasses the ingress swamps the pool. The high ladder climbs a step every 10s, holds at its top, and
  comes down at the same pace once the job ends.
tags: [capacity, ladder]
environments: [sim]
duration: 3m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { pod: llama-0, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 2m }
  - { pod: llama-1, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 2m }

expect:
  - { check: capacity-reduction, route: chat, until: 45s, max: 0 }
  - { check: capacity-reduction, route: chat, until: 1m5s, steps: [20, 50] }
  - { check: capacity-reduction, route: chat, from: 1m5s, until: 1m25s, steps: [80, 95] }
  - { check: capacity-reduction, route: chat, from: 1m25s, until: 2m20s, min: 95 }
  - { check: capacity-reduction, route: chat, from: 2m20s, until: 2m35s, steps: [80, 50] }
  - { check: capacity-reduction, route: chat, from: 2m35s, steps: [20, 0] }
