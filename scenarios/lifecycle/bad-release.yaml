version: 2
name: bad-release
description: >-
  A release that is far slower goes out one pod at a time, and is rolled back halfway. The weights keep most requests
  on the old pods meanwhile.
tags: [lifecycle, pods]
environments: [sim]
duration: 5m

backends:
  - name: llama
    pods: 4
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 16
    startupTime: 45s
    terminationGrace: 30s
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 15s, until: 145s, do: rollout, backend: llama, maxSurge: 1, maxUnavailable: 0, to: { gpu: l40s } }

expect:
  - { check: ready-pods, backend: llama, min: 4 }
  - { check: weight, route: chat, pod: llama-4, from: 2m, until: 145s, max: 18 }
  - { check: latency, percentile: 90, from: 100s, until: 145s, versus: round-robin, max: 1 }
  - { check: itl, percentile: 99, from: 4m30s, max: 10ms }
