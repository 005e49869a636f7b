version: 2
name: backend-scope
description: Each backend's numbers sum to 100. Traffic moves within a backend, and the declared 3:2 divides the route.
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
annotation: { scope: backend }
ingress: { scope: backend }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: green-0, factor: 3 }

expect:
  - { check: annotation-weight, route: chat, backend: blue, from: 20s, min: 100, max: 100 }
  - { check: annotation-weight, route: chat, backend: green, from: 20s, min: 100, max: 100 }
  - { check: share, route: chat, backend: green, min: 39, max: 41 }
  - { check: share, route: chat, pod: green-0, from: 90s, min: 3, max: 15 }
