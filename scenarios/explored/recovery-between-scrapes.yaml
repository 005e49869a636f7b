# When this was found:
#   p99 latency on chat from 2m until 3m
#   expected at most 35.46s, saw 39.3s

version: 2
name: recovery-between-scrapes
description: A pod recovers part of the way through a sample, and is soon trusted with its whole speed.
tags: [ explored, no-passing-harm ]
seed: 546066
environments: [ sim ]
duration: 4m

backends:
  - { name: blue, pods: 1, server: vllm-0.10, model: llama-3.1-8b, gpu: h100, maxRunning: 64 }
  - { name: green, pods: 1, server: vllm-v0, model: llama-3.1-8b, gpu: a100, maxRunning: 64 }
routes:
  - { name: chat, backendRefs: [ { name: blue, weight: 1 }, { name: green, weight: 1 } ] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [ vLLM, DCGM ] } }
annotation: { scope: route, keys: pool, numbers: float }
assumptions: { scrapeInterval: 10s }

load:
  - { route: chat, rate: 20.2, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 40s, until: 1m30s, do: slow-down, pod: blue-0, factor: 10 }

expect:
  # At no time is latency far worse than under round robin
  - { check: latency, route: chat, from: 2m, until: 3m, percentile: 99, versus: round-robin, max: 2 }
