version: 2
name: silent-favourite
description: >-
  In kubernetes-sigs/gateway-api-inference-extension#1497 a pod went silent while it looked idle, and stayed the first
  choice. Here the fastest pod stops reporting. It falls to a neutral share, and the gap is reported.
tags: [field, metrics]
duration: 3m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 7, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 0s, do: slow-down, pod: llama-1, factor: 3 }
  - { at: 0s, do: slow-down, pod: llama-2, factor: 3 }
  - { at: 90s, do: lose-metrics, pod: llama-0 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 60s, until: 90s, min: 42, eventually: true }
  - { check: weight, route: chat, pod: llama-0, from: 2m, min: 15, max: 34 }
  - { check: notice, code: MetricsMissing, from: 90s, until: 2m }
