version: 2
name: renamed-metric
description: >-
  In inference-perf#277 a metric changed its name. Here one pool has servers with the old name of the time between
  tokens, with the new name, and with both. Each kind has one slow pod, and all three kinds get the same weights.
tags: [field, metrics, vllm]
duration: 150s

backends:
  - { name: old, pods: 2, server: vllm-v0, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
  - { name: both, pods: 2, server: vllm-0.11, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
  - { name: new, pods: 2, server: vllm-0.14, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: old, weight: 2 }, { name: both, weight: 2 }, { name: new, weight: 2 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 20, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 0s, do: slow-down, pod: old-0, factor: 3 }
  - { at: 0s, do: slow-down, pod: both-0, factor: 3 }
  - { at: 0s, do: slow-down, pod: new-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: old-0, from: 2m, min: 2, max: 11 }
  - { check: weight, route: chat, pod: both-0, from: 2m, min: 2, max: 11 }
  - { check: weight, route: chat, pod: new-0, from: 2m, min: 2, max: 11 }
  - { check: weight, route: chat, backend: old, from: 2m, min: 26, max: 41 }
  - { check: weight, route: chat, backend: both, from: 2m, min: 26, max: 41 }
  - { check: weight, route: chat, backend: new, from: 2m, min: 26, max: 41 }
  - { check: notice, code: MetricsMissing, max: 0 }
