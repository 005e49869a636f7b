version: 2
name: picker-wins
description: >-
  Long conversations fit in the pool's caches only if each stays on one pod. No weights can do that, so they give
  first tokens several times later than an endpoint picker.
tags: [caching, picker]
environments: [sim]
duration: 5m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - route: chat
    rate: 2
    promptTokens: 1500
    outputTokens: { min: 64, max: 256 }
    session: { turns: 6, thinkTime: { min: 2s, max: 10s } }

expect:
  - { check: cache-hits, from: 2m, max: 45 }
  - { check: ttft, percentile: 95, from: 2m, versus: endpoint-picker, min: 2 }
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
