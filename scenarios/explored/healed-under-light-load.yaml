# When this was found:
#   relative weight of each pod of blue on chat from 6m15s
#   expected 0.5 to 2, saw 0.02 for blue-3

version: 2
name: healed-under-light-load
description: A pod that has stopped failing gets its share back, though the floor brings it no request.
tags: [ explored, settles ]
seed: 281481
environments: [ sim ]
duration: 9m15s

backends:
  - { name: blue, pods: 9, server: vllm-0.11, model: llama-3.1-8b, gpu: a100, maxRunning: 32 }
routes:
  - { name: chat, namespace: default, kind: L4Route, backendRefs: [ { name: blue, weight: 9 } ] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin:
      name: LLMLoadMonitor
      metricsSources:
        - vLLM
    dynamicCapacityReduction:
      enabled: true
      aggressiveness: high
annotation: { scope: route, keys: pool, numbers: float }
ingress: { scope: route, replicas: 4 }
assumptions: { scrapeInterval: 15s }

load:
  - { route: chat, rate: 2.83, promptTokens: 1024, outputTokens: { min: 256, max: 768 } }
events:
  - { at: 15s, until: 1m45s, do: fail-requests, pod: blue-3 }

expect:
  # The weights are always valid
  - { check: valid-weights, route: chat }
  # Capacity reduction moves one step at a time, at its own pace
  - { check: ladder, route: chat, aggressiveness: high }
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 6m15s, max: 5 }
  # No healthy pod is starved for good
  - { check: relative-weight, route: chat, from: 6m15s, min: 0.1 }
  # Things settle after the faults end
  - { check: relative-weight, route: chat, from: 6m15s, backend: blue, min: 0.5, max: 2 }
  - { check: capacity-reduction, route: chat, from: 6m15s, max: 20, eventually: true }
  # Every request is accounted for
  - { check: failed, route: chat, from: 6m15s, max: 0 }
  - { check: unfinished, route: chat, from: 6m15s, max: 0 }
