version: 2
name: nim-alone
description: With NIM's metrics alone, a slow pod loses weight.
tags: [sources, nim]
duration: 2m

backends:
  - { name: llama, pods: 3, server: nim, model: llama-3.1-8b, gpu: h100, maxRunning: 32, dcgm: false }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [NIM] }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 90s, min: 4, max: 22 }
  - { check: share, route: chat, pod: llama-0, from: 90s, min: 4, max: 22 }
