version: 2
name: http-route
description: Two NIM backends behind an HTTPRoute. One pod is slow, another is replaced, and the analyzer is killed.
tags: [cluster]
duration: 150s

backends:
  - { name: blue, pods: 2, server: nim, model: llama-3.1-8b, gpu: h100 }
  - { name: green, pods: 2, server: nim, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: blue }, { name: green }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor } }

load:
  - { route: chat, rate: 20, promptTokens: 512, outputTokens: 256 }
events:
  - { at: 0s, do: slow-down, pod: blue-0, factor: 3 }
  - { at: 15s, do: replace, pod: green-1 }
  - { at: 105s, until: 115s, do: restart-analyzer }

expect:
  - { check: weight, route: chat, pod: blue-0, from: 100s, min: 1, max: 14 }
  - { check: weight, route: chat, pod: green-1, from: 100s, min: 22, max: 40 }
  - { check: share, route: chat, backend: green, from: 100s, min: 55, max: 70 }
  - { check: promql, query: 'count(num_requests_running{pod="green-1"})', from: 70s, min: 1, max: 1 }
  - { check: failed, max: 1 }
