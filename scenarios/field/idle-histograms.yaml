version: 2
name: idle-histograms
description: >-
  In KEDA#7475 the NaN of an idle histogram turned into a huge negative number. Here the traffic stops for a minute,
  so that every mean is 0 divided by 0. The weights stay as they were learnt, and none is refused.
tags: [field, metrics]
duration: 200s

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 14, until: 90s, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
  - { route: chat, rate: 14, from: 160s, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: promql, query: 'sum(rate(vllm:inter_token_latency_seconds_count[30s]))', from: 140s, until: 160s, max: 0 }
  - { check: weight, route: chat, pod: llama-0, from: 80s, min: 1, max: 17 }
  - { check: weight, route: chat, pod: llama-1, from: 80s, min: 20, max: 42 }
  - { check: notice, code: bad-weight, max: 0 }
  - { check: notice, code: bad-annotation, max: 0 }
  - { check: notice, code: ReconcileFailed, max: 0 }
