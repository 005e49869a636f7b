version: 2
name: ladder-low
description: >-
  A batch job that bypasses the ingress swamps the pool. The low ladder climbs a step every 30s, holds at its top, and
  comes down at the same pace once the job ends.
tags: [capacity, ladder]
environments: [sim]
duration: 6m40s

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: low }

load:
  - { pod: llama-0, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m40s }
  - { pod: llama-1, concurrency: 28, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m40s }

expect:
  - { check: capacity-reduction, route: chat, until: 45s, max: 0 }
  - { check: capacity-reduction, route: chat, until: 1m35s, steps: [5, 10] }
  - { check: capacity-reduction, route: chat, from: 1m35s, until: 3m5s, steps: [20, 35, 50] }
  - { check: capacity-reduction, route: chat, from: 3m5s, until: 4m, min: 50 }
  - { check: capacity-reduction, route: chat, from: 4m, until: 5m5s, steps: [35, 20] }
  - { check: capacity-reduction, route: chat, from: 5m5s, steps: [10, 5, 0] }
