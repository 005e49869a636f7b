version: 2
name: health-per-route
description: Of two routes, one is overloaded. Each has its own ladder, so only that one is throttled.
tags: [capacity, ladder]
duration: 2m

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

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: code, rate: 2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: capacity-reduction, route: chat, from: 1m, min: 10 }
  - { check: rejected, route: chat, from: 1m, min: 20 }
  - { check: capacity-reduction, route: code, max: 0 }
  - { check: rejected, route: code, max: 0 }
