version: 2
name: busy-gpus
description: >-
  The shape of F5's published experiment, not a reproduction: its background load is not public, and the formula is
  ours. Half the GPUs are already busy with traffic that bypasses the ingress, and round robin swamps them.
tags: [balancing, f5-shape]
duration: 4m

backends:
  - { name: busy, pods: 2, server: nim, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: free, pods: 2, server: nim, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: busy }, { name: free }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [NIM] }

load:
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: busy-0, rate: 4.5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: busy-1, rate: 4.5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: share, route: chat, backend: busy, from: 2m, min: 5, max: 33 }
  - { check: ttft, route: chat, percentile: 95, from: 2m, max: 4s }
  - { check: throughput, route: chat, from: 2m, min: 7500 }
