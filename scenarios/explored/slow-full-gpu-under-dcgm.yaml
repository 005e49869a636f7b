# When this was found:
#   weight of green-0 on chat from 4m until 6m
#   expected at most 14%, saw 19.2%

version: 2
name: slow-full-gpu-under-dcgm
description: With DCGM alone, a slow GPU whose batch is at its limit must not pass for a healthy one.
tags: [ explored, no-passing-harm ]
seed: 680794
environments: [ sim ]
duration: 13m

backends:
  - { name: blue, pods: 4, server: sglang, model: llama-3.1-8b, gpu: a100, maxRunning: 16 }
  - { name: green, pods: 3, server: nim-2, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [ { name: blue, weight: 4 }, { name: green, weight: 3 } ] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [ DCGM ] } }

load:
  - { route: chat, rate: 7, promptTokens: 512, outputTokens: { min: 512, max: 1536 } }
events:
  - { at: 2m, until: 6m, do: slow-down, pod: green-0, factor: 10 }

expect:
  # It gets less than an even share
  - { check: weight, route: chat, pod: green-0, from: 4m, until: 6m, max: 14 }
  # At no time is latency far worse than under round robin
  - { check: latency, route: chat, from: 6m, until: 9m, percentile: 99, versus: round-robin, max: 2 }
