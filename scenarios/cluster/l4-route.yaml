version: 2
name: l4-route
description: vLLM on two kinds of GPU behind an L4Route. Deleting the analyzer brings back the declared split.
tags: [cluster]
duration: 150s

backends:
  - { name: fast, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h200 }
  - { name: slow, pods: 2, server: vllm-0.11, model: llama-3.1-8b, gpu: a100 }
routes:
  - { name: chat, kind: L4Route, backendRefs: [{ name: fast }, { name: slow }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] } }

load:
  - { route: chat, rate: 20, promptTokens: 512, outputTokens: 256, client: { requestsPerConnection: 2 } }
events:
  - { at: 135s, do: delete-analyzer }

expect:
  - { check: weight, route: chat, backend: fast, from: 100s, until: 135s, min: 65, max: 90 }
  - { check: share, route: chat, backend: fast, from: 100s, until: 135s, min: 65, max: 90 }
  - { check: weight, route: chat, backend: fast, from: 140s, min: 50, max: 50 }
  - { check: promql, query: 'DCGM_FI_DEV_GPU_UTIL{exported_pod="fast-0"}', from: 80s, min: 90 }
  - { check: itl, percentile: 50, from: 100s, until: 135s, min: 5ms, max: 10ms }
  - { check: failed, max: 0 }
