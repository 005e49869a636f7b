version: 2
name: reduction-off
description: Capacity reduction is off unless asked for. Under overload nothing is refused, and the queues grow.
tags: [capacity]
duration: 2m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: rejected, max: 0 }
  - { check: ttft, percentile: 50, from: 90s, min: 20s }
