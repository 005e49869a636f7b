version: 2
name: hung-pod
description: >-
  A pod stays ready and takes requests, but makes no token. It looks idle, yet loses its traffic, is named in a
  notice, and has its share back after it heals.
tags: [lifecycle, pods, failures]
environments: [sim]
duration: 5m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 }, client: { timeout: 30s } }
events:
  - { at: 30s, until: 3m, do: hang, pod: llama-0 }

expect:
  - { check: share, route: chat, pod: llama-0, from: 90s, until: 3m, max: 5 }
  - { check: notice, code: PodNotServing, until: 90s }
  - { check: weight, route: chat, pod: llama-0, from: 4m30s, min: 20 }
