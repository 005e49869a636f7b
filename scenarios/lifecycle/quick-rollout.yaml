version: 2
name: quick-rollout
description: >-
  Each of three pods is replaced before the last has warmed up. Starting them gently would overload the others, so
  each gets its full share at once.
tags: [lifecycle, pods]
environments: [sim]
duration: 3m

backends:
  - name: llama
    pods: 3
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 64
    startupTime: 20s
    terminationGrace: 30s
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 45, promptTokens: 512, outputTokens: 256 }
events:
  - { at: 20s, do: rollout, backend: llama, maxSurge: 1, maxUnavailable: 0 }

expect:
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
