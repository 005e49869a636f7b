version: 2
name: idle-behind-replicas
description: >-
  Under light load, four ingress replicas often skip a pod in turn. Once the analyzer has seen such a silence end,
  it no longer takes one for a hang.
tags: [field]
duration: 40m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
ingress: { replicas: 4 }

load:
  - { route: chat, rate: 0.8, promptTokens: 200, outputTokens: 100 }

expect:
  - { check: notice, code: PodNotServing, from: 3m, max: 0 }
  - { check: weight, route: chat, pod: llama-0, from: 5m, min: 20 }
