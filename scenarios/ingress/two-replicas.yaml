version: 2
name: two-replicas
description: Two TMM replicas each follow the weights, and each enforce half of the connection limit.
tags: [ingress, ladder]
duration: 4m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }
ingress: { replicas: 2 }

load:
  - { route: chat, rate: 5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: chat, rate: 9, promptTokens: 512, outputTokens: { min: 384, max: 640 }, from: 2m }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: share, route: chat, pod: llama-0, from: 80s, until: 2m, min: 4, max: 22 }
  - { check: rejected, until: 2m, max: 0 }
  - { check: rejected, from: 200s, min: 20, max: 65 }
  - { check: ttft, percentile: 90, from: 200s, max: 3s }
