version: 2
description: >-
  Two pods that can serve 8 requests a second get 5, and now and then 15 for 20 seconds. The callers are batch jobs
  that can wait, and each queue drains by itself, so a request that is refused would have been served in time.
duration: 10m
backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: l40s, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 30s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
load:
  - route: chat
    rate: 5
    burst: { every: 2m10s, for: 20s, rate: 15 }
    promptTokens: 512
    outputTokens: { min: 128, max: 384 }
objective: { ttft: 30s, itl: 50ms }
