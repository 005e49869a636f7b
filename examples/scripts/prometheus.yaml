version: 2
name: prometheus-script
description: A custom script reads each pod's load from Prometheus, and takes traffic off a pod that slows down.
duration: 5m

backends:
  - { name: llama, pods: 4, server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer:
  schedule: 10s
  script:
    type: custom
    custom:
      file: prometheus.py
      parameters: [{ key: batch_size, value: "128" }]

load:
  - { route: chat, rate: 40, promptTokens: { mean: 512, stddev: 128 }, outputTokens: { mean: 256, stddev: 64 } }
events:
  - { at: 1m, until: 3m, do: slow-down, pod: llama-0, factor: 3 }

expect:
  - { check: weight, route: chat, pod: llama-0, from: 2m, until: 3m, min: 1, max: 20 }
  - { check: weight, route: chat, pod: llama-0, from: 4m30s, min: 22 }
