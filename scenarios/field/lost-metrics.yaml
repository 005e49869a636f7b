version: 2
name: lost-metrics
description: >-
  In llm-d-router#2408 a lack of fresh metrics was taken for saturation, and a healthy pool was shut off. Here every
  scrape fails for two minutes. Nothing is throttled, the weights stay, and the gap is reported.
tags: [field, metrics, ladder]
duration: 3m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 40s, until: 160s, do: lose-metrics }

expect:
  - { check: capacity-reduction, route: chat, max: 0 }
  - { check: rejected, max: 0 }
  - { check: weight, route: chat, pod: llama-0, min: 18, max: 32 }
  - { check: notice, code: MetricsMissing, from: 40s, until: 70s }
