version: 2
name: stale-metrics
description: >-
  The other half of llm-d-router#2408: the samples are there, but old. Prometheus scrapes a healthy pool only every
  four minutes. Past the age limit that is reported, and nothing is throttled.
tags: [field, metrics, ladder]
environments: [sim]
duration: 7m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }
assumptions: { scrapeInterval: 4m }

load:
  - { route: chat, rate: 4, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: capacity-reduction, route: chat, max: 0 }
  - { check: rejected, max: 0 }
  - { check: weight, route: chat, pod: llama-0, min: 40, max: 60 }
  # By 4m each pod has been scraped, so only the age of a sample is left to report.
  - { check: notice, code: MetricsMissing, from: 4m }
