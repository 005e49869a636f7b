version: 2
name: nineteen-pods-total-100
description: >-
  What a total of 100 costs 19 equal pods at 90% load. Five of them must hold 6 where 5.26 is fair, which is more than
  they can serve, so requests queue. Compare nineteen-pods-default-total.
tags: [annotations, total]
environments: [sim]
duration: 4m

backends:
  - { name: llama, pods: 19, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16, dcgm: false }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
annotation: { total: 100 }

load:
  - { route: chat, rate: 34, promptTokens: 64, outputTokens: { min: 896, max: 1152 } }

expect:
  - { check: annotation-weight, route: chat, backend: llama, from: 20s, min: 100, max: 100 }
  - { check: ttft, percentile: 99, from: 1m, min: 1500ms }
