version: 2
name: shrinking-queue
description: A backlog lands at once and then drains. The ladder takes a step, and holds while the queues shrink.
tags: [capacity, ladder]
duration: 3m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }

load:
  - { route: chat, rate: 0.2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: llama-0, concurrency: 300, requests: 300, promptTokens: 64, outputTokens: { min: 384, max: 640 }, from: 21s }
  - { pod: llama-1, concurrency: 300, requests: 300, promptTokens: 64, outputTokens: { min: 384, max: 640 }, from: 21s }

expect:
  - { check: capacity-reduction, route: chat, steps: [10, 0] }
  - { check: capacity-reduction, route: chat, from: 1m, until: 90s, min: 10, max: 10 }
