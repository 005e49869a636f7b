version: 2
name: brief-failures
description: >-
  One pod of a busy pool fails its requests for 10 s, and later two fail for 20 s. Moving their traffic would flood
  the healthy pods for longer than the faults last, so little of it is moved.
tags: [field]
environments: [sim]
duration: 7m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: a100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
assumptions: { scrapeInterval: 15s }

load:
  - { route: chat, rate: 24, promptTokens: { mean: 512, stddev: 128 }, outputTokens: { mean: 256, stddev: 64 } }
events:
  - { at: 1m, until: 70s, do: fail-requests, pod: llama-0 }
  - { at: 3m, until: 200s, do: fail-requests, pod: llama-0 }
  - { at: 3m, until: 200s, do: fail-requests, pod: llama-1 }

expect:
  - { check: weight, route: chat, pod: llama-0, until: 3m, min: 20 }
  - { check: latency, percentile: 99, from: 3m, versus: round-robin, max: 1.2 }
