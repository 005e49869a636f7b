version: 2
name: fast-failures
description: >-
  The classic trap of balancing by load: a pod that fails every request at once looks idle, and draws more. Here vLLM
  counts the failures. The pod's weight falls to the floor, and comes back once it serves again.
tags: [field, failures]
duration: 4m

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 30s, until: 100s, do: fail-requests, pod: llama-0 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 70s, until: 100s, min: 0.3, max: 3 }
  - { check: failed, from: 70s, until: 100s, max: 3 }
  - { check: weight, route: chat, pod: llama-0, from: 220s, min: 22 }
