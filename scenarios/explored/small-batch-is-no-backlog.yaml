# When this was found:
#   points of weight moved a cycle on chat from 4m20s
#   expected at most 5, saw 6.71

version: 2
name: small-batch-is-no-backlog
description: Under light load, four requests on one pod and one on the other are chance, and must not move the weights.
tags: [ explored, no-oscillation ]
environments: [ sim ]
duration: 8m

backends:
  - { name: blue, pods: 2, server: nim-1, model: llama-3.1-8b, gpu: l40s, maxRunning: 8 }
routes:
  - { name: chat, backendRefs: [ { name: blue, weight: 2 } ] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [ NIM ] } }
ingress: { replicas: 4 }

load:
  - { route: chat, rate: 0.24, promptTokens: 2048, outputTokens: { min: 256, max: 768 } }

expect:
  # The weights do not keep swinging
  - { check: weight-movement, route: chat, from: 4m20s, max: 1 }
