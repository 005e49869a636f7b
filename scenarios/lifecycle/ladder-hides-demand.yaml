version: 2
name: ladder-hides-demand
description: >-
  An autoscaler reads the queue, and capacity reduction turns the queue into rejections before the autoscaler acts on
  it. So the pool stays small, and goes on rejecting. This passes when the harm shows.
tags: [lifecycle, autoscaling, ladder, mismatch]
environments: [sim]
duration: 8m

backends:
  - name: llama
    pods: 2
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    maxRunning: 16
    startupTime: 30s
    terminationGrace: 30s
    autoscaler: { min: 2, max: 6, query: 'sum(vllm:num_requests_waiting offset 1m)', target: 100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 20, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: ready-pods, backend: llama, max: 2 }
  - { check: rejected, from: 4m, min: 15 }
  - { check: goodput, from: 4m, versus: round-robin, max: 0.85 }
