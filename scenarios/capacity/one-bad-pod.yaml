version: 2
name: one-bad-pod
description: One pod is swamped and the others have room. That is a matter for weights, so nothing is refused.
tags: [capacity, ladder]
duration: 2m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 3, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: llama-0, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 20s, until: 2m }

expect:
  - { check: capacity-reduction, route: chat, max: 0 }
  - { check: rejected, max: 0 }
  - { check: weight, route: chat, pod: llama-0, from: 90s, min: 0.5, max: 15 }
