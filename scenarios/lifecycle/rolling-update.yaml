version: 2
name: rolling-update
description: >-
  Every pod is replaced, and each new one takes 40 s to load its model. No request fails, and the weights do no harm.
tags: [lifecycle, pods]
environments: [sim]
duration: 4m

backends:
  - name: llama
    pods: 4
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 16
    startupTime: 40s
    terminationGrace: 30s
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 30s, do: rollout, backend: llama }

expect:
  - { check: ready-pods, backend: llama, min: 3, max: 5 }
  - { check: failed, max: 0 }
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
