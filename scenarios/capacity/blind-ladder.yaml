version: 2
name: blind-ladder
description: Prometheus goes down while the ladder is up. With nothing to judge by, it climbs no further and lets go.
tags: [capacity, ladder, metrics]
duration: 5m

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: low }

load:
  - { route: chat, rate: 0.2, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
  - { pod: llama-0, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 20s, until: 5m }
  - { pod: llama-1, concurrency: 40, promptTokens: 64, outputTokens: { min: 768, max: 1280 }, from: 20s, until: 5m }
events:
  - { at: 70s, do: prometheus-down }

expect:
  - { check: capacity-reduction, route: chat, from: 65s, until: 2m, min: 5 }
  - { check: capacity-reduction, route: chat, max: 20 }
  - { check: capacity-reduction, route: chat, from: 4m50s, max: 0 }
