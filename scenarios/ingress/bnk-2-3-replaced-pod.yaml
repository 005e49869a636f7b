version: 2
name: bnk-2-3-replaced-pod
description: >-
  A fault seen on BNK 2.3: a replaced pod stays in the pool and gives 500s, until the route's spec changes.
tags: [ingress, bnk-2.3]
duration: 2m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32, terminationGrace: 30s }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
ingress: { profile: bnk-2.3 }

load:
  - { route: chat, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 30s, do: replace, pod: llama-0 }
  - { at: 90s, do: set-weight, route: chat, backend: llama, weight: 2 }

expect:
  - { check: failed, until: 30s, max: 0 }
  - { check: failed, from: 65s, until: 90s, min: 15, max: 35 }
  - { check: failed, from: 95s, max: 0 }
