version: 2
name: full-prefill-pool
description: >-
  Two graphs with separate prefill workers decode alike, but one has a third of the prefill capacity. Its prefill
  queue counts as saturation, and traffic moves to the other.
tags: [dynamo]
environments: [sim]
duration: 6m

backends:
  - { name: large, pods: 1, server: dynamo, workers: large-decode, prefillWorkers: large-prefill, router: kv }
  - { name: large-prefill, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: large-decode, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: small, pods: 1, server: dynamo, workers: small-decode, prefillWorkers: small-prefill, router: kv }
  - { name: small-prefill, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: small-decode, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, kind: L4Route, backendRefs: [{ name: large }, { name: small }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 20, promptTokens: 4000, outputTokens: { min: 64, max: 192 } }

expect:
  - { check: share, route: chat, backend: small, from: 3m, max: 46 }
  - { check: ttft, percentile: 99, from: 3m, versus: round-robin, max: 0.2 }
  - { check: failed, max: 0 }
