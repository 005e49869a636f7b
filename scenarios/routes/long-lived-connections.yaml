version: 2
name: long-lived-connections
description: >-
  An L4Route is balanced per connection. A pod that slows down loses weight, but keeps the connections that it has: only
  new ones follow the weights.
tags: [routes, l4]
duration: 4m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, kind: L4Route, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, concurrency: 30, promptTokens: 512, outputTokens: { min: 384, max: 640 }, until: 2m, client: { requestsPerConnection: 1000 } }
  - { route: chat, concurrency: 30, promptTokens: 512, outputTokens: { min: 384, max: 640 }, from: 2m, client: { requestsPerConnection: 1000 } }
events:
  - { at: 20s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 100s, until: 2m, max: 28 }
  - { check: promql, query: 'vllm:num_requests_running{pod="llama-0"}', from: 30s, until: 2m, min: 9, max: 11 }
  - { check: promql, query: 'vllm:num_requests_running{pod="llama-0"}', from: 3m, max: 8 }
