version: 2
name: missing-metric
description: >-
  The other half of inference-perf#277: a metric is gone under every name that the analyzer knows. That is reported,
  and the pod is weighed by its other metrics.
tags: [field, metrics, vllm]
duration: 90s

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
  - { name: odd, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16, omitMetrics: [vllm:inter_token_latency_seconds] }
routes:
  - { name: chat, backendRefs: [{ name: llama, weight: 3 }, { name: odd, weight: 1 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 16, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: notice, code: MetricsMissing, until: 40s }
  - { check: weight, route: chat, backend: odd, from: 30s, min: 15, max: 30 }
