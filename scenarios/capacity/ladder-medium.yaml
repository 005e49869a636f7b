version: 2
name: ladder-medium
description: >-
  A batch job that bypasses the ingress swamps the pool. The medium ladder climbs a step every 20s, holds at its top,
  and comes down at the same pace once the job ends.
tags: [capacity, ladder]
environments: [sim]
duration: 5m10s

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }

load:
  - { pod: llama-0, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m }
  - { pod: llama-1, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m }

expect:
  - { check: capacity-reduction, route: chat, until: 45s, max: 0 }
  - { check: capacity-reduction, route: chat, until: 1m25s, steps: [10, 25] }
  - { check: capacity-reduction, route: chat, from: 1m25s, until: 2m25s, steps: [50, 75, 90] }
  - { check: capacity-reduction, route: chat, from: 2m25s, until: 3m20s, min: 90 }
  - { check: capacity-reduction, route: chat, from: 3m20s, until: 4m5s, steps: [75, 50] }
  - { check: capacity-reduction, route: chat, from: 4m5s, steps: [25, 10, 0] }
