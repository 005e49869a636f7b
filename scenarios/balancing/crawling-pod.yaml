version: 2
name: crawling-pod
description: One pod runs at a fortieth of its speed. It keeps a floor of traffic, so its recovery is seen.
tags: [balancing]
duration: 7m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 20s, until: 3m, do: slow-down, pod: llama-0, factor: 40 }

expect:
  - { check: annotation-weight, route: chat, pod: llama-0, min: 1 }
  - { check: weight, route: chat, pod: llama-0, from: 2m, until: 3m, min: 0.5, max: 4 }
  - { check: weight, route: chat, pod: llama-0, from: 6m, min: 18 }
  - { check: capacity-reduction, route: chat, max: 0 }
