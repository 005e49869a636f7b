version: 2
name: counter-reset
description: >-
  In kthena#1487 a restart set the counters back to zero, and spoilt a mean. Here a pod restarts so quickly that the
  analyzer never sees it unready. The fall of its counters is not taken for a measurement, and its weight stays.
tags: [field, metrics, pods]
environments: [sim]
duration: 2m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 61s, until: 62s, do: crash, pod: llama-0 }

expect:
  - { check: promql, query: 'resets(vllm:generation_tokens_total{pod="llama-0"}[1m])', from: 90s, until: 110s, min: 1 }
  - { check: weight, route: chat, pod: llama-0, from: 63s, min: 17, max: 33 }
