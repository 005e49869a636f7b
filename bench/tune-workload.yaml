version: 2
name: tune-workload
description: Eight pods at 150 requests a second, with a five-minute burst to 450.
duration: 30m

backends:
  - { name: llama, pods: 8, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: builtin
    builtin: { name: LLMLoadMonitor, metricsSources: [vLLM, DCGM] }

load:
  - { route: chat, rate: 150, promptTokens: { mean: 512, stddev: 128 }, outputTokens: { mean: 256, stddev: 64 } }
  - route: chat
    rate: 300
    from: 10m
    until: 15m
    promptTokens: { mean: 512, stddev: 128 }
    outputTokens: { mean: 256, stddev: 64 }
