version: 2
name: cold-after-rollout
description: >-
  New pods start with empty caches, so a rollout costs hits for a minute. The analyzer does not hold that against
  them.
tags: [caching, lifecycle]
environments: [sim]
duration: 8m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, terminationGrace: 30s }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 20, promptTokens: 2500, outputTokens: { min: 64, max: 256 }, sharedPrefix: { tokens: 2000, groups: 100 } }
events:
  - { at: 3m, do: rollout, backend: llama, maxSurge: 100% }

expect:
  - { check: cache-hits, from: 2m, until: 3m, min: 75 }
  - { check: cache-hits, from: 3m, until: 200s, max: 50 }
  - { check: cache-hits, from: 5m, min: 75 }
  - { check: relative-weight, route: chat, from: 5m, min: 0.8, max: 1.2 }
  - { check: latency, percentile: 99, versus: round-robin, max: 1.1 }
