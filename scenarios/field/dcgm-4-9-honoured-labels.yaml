version: 2
name: dcgm-4-9-honoured-labels
description: >-
  The other layout of dcgm-exporter#340, with the workload in pod, under the names and units of release 4.9. With DCGM
  alone, the one pod whose GPU is throttled by heat is found, and loses weight.
tags: [field, dcgm]
duration: 150s

backends:
  - { name: llama, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }
assumptions: { dcgmPodLabel: pod, dcgmNames: "4.9" }

load:
  - { route: chat, rate: 9, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 20s, do: thermal-throttle, pod: llama-0, factor: 3 }

expect:
  - { check: promql, query: 'count(DCGM_FI_DEV_SM_CLOCK_HERTZ{pod="llama-0"})', from: 2m, min: 1 }
  - { check: weight, route: chat, pod: llama-0, from: 2m, min: 1, max: 22 }
  - { check: notice, code: MetricsMissing, max: 0 }
