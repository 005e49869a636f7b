version: 2
name: several-applications
description: One analyzer serves an HTTPRoute and an L4Route in another namespace. Each gets its own weights.
tags: [routes, l4]
duration: 2m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue }] }
  - { name: code, namespace: tools, kind: L4Route, backendRefs: [{ name: green }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { route: code, rate: 5, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: blue-0, factor: 3 }
  - { at: 0s, do: slow-down, pod: green-1, factor: 3 }

expect:
  - { check: weight, route: chat, pod: blue-0, from: 90s, min: 8, max: 35 }
  - { check: weight, route: code, pod: green-1, from: 90s, min: 8, max: 35 }
  - { check: annotation-weight, route: chat, backend: blue, from: 20s, min: 100, max: 100 }
  - { check: annotation-weight, route: code, backend: green, from: 20s, min: 100, max: 100 }
