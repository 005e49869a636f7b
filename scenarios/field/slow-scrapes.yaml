version: 2
name: slow-scrapes
description: >-
  Prometheus scrapes only every two minutes. A slow pod still loses its weight, later.
tags: [field, metrics]
environments: [sim]
duration: 10m
assumptions: { scrapeInterval: 2m }

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 10, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 7m, min: 3, max: 15 }
