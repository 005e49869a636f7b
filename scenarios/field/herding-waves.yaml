version: 2
name: herding-waves
description: >-
  In kubernetes-sigs/gateway-api-inference-extension#1700 and llm-d-router#298 each wave of requests went to whichever
  pod had last looked emptiest. Here waves that are out of step with the scrapes hit equal pods. The weights stay near
  even, and latency stays that of round robin.
tags: [field, bursts]
duration: 4m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - route: chat
    rate: 4
    burst: { every: 27s, for: 6s, rate: 36 }
    promptTokens: 512
    outputTokens: { min: 128, max: 384 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 1m, min: 18, max: 32 }
  - { check: weight, route: chat, pod: llama-1, from: 1m, min: 18, max: 32 }
  - { check: weight, route: chat, pod: llama-2, from: 1m, min: 18, max: 32 }
  - { check: weight, route: chat, pod: llama-3, from: 1m, min: 18, max: 32 }
  # Round robin gives 4.3s to 5s here, by the seed.
  - { check: latency, route: chat, percentile: 99, max: 5500ms }
