version: 2
name: mig-without-profiling
description: >-
  The worst case of dcgm-exporter#216: MIG, and an exporter with no profiling metrics either. Nothing says how busy
  the instances are. That is reported, and they count as unknown, never as idle.
tags: [field, dcgm, mig]
duration: 2m

backends:
  - { name: whole, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
  - name: sliced
    pods: 2
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    mig: 3g.40gb
    omitMetrics: [DCGM_FI_PROF_GR_ENGINE_ACTIVE, DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, DCGM_FI_PROF_DRAM_ACTIVE]
routes:
  - { name: chat, backendRefs: [{ name: whole, weight: 2 }, { name: sliced, weight: 2 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [DCGM] } }

load:
  - { route: chat, rate: 10, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: weight, route: chat, backend: sliced, min: 30, max: 51 }
  - { check: notice, code: MetricsMissing }
