version: 2
name: new-pod
description: >-
  In kthena#1040 a new pod's empty histograms gave it the best score, and it was flooded. Here a fourth pod joins a
  busy pool. It starts well below a neutral share, and climbs to one without overshooting.
tags: [field, pods]
environments: [sim]
duration: 3m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 18, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 59s, do: scale, backend: llama, pods: 4 }

expect:
  - { check: weight, route: chat, pod: llama-3, from: 61s, until: 80s, min: 1, max: 15 }
  - { check: weight, route: chat, pod: llama-3, from: 61s, max: 35 }
  - { check: weight, route: chat, pod: llama-3, from: 150s, min: 19 }
