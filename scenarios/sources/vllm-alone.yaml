version: 2
name: vllm-alone
description: With vLLM's metrics alone, a slow pod loses weight.
tags: [sources, vllm]
duration: 2m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32, dcgm: false }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 90s, min: 4, max: 22 }
  - { check: share, route: chat, pod: llama-0, from: 90s, min: 4, max: 22 }
