version: 2
name: wrong-source
description: The analyzer asks for vLLM's metrics of pods that have only NIM's. It says so, and does no harm.
tags: [sources, nim, vllm]
duration: 2m

backends:
  - { name: llama, pods: 4, server: nim, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 4, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: notice, code: metrics-unseen, min: 1 }
  - { check: weight, route: chat, pod: llama-0, min: 25, max: 25 }
  - { check: capacity-reduction, route: chat, max: 0 }
