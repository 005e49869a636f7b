version: 2
name: flooded-new-pod
description: >-
  A pod joins two that have a backlog, and is given most of the traffic. Once its own queue grows, it must lose weight at
  once, however noisy the pool has been.
tags: [explored, no-passing-harm]
seed: 26010
environments: [sim]
duration: 6m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: a100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 15s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] } }

load:
  - { route: chat, rate: 7.73, promptTokens: 1024, outputTokens: { min: 128, max: 384 } }
  - { route: chat, rate: 3.87, promptTokens: 1024, outputTokens: { min: 128, max: 384 }, from: 1m16s }
  - { route: chat, rate: 11.6, promptTokens: 1024, outputTokens: { min: 128, max: 384 }, from: 15s, until: 1m15s }
events:
  - { at: 1m15s, do: scale, backend: llama, pods: 3 }

expect:
  - { check: latency, route: chat, from: 4m30s, percentile: 95, versus: round-robin, max: 2 }
