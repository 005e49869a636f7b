version: 2
name: equal-pods
description: Four equal pods at 90% of their capacity. There is nothing to fix, so the weights stay near even.
tags: [balancing, steady]
duration: 5m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }

load:
  - { route: chat, rate: 22, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: weight, route: chat, pod: llama-0, min: 21, max: 29 }
  - { check: weight, route: chat, pod: llama-1, min: 21, max: 29 }
  - { check: weight, route: chat, pod: llama-2, min: 21, max: 29 }
  - { check: weight, route: chat, pod: llama-3, min: 21, max: 29 }
  - { check: latency, percentile: 99, max: 8s }
  - { check: capacity-reduction, route: chat, max: 0 }
