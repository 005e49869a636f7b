version: 2
name: shared-gpu
description: >-
  In dcgm-exporter#307 several pods shared one GPU. Here three pods share a GPU, and a fourth has one to itself, with
  DCGM alone. The shared GPU counts once, so its pods together get about half of the traffic and not three quarters.
tags: [field, dcgm, shared-gpu]
duration: 4m

backends:
  - { name: alone, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: sharing, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, podsPerGpu: 3 }
routes:
  - { name: chat, backendRefs: [{ name: alone, weight: 1 }, { name: sharing, weight: 3 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }

load:
  - { route: chat, rate: 36, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: promql, query: 'count(count by (UUID) (DCGM_FI_DEV_GPU_UTIL))', from: 3m, min: 2, max: 2 }
  - { check: weight, route: chat, backend: sharing, from: 3m, min: 35, max: 60 }
