version: 2
name: vllm-versions
description: Pods with three generations of vLLM's metric names share a route, and are judged alike.
tags: [sources, vllm]
duration: 2m

backends:
  - { name: old, pods: 2, server: vllm-v0, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: middle, pods: 2, server: vllm-0.11, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: new, pods: 2, server: vllm-0.14, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: old }, { name: middle }, { name: new }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: old-0, factor: 3 }
  - { at: 0s, do: slow-down, pod: middle-0, factor: 3 }
  - { at: 0s, do: slow-down, pod: new-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: old-0, from: 90s, min: 2, max: 12 }
  - { check: weight, route: chat, pod: middle-0, from: 90s, min: 2, max: 12 }
  - { check: weight, route: chat, pod: new-0, from: 90s, min: 2, max: 12 }
  - { check: weight, route: chat, pod: old-1, from: 90s, min: 20, max: 34 }
  - { check: weight, route: chat, pod: middle-1, from: 90s, min: 20, max: 34 }
  - { check: weight, route: chat, pod: new-1, from: 90s, min: 20, max: 34 }
