version: 2
name: ladder
description: A batch job swamps two small pods. The ladder climbs, the ingress refuses, and afterwards it comes down.
tags: [cluster]
duration: 180s

backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
  - { name: tcp, kind: L4Route, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 2, promptTokens: 512, outputTokens: 256 }
  - { route: tcp, rate: 2, promptTokens: 512, outputTokens: 256 }
  - { pod: llama-0, concurrency: 60, promptTokens: 512, outputTokens: { min: 192, max: 320 }, from: 10s, until: 85s }
  - { pod: llama-1, concurrency: 60, promptTokens: 512, outputTokens: { min: 192, max: 320 }, from: 10s, until: 85s }

expect:
  - { check: capacity-reduction, route: chat, steps: [20, 50, 80, 95, 80, 50, 20, 0] }
  - { check: rejected, route: chat, from: 75s, until: 95s, min: 50 }
  - { check: rejected, route: tcp, from: 75s, until: 95s, min: 50 }
  - { check: rejected, from: 170s, max: 0 }
  - { check: failed, max: 0 }
