# When this was found:
#   p95 latency on chat from 10m30s
#   expected at most 5.244s, saw 6.832s

version: 2
name: failing-pod-under-dcgm
description: With DCGM alone, a pod that fails its requests looks idle, and must not attract a backlog.
tags: [ explored, near-round-robin ]
seed: 923283
environments: [ sim ]
duration: 16m30s

backends:
  - { name: green, pods: 5, server: nim-1, model: llama-3.1-8b, gpu: a100, maxRunning: 8 }
routes:
  - { name: chat, namespace: default, kind: L4Route, backendRefs: [ { name: green, weight: 5 } ] }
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
  - { route: chat, rate: 11.9, promptTokens: 2048, outputTokens: { min: 64, max: 192 } }
events:
  - { at: 30s, until: 1m30s, do: fail-requests, pod: green-4 }

expect:
  # The weights are always valid
  - { check: valid-weights, route: chat }
  # Capacity reduction moves one step at a time, at its own pace
  - { check: ladder, route: chat, aggressiveness: low }
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 10m30s, max: 5 }
  # No healthy pod is starved for good
  - { check: relative-weight, route: chat, from: 10m30s, min: 0.1 }
  # Things settle after the faults end
  - { check: relative-weight, route: chat, from: 10m30s, backend: green, min: 0.5, max: 2 }
  - { check: capacity-reduction, route: chat, from: 10m30s, max: 5, eventually: true }
  # Every request is accounted for
  - { check: failed, route: chat, from: 10m30s, max: 0 }
  - { check: unfinished, route: chat, from: 10m30s, max: 0 }
  # The failing pod attracts no traffic
  - { check: weight, route: chat, pod: green-4, max: 30 }
  # Latency is not much worse than under round robin
  - { check: latency, route: chat, from: 10m30s, percentile: 95, max: 5.244s }
