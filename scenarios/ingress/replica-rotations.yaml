version: 2
name: replica-rotations
description: >-
  Each of two TMM replicas has its own rotation. The first two requests reach one pod, and the split evens out.
tags: [ingress]
environments: [sim]
duration: 1m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
ingress: { replicas: 2 }

load:
  - { route: chat, concurrency: 1, requests: 2, promptTokens: 64, outputTokens: 64 }
  - { route: chat, concurrency: 1, requests: 18, promptTokens: 64, outputTokens: 64, from: 10s }

expect:
  - { check: share, route: chat, pod: llama-0, until: 10s, min: 100 }
  - { check: share, route: chat, pod: llama-0, min: 50, max: 50 }
