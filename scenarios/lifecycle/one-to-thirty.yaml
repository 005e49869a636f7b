version: 2
name: one-to-thirty
description: >-
  One pod becomes thirty as the load grows twentyfold. The new pods get their shares at once, since the old one could
  not carry a gentle start.
tags: [lifecycle, pods]
environments: [sim]
duration: 2m

backends:
  - { name: llama, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 5, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - { route: chat, rate: 95, promptTokens: 512, outputTokens: { min: 128, max: 384 }, from: 41s }
events:
  - { at: 40s, do: scale, backend: llama, pods: 30 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 42s, max: 5 }
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
