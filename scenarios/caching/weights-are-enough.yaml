version: 2
name: weights-are-enough
description: >-
  A few system prompts fit in every pod's cache. Weights then get as many hits as an endpoint picker, and the same
  latency.
tags: [caching, picker]
environments: [sim]
duration: 4m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 30, promptTokens: 2500, outputTokens: { min: 64, max: 256 }, sharedPrefix: { tokens: 2000, groups: 8 } }

expect:
  - { check: cache-hits, from: 1m, min: 78 }
  - { check: latency, percentile: 99, from: 1m, versus: endpoint-picker, max: 1.1 }
