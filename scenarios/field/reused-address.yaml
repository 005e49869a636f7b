version: 2
name: reused-address
description: >-
  In kubernetes#109414 a dead pod's address went to another pod. Here the favourite of the pool is replaced at the
  same address. The newcomer inherits neither its weight nor its counters: it starts low and climbs, like any new pod.
tags: [field, pods]
environments: [sim]
duration: 200s

backends:
  - { name: fast, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16, terminationGrace: 30s }
  - { name: slow, pods: 3, server: vllm, model: llama-3.1-8b, gpu: l40s, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: fast, weight: 1 }, { name: slow, weight: 3 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 89s, do: replace, pod: fast-0, reuseAddress: true }

expect:
  - { check: weight, route: chat, pod: fast-0, from: 81s, until: 89s, min: 30 }
  - { check: weight, route: chat, pod: fast-0, from: 91s, until: 110s, min: 3, max: 15 }
  - { check: weight, route: chat, pod: fast-0, from: 3m, min: 25 }
