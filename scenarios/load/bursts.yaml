version: 2
name: bursts
description: >-
  Every 45 seconds a burst brings more than the pool can serve at once, and one pod is slow. The weights hold through
  bursts and lulls alike. Each queue is soon gone, so capacity is never reduced.
tags: [load, bursts]
duration: 4m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }

load:
  - route: chat
    rate: 6
    burst: { every: 45s, for: 5s, rate: 36 }
    promptTokens: 512
    outputTokens: { min: 128, max: 384 }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 90s, min: 1, max: 17 }
  - { check: latency, route: chat, percentile: 99, from: 90s, max: 11s }
  - { check: capacity-reduction, route: chat, max: 0 }
