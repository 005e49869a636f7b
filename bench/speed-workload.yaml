version: 1
name: speed-workload
description: A million requests to eight pods at 70% of their capacity, with scrapes, PromQL, the analyzer and checks all on.
duration: 6030s

backends:
  - { name: llama, pods: 8, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] }
    dynamicCapacityReduction: { enabled: true }

load:
  - { route: chat, rate: 166, promptTokens: { mean: 512, stddev: 128 }, outputTokens: { mean: 256, stddev: 64 } }

expect:
  - { check: weight, route: chat, pod: llama-0, max: 15 }
  - { check: ttft, percentile: 99, max: 1s }
  - { check: capacity-reduction, route: chat, max: 0 }
  - { check: promql, query: "sum(rate(vllm:generation_tokens_total[1m]))", from: 2m, min: 1 }
