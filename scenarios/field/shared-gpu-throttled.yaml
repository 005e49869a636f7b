version: 2
name: shared-gpu-throttled
description: >-
  The other half of dcgm-exporter#307. A GPU that four pods share is throttled by heat, and the fifth pod's own GPU is
  well. That is one GPU of two in trouble and not four of five, so capacity is not reduced.
tags: [field, dcgm, shared-gpu, ladder]
duration: 3m

backends:
  - { name: alone, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: sharing, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, podsPerGpu: 4, precision: fp8 }
routes:
  - { name: chat, backendRefs: [{ name: alone, weight: 1 }, { name: sharing, weight: 4 }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] }
    dynamicCapacityReduction: { enabled: true, aggressiveness: high }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 40s, do: thermal-throttle, backend: sharing }

expect:
  - { check: capacity-reduction, route: chat, max: 0 }
  - { check: rejected, max: 0 }
  - { check: weight, route: chat, backend: alone, from: 150s, min: 35 }
