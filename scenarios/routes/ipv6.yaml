version: 2
name: ipv6
description: Pods with IPv6 addresses, however they are spelt, are matched to their metrics and to their weights.
tags: [routes]
environments: [sim]
duration: 2m

backends:
  - name: llama
    addresses: ['fd00:10:244::a', 'FD00:10:244:0:0:0:0:B', 'fd00:0010:0244::000c']
    server: vllm
    model: llama-3.1-8b
    gpu: h100
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }

load:
  - { route: chat, rate: 8, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - { at: 0s, do: slow-down, pod: llama-1, factor: 3 }

expect:
  - { check: annotation-weight, route: chat, backend: llama, from: 20s, min: 100, max: 100 }
  - { check: share, route: chat, pod: llama-1, from: 90s, min: 4, max: 22 }
  - { check: notice, code: stale-address, max: 0 }
