version: 2
name: dcgm-old-pod
description: >-
  The other half of dcgm-exporter#340: a pod's series outlive it. Here a pod with a throttled GPU and an XID error is
  replaced. The exporter goes on showing its readings for a while, and its error for good. The new pod pays for
  neither.
tags: [field, dcgm, pods]
environments: [sim]
duration: 210s

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16, terminationGrace: 30s }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }

load:
  - { route: chat, rate: 9, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 20s, do: thermal-throttle, pod: llama-0, factor: 3 }
  - { at: 80s, do: xid, pod: llama-0, code: 79 }
  - { at: 125s, do: replace, pod: llama-0 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 115s, until: 125s, max: 10 }
  - { check: promql, query: 'DCGM_FI_DEV_XID_ERRORS{exported_pod="llama-0"}', from: 3m, min: 79 }
  - { check: weight, route: chat, pod: llama-0, from: 3m, min: 22 }
