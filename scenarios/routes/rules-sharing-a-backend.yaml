version: 2
name: rules-sharing-a-backend
description: Two rules share a backend, whose pods have one number each for both. Its slow pod loses weight in both.
tags: [routes]
duration: 2m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: shared, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - name: chat
    rules:
      - backendRefs: [{ name: blue }, { name: shared }]
      - backendRefs: [{ name: green }, { name: shared }]
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: chat, rule: 1, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: shared-0, factor: 3 }

expect:
  - { check: weight, route: chat, rule: 0, pod: shared-0, from: 90s, min: 1, max: 16 }
  - { check: weight, route: chat, rule: 1, pod: shared-0, from: 90s, min: 1, max: 16 }
  - { check: failed, max: 0 }
