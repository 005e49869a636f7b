version: 2
name: vllm-and-dcgm
description: >-
  Each source adds what the other cannot see: vLLM shows a slow pod, and DCGM an XID error on another.
tags: [sources, vllm, dcgm]
duration: 150s

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 32 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-0, factor: 3 }
  - { at: 90s, do: xid, pod: llama-1, code: 79 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 60s, until: 90s, min: 3, max: 18 }
  - { check: weight, route: chat, pod: llama-1, from: 60s, until: 90s, min: 22 }
  - { check: weight, route: chat, pod: llama-1, from: 140s, min: 1, max: 10 }
