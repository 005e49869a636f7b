# When this was found:
#   p95 latency on chat from 12m30s
#   expected at most 15.31s, saw 1m32.93s

version: 2
name: idle-moment-under-dcgm
description: With DCGM alone, a GPU that was idle for most of one reading must not be given more than it can serve.
tags: [ explored, near-round-robin ]
seed: 923283
environments: [ sim ]
duration: 18m30s

backends:
  - { name: blue, pods: 7, server: nim-1, model: llama-3.1-8b, gpu: l40s, maxRunning: 8 }
  - { name: green, pods: 6, server: nim-1, model: llama-3.1-8b, gpu: a100, maxRunning: 8 }
routes:
  - { name: chat, namespace: default, kind: L4Route, backendRefs: [ { name: blue, weight: 7 }, { name: green, weight: 6 } ] }
analyzer:
  schedule: 30s
  script:
    type: builtin
    builtin:
      name: LLMLoadMonitor
      metricsSources:
        - DCGM
    dynamicCapacityReduction:
      enabled: true
      aggressiveness: low
annotation: { scope: route, keys: pool, numbers: float }
ingress: { scope: route, replicas: 1 }
assumptions: { scrapeInterval: 5s }

load:
  - { route: chat, rate: 10.9, promptTokens: 2048, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 2m30s, until: 3m30s, do: fail-requests, pod: blue-4 }

expect:
  # The weights are always valid
  - { check: valid-weights, route: chat }
  # Capacity reduction moves one step at a time, at its own pace
  - { check: ladder, route: chat, aggressiveness: low }
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 12m30s, max: 5 }
  # No healthy pod is starved for good
  - { check: relative-weight, route: chat, from: 12m30s, min: 0.072 }
  # Things settle after the faults end
  - { check: relative-weight, route: chat, from: 12m30s, backend: blue, min: 0.5, max: 2 }
  - { check: relative-weight, route: chat, from: 12m30s, backend: green, min: 0.5, max: 2 }
  - { check: capacity-reduction, route: chat, from: 12m30s, max: 5, eventually: true }
  # Every request is accounted for
  - { check: failed, route: chat, from: 12m30s, max: 0 }
  - { check: unfinished, route: chat, from: 12m30s, max: 0 }
  # The pod gains little
  - { check: weight, route: chat, pod: blue-4, max: 14 }
  # Latency is not much worse than under round robin
  - { check: latency, route: chat, from: 12m30s, percentile: 95, max: 15.312s }
