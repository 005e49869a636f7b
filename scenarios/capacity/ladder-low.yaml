version: 1
name: ladder-low
description: >-
  A batch job that bypasses the ingress swamps the pool. The low ladder climbs a step every 30s, holds at its top, and
  comes down at the same pace once the job ends.
tags: [capacity, ladder]
duration: 7m30s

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
  - { route: chat, rate: 0.2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: llama-0, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m40s }
  - { pod: llama-1, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 3m40s }

expect:
  - { check: capacity-reduction, route: chat, steps: [5, 10, 20, 35, 50, 35, 20, 10, 5, 0] }
  - { check: capacity-reduction, route: chat, until: 45s, max: 0 }
  - { check: capacity-reduction, route: chat, from: 3m2s, until: 4m, min: 50 }
