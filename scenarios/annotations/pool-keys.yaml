version: 2
name: pool-keys
description: The keys are pool-N, and name no Service. Weights are attributed by address, so they still take effect.
tags: [annotations, keys]
duration: 2m

backends:
  - { name: blue, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue, weight: 3 }, { name: green, weight: 2 }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
annotation: { keys: pool }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: green-0, factor: 3 }

expect:
  - { check: share, route: chat, pod: green-0, from: 90s, min: 2, max: 13 }
  - { check: notice, code: missing-member, max: 0 }
