# When this was found:
#   relative weight of each pod on chat from 4m30s
#   expected at least 0.1, saw 0.0566 for blue-2

version: 2
name: idle-is-not-failing
description: Under very light load, a pod that gets no request by chance is not held at the floor as a failing one.
tags: [ explored, no-starvation ]
seed: 683399
environments: [ sim ]
duration: 7m30s

backends:
  - { name: blue, pods: 3, server: vllm-v0, model: llama-3.1-8b, gpu: l40s, maxRunning: 8 }
routes:
  - { name: chat, namespace: default, kind: HTTPRoute, backendRefs: [ { name: blue, weight: 3 } ] }
analyzer:
  schedule: 15s
  script:
    type: builtin
    builtin:
      name: LLMLoadMonitor
      metricsSources:
        - vLLM
    dynamicCapacityReduction:
      enabled: false
      aggressiveness: high
annotation: { scope: route, keys: service, numbers: string }
ingress: { scope: route, replicas: 4 }
assumptions: { scrapeInterval: 10s }

load:
  - { route: chat, rate: 0.2, promptTokens: 128, outputTokens: { min: 256, max: 768 } }
events: []

expect:
  # The weights are always valid
  - { check: valid-weights, route: chat }
  # Capacity reduction moves one step at a time, at its own pace
  - { check: rejected, route: chat, max: 0 }
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 4m30s, max: 5 }
  # No healthy pod is starved for good
  - { check: relative-weight, route: chat, from: 4m30s, min: 0.1 }
  # Things settle after the faults end
  - { check: relative-weight, route: chat, from: 4m30s, backend: blue, min: 0.5, max: 2 }
  # Every request is accounted for
  - { check: failed, route: chat, from: 4m30s, max: 0 }
  - { check: unfinished, route: chat, from: 4m30s, max: 0 }
