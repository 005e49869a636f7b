version: 2
name: canary-backend-scope
description: With backend scope a 95/5 canary stays at 5%, while a slow stable pod still loses weight.
tags: [annotations, scope, canary]
duration: 2m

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
annotation: { scope: backend }
ingress: { scope: backend }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: stable-0, factor: 3 }

expect:
  - { check: share, route: chat, backend: canary, min: 4.5, max: 5.5 }
  - { check: share, route: chat, pod: stable-0, from: 90s, min: 4, max: 22 }
  - { check: notice, code: declared-weights-overridden, max: 0 }
