version: 2
name: silent-slow-pod
description: A slow pod stops reporting. Silence is not idleness, so it never gets more than an even share.
tags: [balancing, metrics]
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

load:
  - { route: chat, rate: 10, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }
  - { at: 90s, do: lose-metrics, pod: llama-0 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 90s, until: 3m, max: 18 }
  - { check: weight, route: chat, pod: llama-0, from: 90s, min: 1, max: 26 }
