version: 2
name: drained-backend
description: A backend declared with weight 0 gets nothing, however idle it looks, and comes back when restored.
tags: [routes]
duration: 3m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue }, { name: green }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 30s, until: 90s, do: set-weight, route: chat, backend: green, weight: 0 }

expect:
  - { check: share, route: chat, backend: green, from: 32s, until: 90s, max: 0 }
  - { check: annotation-weight, route: chat, backend: blue, from: 45s, until: 90s, min: 100, max: 100 }
  - { check: share, route: chat, backend: green, from: 150s, min: 40, max: 60 }
  - { check: failed, max: 0 }
