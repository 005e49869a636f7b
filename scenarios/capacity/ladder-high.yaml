version: 1
name: ladder-high
description: >-
  A batch job that bypasses the ingress swamps the pool. The high ladder climbs a step every 10s, holds at its top, and
  comes down at the same pace once the job ends.
tags: [capacity, ladder]
duration: 3m50s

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
  - { route: chat, rate: 0.2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: llama-0, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 2m10s }
  - { pod: llama-1, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 42s, until: 2m10s }

expect:
  - { check: capacity-reduction, route: chat, steps: [20, 50, 80, 95, 80, 50, 20, 0] }
  - { check: capacity-reduction, route: chat, until: 45s, max: 0 }
  - { check: capacity-reduction, route: chat, from: 1m32s, until: 2m30s, min: 95 }
