version: 2
name: frozen-gauges
description: >-
  In vllm#29928 the gauges stayed high after every request had been cancelled. Here a pod's gauges freeze under a
  flood whose clients then give up. The pod never loses all its weight, and wins its share back while the gauges still
  lie.
tags: [field, metrics]
duration: 4m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - pod: llama-0
    rate: 20
    from: 20s
    until: 50s
    promptTokens: 512
    outputTokens: 256
    client: { timeout: 5s }
events:
  - { at: 45s, do: freeze-metrics, pod: llama-0 }

expect:
  - { check: promql, query: 'vllm:num_requests_waiting{pod="llama-0"}', from: 3m, min: 30 }
  - { check: weight, route: chat, pod: llama-0, until: 90s, max: 19, eventually: true }
  - { check: weight, route: chat, pod: llama-0, min: 0.3 }
  - { check: weight, route: chat, pod: llama-0, from: 210s, min: 20 }
