version: 2
name: several-engines
description: >-
  In kubernetes-sigs/gateway-api-inference-extension#2950 only one engine's series of a data-parallel pod were read.
  Here a pod with four engines stands beside two with one each. Any one of its engines looks nearly idle. Added up
  they hold as many requests as the other pods do, so it is not flooded.
tags: [field, metrics, engines]
duration: 3m

backends:
  - { name: wide, pods: 1, server: vllm, model: llama-3.1-8b, gpu: h100, gpusPerPod: 4, engines: 4 }
  - { name: narrow, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: wide, weight: 1 }, { name: narrow, weight: 2 }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }

load:
  - { route: chat, rate: 24, promptTokens: 512, outputTokens: { min: 128, max: 384 } }

expect:
  - { check: promql, query: 'count(vllm:num_requests_running{pod="wide-0"})', from: 2m, min: 4 }
  - { check: weight, route: chat, backend: wide, min: 28, max: 43 }
