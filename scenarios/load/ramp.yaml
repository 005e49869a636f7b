version: 2
name: ramp
description: >-
  Traffic climbs from almost nothing to more than an even split could carry, on a pool with one slow pod. The weights
  are ready before the slow pod would have been swamped, so no long queue forms and nothing is refused.
tags: [load, ramp]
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
  - { route: chat, rate: { from: 1, to: 20 }, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 3m, min: 1, max: 14 }
  - { check: ttft, route: chat, percentile: 99, max: 3s }
  - { check: capacity-reduction, route: chat, max: 0 }
