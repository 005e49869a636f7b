version: 2
name: written-for-backend-read-for-route
description: >-
  The writer makes each backend sum to 100, and the ingress reads the numbers across the route. Both backends get half,
  whatever their size and declared weight, and nothing fails to show it.
tags: [annotations, scope, mismatch]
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
annotation: { scope: backend }
ingress: { scope: route }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: annotation-weight, route: chat, backend: green, from: 20s, min: 100, max: 100 }
  - { check: share, route: chat, backend: green, from: 20s, min: 49, max: 51 }
  - { check: failed, max: 0 }
