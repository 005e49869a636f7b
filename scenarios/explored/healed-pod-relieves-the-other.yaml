version: 2
name: healed-pod-relieves-the-other
description: When the larger of two pods heals, the smaller is cut to what it can serve, though it carries most traffic.
tags: [ explored, no-passing-harm ]
seed: 68726
environments: [ sim ]
duration: 12m

backends:
  - { name: blue, pods: 1, server: vllm-v0, model: llama-3.1-8b, gpu: a100, maxRunning: 32 }
  - { name: green, pods: 1, server: vllm-v0, model: llama-3.1-8b, gpu: l40s, maxRunning: 32 }
routes:
  - { name: chat, namespace: default, kind: HTTPRoute, backendRefs: [ { name: blue, weight: 1 }, { name: green, weight: 1 } ] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin:
      name: LLMLoadMonitor
      metricsSources:
        - vLLM
        - DCGM
    dynamicCapacityReduction:
      enabled: false
      aggressiveness: high
annotation: { scope: route, keys: service, numbers: string }
ingress: { scope: route, replicas: 2 }
assumptions: { scrapeInterval: 1m }

load:
  - { route: chat, rate: 3.98, promptTokens: 512, outputTokens: { min: 256, max: 768 } }
events:
  - { at: 1m, until: 9m, do: slow-down, pod: blue-0, factor: 4 }

expect:
  - { check: weight, route: chat, pod: green-0, from: 610s, max: 50 }
