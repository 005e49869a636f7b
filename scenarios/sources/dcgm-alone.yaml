version: 2
name: dcgm-alone
description: With DCGM alone, a pod whose GPU is throttled loses weight, though no queue or latency can be seen.
tags: [sources, dcgm]
duration: 5m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 1m, do: thermal-throttle, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, until: 1m, min: 27, max: 40 }
  - { check: weight, route: chat, pod: llama-0, from: 4m, min: 4, max: 27 }
