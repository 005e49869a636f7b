version: 2
name: cold-start
description: >-
  An idle pool goes down to no pods, as under KEDA. A query that does not need a pod wakes it, and the first requests
  wait out the cold start by retrying.
tags: [lifecycle, pods, autoscaling]
environments: [sim]
duration: 10m

backends:
  - name: llama
    pods: 1
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 16
    startupTime: 50s
    terminationGrace: 30s
    autoscaler: { min: 0, max: 2, query: vector(time() > bool 420), target: 1 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 2, promptTokens: 512, outputTokens: { min: 128, max: 384 }, from: 7m, client: { retries: 7, backoff: 2s } }

expect:
  - { check: ready-pods, backend: llama, from: 5m10s, until: 8m, max: 0 }
  - { check: ttft, percentile: 50, from: 7m, until: 7m30s, min: 50s }
  - { check: ttft, percentile: 99, from: 9m30s, max: 1s }
  - { check: failed, max: 0 }
