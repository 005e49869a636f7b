version: 2
name: several-rules
description: Two rules with their own backends share one annotation. A slow pod in one does not disturb the other.
tags: [routes]
duration: 2m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - name: chat
    rules:
      - backendRefs: [{ name: blue }]
      - backendRefs: [{ name: green }]
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: chat, rule: 1, rate: 2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: blue-0, factor: 3 }

expect:
  - { check: weight, route: chat, rule: 0, pod: blue-0, from: 90s, min: 8, max: 35 }
  - { check: weight, route: chat, rule: 1, pod: green-0, min: 40, max: 60 }
  - { check: share, route: chat, rule: 1, backend: green, min: 100 }
