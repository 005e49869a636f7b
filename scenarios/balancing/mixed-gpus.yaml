version: 2
name: mixed-gpus
description: Two H200s and two A100s, with more load than an even split lets the A100s serve. Weight follows speed.
tags: [balancing]
duration: 4m

backends:
  - { name: fast, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h200, maxRunning: 32 }
  - { name: slow, pods: 2, server: vllm, model: llama-3.1-8b, gpu: a100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: fast }, { name: slow }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 20, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: weight, route: chat, backend: slow, from: 2m, min: 14, max: 38 }
  - { check: ttft, percentile: 99, from: 2m, max: 2s }
