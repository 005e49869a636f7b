version: 2
name: declared-weights
description: With no analyzer, the declared 70/30 gives exactly 14 and 6 of 20 requests.
tags: [ingress]
duration: 1m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue, weight: 70 }, { name: green, weight: 30 }] }

load:
  - { route: chat, concurrency: 1, requests: 20, promptTokens: 64, outputTokens: 64 }

expect:
  - { check: share, route: chat, backend: blue, min: 70, max: 70 }
  - { check: share, route: chat, backend: green, min: 30, max: 30 }
