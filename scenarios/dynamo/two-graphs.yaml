version: 2
name: two-graphs
description: >-
  Two Dynamo frontends look alike, but one has six workers and the other two. The analyzer weighs each by its graph.
tags: [dynamo]
environments: [sim]
duration: 5m

backends:
  - { name: large, pods: 1, server: dynamo, workers: large-workers }
  - { name: large-workers, pods: 6, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: small, pods: 1, server: dynamo, workers: small-workers, router: least-loaded }
  - { name: small-workers, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, kind: L4Route, backendRefs: [{ name: large }, { name: small }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 80, promptTokens: 1000, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: weight, route: chat, backend: large, from: 2m, min: 70, max: 80 }
  - { check: latency, percentile: 99, from: 2m, versus: round-robin, max: 0.8 }
  - { check: failed, max: 0 }
