version: 2
name: health-of-all-routes
description: Judged over all the analyzer's routes, one overloaded route of two is not enough to start a ladder.
tags: [capacity, ladder]
duration: 3m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
  - { name: other, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
  - { name: code, backendRefs: [{ name: other }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }
assumptions: { healthScope: analyzer }

load:
  - { route: chat, rate: 10, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: code, rate: 12, promptTokens: 512, outputTokens: { min: 384, max: 640 }, from: 90s }

expect:
  - { check: capacity-reduction, route: chat, until: 90s, max: 0 }
  - { check: capacity-reduction, route: chat, from: 150s, min: 10 }
  - { check: capacity-reduction, route: code, from: 150s, min: 10 }
