version: 2
name: lingering-xid
description: >-
  In dcgm-exporter#500 an XID code was still shown long after the GPU had recovered. Here the error costs its pod most
  of its weight. The penalty then expires, though the code never does.
tags: [field, dcgm]
duration: 5m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100, maxRunning: 16 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] } }

load:
  - { route: chat, rate: 12, promptTokens: 512, outputTokens: { min: 128, max: 384 } }
events:
  - { at: 50s, until: 70s, do: xid, pod: llama-0, code: 31 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 90s, until: 170s, min: 1, max: 10 }
  - { check: promql, query: 'DCGM_FI_DEV_XID_ERRORS', from: 270s, min: 31, max: 31 }
  - { check: weight, route: chat, pod: llama-0, from: 270s, min: 18 }
