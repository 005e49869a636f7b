version: 2
name: canary-route-scope
description: >-
  With route scope a declared 95/5 is only the starting split. The canary ends with its pods' share of the traffic, and
  the run warns of it.
tags: [annotations, scope, canary]
duration: 4m

backends:
  - { name: stable, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: canary, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: stable, weight: 95 }, { name: canary, weight: 5 }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
annotation: { scope: route }
ingress: { scope: route }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: share, route: chat, backend: canary, from: 3m, min: 28, max: 48 }
  - { check: notice, code: declared-weights-overridden, min: 1 }
