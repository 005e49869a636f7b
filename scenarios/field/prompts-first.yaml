version: 2
name: prompts-first
description: >-
  SGLang takes new prompts before it goes on with answers, so a slow pod under long prompts makes nothing but first
  tokens. It is overloaded, not hung, and is relieved at once.
tags: [field, sglang]
duration: 3m

backends:
  - { name: slow, pods: 2, server: sglang, model: llama-3.1-8b, gpu: a100 }
  - { name: fast, pods: 2, server: sglang, model: llama-3.1-8b, gpu: h200 }
routes:
  - { name: chat, backendRefs: [{ name: slow }, { name: fast }] }
analyzer:
  schedule: 10s
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [NIM] } }

load:
  - { route: chat, rate: 16, promptTokens: { mean: 4000, stddev: 2000 }, outputTokens: { mean: 150, stddev: 75 } }

expect:
  - { check: ttft, route: chat, percentile: 99, max: 18s }
