version: 2
name: float-numbers
description: >-
  Weights written as floats keep their fractions: six idle pods get a sixth each, and later a slow one less.
tags: [annotations, numbers]
duration: 150s

backends:
  - { name: blue, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue, weight: 2 }, { name: green, weight: 1 }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
annotation: { numbers: float }

load:
  - { route: chat, rate: 9, promptTokens: 512, outputTokens: { min: 384, max: 640 }, from: 30s }
events:
  - { at: 0s, do: slow-down, pod: green-0, factor: 3 }

expect:
  - { check: annotation-weight, route: chat, pod: green-0, from: 15s, until: 30s, min: 16.6, max: 16.7 }
  - { check: share, route: chat, pod: green-0, from: 2m, min: 2, max: 11 }
