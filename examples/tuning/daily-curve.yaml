version: 2
description: >-
  A day in 24 minutes. Two pods that can serve 8 requests a second get 2 at night and 9 through the working day.
  The queue grows slowly and a full batch is fast enough, so any cut ends the trouble and a deeper one idles the pods.
duration: 24m
backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: l40s, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 30s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
load:
  - { route: chat, until: 8m, rate: { from: 2, to: 9 }, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - { route: chat, from: 8m, until: 18m, rate: 9, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - { route: chat, from: 18m, rate: { from: 9, to: 2 }, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
objective: { ttft: 10s, itl: 50ms }
