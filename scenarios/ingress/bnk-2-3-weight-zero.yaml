version: 2
name: bnk-2-3-weight-zero
description: >-
  A fault seen on BNK 2.3: a declared weight of 0 acts as 1, so the backend does not drain.
tags: [ingress, bnk-2.3]
duration: 1m

backends:
  - { name: blue, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
  - { name: green, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: blue, weight: 9 }, { name: green, weight: 0 }] }
ingress: { profile: bnk-2.3 }

load:
  - { route: chat, rate: 6, promptTokens: 512, outputTokens: { min: 384, max: 640 } }

expect:
  - { check: share, route: chat, backend: green, min: 8, max: 12 }
