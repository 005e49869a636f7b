version: 2
name: nineteen-pods-default-total
description: By default 19 equal pods share a total of 1,000, which is fine enough for them at 90% load.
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

load:
  - { route: chat, rate: 34, promptTokens: 64, outputTokens: { min: 896, max: 1152 } }

expect:
  - { check: annotation-weight, route: chat, backend: llama, from: 20s, min: 1000, max: 1000 }
  - { check: ttft, percentile: 99, from: 1m, max: 1500ms }
