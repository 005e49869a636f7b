version: 2
name: slow-pod
description: One pod of four runs at a third of its speed. It loses weight within a minute, and wins it back on healing.
tags: [balancing]
duration: 8m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true }

load:
  - { route: chat, rate: 55, promptTokens: { mean: 512, stddev: 128 }, outputTokens: { mean: 256, stddev: 64 } }
events:
  - { at: 1m, until: 5m, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 2m, until: 5m, min: 1, max: 12 }
  - { check: ttft, percentile: 99, from: 3m, until: 5m, max: 1s }
  - { check: weight, route: chat, pod: llama-0, from: 7m, min: 20 }
  - { check: capacity-reduction, route: chat, max: 0 }
