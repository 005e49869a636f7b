# When this was found:
#   relative weight of each pod of green on chat from 11m30s
#   expected 0.5 to 2, saw 0.466 for green-5

version: 2
name: idle-gpu-is-not-loaded
description: With DCGM alone and a light load, a GPU that happens to be idle is not taken for a loaded one.
tags: [ explored, settles ]
seed: 621916
environments: [ sim ]
duration: 17m30s

backends:
  - { name: green, pods: 170, server: nim-1, model: llama-3.1-8b, gpu: h100, maxRunning: 8 }
routes:
  - { name: chat, namespace: default, kind: HTTPRoute, backendRefs: [ { name: green, weight: 170 } ] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin:
      name: LLMLoadMonitor
      metricsSources:
        - DCGM
    dynamicCapacityReduction:
      enabled: false
      aggressiveness: low
annotation: { scope: route, keys: service, numbers: integer }
ingress: { scope: route, replicas: 4 }
assumptions: { scrapeInterval: 10s }

load:
  - { route: chat, rate: 19, promptTokens: 128, outputTokens: { min: 512, max: 1536 } }
events:
  - { at: 1m30s, until: 2m30s, do: lose-metrics, pod: green-146 }

expect:
  # The weights are always valid
  - { check: valid-weights, route: chat }
  # Capacity reduction moves one step at a time, at its own pace
  - { check: rejected, route: chat, max: 0 }
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 11m30s, max: 5 }
  # No healthy pod is starved for good
  - { check: relative-weight, route: chat, from: 11m30s, min: 0.1 }
  # Things settle after the faults end
  - { check: relative-weight, route: chat, from: 11m30s, backend: green, min: 0.5, max: 2 }
  # Every request is accounted for
  - { check: failed, route: chat, from: 11m30s, max: 0 }
  - { check: unfinished, route: chat, from: 11m30s, max: 0 }
