# The rates and lengths were measured from the 2023 conversation trace in Azure/AzurePublicDataset (CC BY 4.0):
# Patel et al., "Splitwise", ISCA 2024. Each phase has its own, since the busiest has the shortest answers,
# and lasts half as long as in the trace.
version: 2
description: >-
  Chat with the statistics of Azure's public trace, on two pods that can only just serve it.
  Queues come and go by chance, so how soon the analyzer looks matters more than how deep it cuts.
duration: 29m
backends:
  - { name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: l40s, maxRunning: 24 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 30s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
load:
  - { route: chat, until: 10m, rate: 4.99,
      promptTokens: { mean: 1150, stddev: 1019 }, outputTokens: { mean: 253, stddev: 171 } }
  - { route: chat, from: 10m, until: 12m30s, rate: 6.28,
      promptTokens: { mean: 1321, stddev: 1270 }, outputTokens: { mean: 193, stddev: 161 } }
  - { route: chat, from: 12m30s, until: 17m30s, rate: 7.45,
      promptTokens: { mean: 1344, stddev: 1381 }, outputTokens: { mean: 143, stddev: 132 } }
  - { route: chat, from: 17m30s, until: 22m30s, rate: 5.90,
      promptTokens: { mean: 965, stddev: 948 }, outputTokens: { mean: 191, stddev: 150 } }
  - { route: chat, from: 22m30s, rate: 4.43,
      promptTokens: { mean: 1026, stddev: 840 }, outputTokens: { mean: 257, stddev: 163 } }
# Judged whole. In its worst five minutes no preset keeps these limits, and it takes a third pod.
objective: { ttft: 2s, itl: 80ms, window: 29m }
