version: 2
name: overload
description: Half as much again as the pool can serve. The excess is refused, and admitted requests stay quick.
tags: [capacity, ladder]
duration: 8m

backends:
  - { name: llama, pods: 2, server: nim, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor }
    dynamicCapacityReduction: { enabled: true, aggressiveness: medium }

load:
  - { route: chat, rate: 30, promptTokens: 512, outputTokens: 256 }
  - { route: chat, rate: 63, promptTokens: 512, outputTokens: 256, from: 1m, until: 5m }

expect:
  - { check: capacity-reduction, route: chat, from: 2m, until: 5m, min: 10 }
  - { check: rejected, from: 3m, until: 5m, min: 25, max: 45 }
  - { check: ttft, percentile: 99, from: 3m, until: 5m, max: 2s }
  - { check: capacity-reduction, route: chat, from: 7m, max: 0 }
