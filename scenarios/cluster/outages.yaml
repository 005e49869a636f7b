version: 2
name: outages
description: With DCGM alone, a hot GPU loses weight. Meanwhile a container crashes, and later Prometheus goes down.
tags: [cluster]
duration: 150s

backends:
  - { name: llama, pods: 3, server: nim-2, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }
assumptions: { dcgmInterval: 10s }

load:
  - { route: chat, rate: 15, promptTokens: 512, outputTokens: 256, client: { retries: 3, backoff: 1s } }
events:
  - { at: 5s, until: 25s, do: crash, pod: llama-2 }
  - { at: 40s, do: thermal-throttle, pod: llama-0, factor: 3 }
  - { at: 125s, until: 140s, do: prometheus-down }

expect:
  - { check: weight, route: chat, pod: llama-2, from: 15s, until: 25s, max: 0 }
  - { check: weight, route: chat, pod: llama-2, from: 100s, min: 30 }
  - { check: weight, route: chat, pod: llama-0, from: 120s, min: 1, max: 22 }
  - { check: failed, max: 1 }
