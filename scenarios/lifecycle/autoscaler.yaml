version: 2
name: autoscaler
description: >-
  The load triples, and an autoscaler adds pods that take a minute to start. A queue builds until they are ready, and
  is then worked off.
tags: [lifecycle, pods, autoscaling]
environments: [sim]
duration: 8m

backends:
  - name: llama
    pods: 2
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 16
    startupTime: 1m
    terminationGrace: 30s
    autoscaler: { min: 2, max: 6, query: sum(vllm:num_requests_running + vllm:num_requests_waiting), target: 12 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 128, max: 384 }, from: 1m }

expect:
  - { check: ready-pods, backend: llama, until: 2m, max: 2 }
  - { check: ready-pods, backend: llama, from: 4m, min: 4 }
  - { check: ttft, percentile: 99, from: 5m, max: 1s }
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
