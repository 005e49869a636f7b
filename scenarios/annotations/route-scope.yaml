version: 2
name: route-scope
description: The numbers divide the whole route, so traffic moves from a slow backend to the other.
tags: [annotations, scope]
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
annotation: { scope: route }
ingress: { scope: route }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, backend: green, factor: 3 }

expect:
  - { check: annotation-weight, route: chat, backend: blue, from: 90s, min: 72, max: 94 }
  - { check: annotation-weight, route: chat, backend: green, from: 90s, min: 6, max: 28 }
  - { check: share, route: chat, backend: green, from: 90s, min: 6, max: 28 }
