version: 2
name: three-hundred-pods
description: Among 300 pods, ten slow ones lose weight. The total grows with the pool, so the weights stay fine.
tags: [balancing, large]
environments: [sim]
duration: 80s

backends:
  - { name: llama, pods: 290, server: vllm, model: llama-3.1-8b, gpu: h100, dcgm: false }
  - { name: slow, pods: 10, server: vllm, model: llama-3.1-8b, gpu: h100, dcgm: false }
routes:
  - { name: chat, backendRefs: [{ name: llama, weight: 29 }, { name: slow, weight: 1 }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 100, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, backend: slow, factor: 3 }

expect:
  - { check: annotation-weight, route: chat, backend: llama, from: 20s, min: 96000, max: 99900 }
  - { check: weight, route: chat, backend: slow, from: 70s, min: 0.2, max: 2.5 }
  - { check: weight, route: chat, pod: llama-0, min: 0.2, max: 0.5 }
