version: 2
name: scale-to-zero
description: With no pods every request fails. When pods return they serve at once, and are balanced again.
tags: [routes]
duration: 4m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32, terminationGrace: 30s }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 30s, do: scale, backend: llama, pods: 0 }
  - { at: 1m, do: scale, backend: llama, pods: 3 }
  - { at: 2m, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: failed, from: 35s, until: 1m, min: 100 }
  - { check: failed, from: 70s, max: 0 }
  - { check: weight, route: chat, pod: llama-0, from: 210s, min: 4, max: 22 }
  - { check: capacity-reduction, route: chat, max: 0 }
