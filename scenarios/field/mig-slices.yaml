version: 2
name: mig-slices
description: >-
  In dcgm-exporter#216 GPUs under MIG had no utilisation metric. Here two MIG instances stand beside a whole GPU, with
  DCGM alone. They are judged by their profiling metrics, so they get less than the whole GPU and are not taken for
  idle.
tags: [field, dcgm, mig]
duration: 3m

backends:
  - { name: whole, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: sliced, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, mig: 3g.40gb }
routes:
  - { name: chat, backendRefs: [{ name: whole, weight: 1 }, { name: sliced, weight: 2 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }

load:
  - { route: chat, rate: 36, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: promql, query: 'absent(DCGM_FI_DEV_GPU_UTIL{exported_pod=~"sliced-.*"})', from: 2m, min: 1 }
  - { check: weight, route: chat, backend: sliced, from: 2m, min: 35, max: 63 }
  - { check: notice, code: MetricsMissing, max: 0 }
