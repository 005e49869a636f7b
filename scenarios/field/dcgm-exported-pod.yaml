version: 2
name: dcgm-exported-pod
description: >-
  In dcgm-exporter#340 the label pod named the exporter, and the workload was in exported_pod. With DCGM alone, the
  one pod whose GPU is throttled by heat is found, and loses weight.
tags: [field, dcgm]
duration: 150s

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }
assumptions: { dcgmPodLabel: exported_pod, dcgmNames: classic }

load:
  - { route: chat, rate: 9, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 20s, do: thermal-throttle, pod: llama-0, factor: 3 }

expect:
  - { check: promql, query: 'count(DCGM_FI_DEV_SM_CLOCK{exported_pod="llama-0"})', from: 2m, min: 1 }
  - { check: weight, route: chat, pod: llama-0, from: 2m, min: 1, max: 22 }
  - { check: notice, code: MetricsMissing, max: 0 }
