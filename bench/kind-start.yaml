version: 2
name: kind-start
description: A small deployment of every part, to time the start.
duration: 5s
backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] } }
load:
  - { route: chat, rate: 5, promptTokens: 100, outputTokens: 20 }
