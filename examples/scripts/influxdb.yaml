# It needs an InfluxDB of yours, and --allow-source influx. See docs/scripts.md.
version: 2
name: influxdb
description: A script weighs three pods by the GPU headroom that InfluxDB has on record.
environments: [sim]
duration: 40s

backends:
  - name: llama
    server: vllm
    model: llama-3.1-8b
    gpu: h100
    addresses: [10.0.0.1, 10.0.0.2, 10.0.0.3]

routes:
  - name: chat
    backendRefs: [{ name: llama }]

analyzer:
  schedule: 10s
  dataSources:
    - { name: influx, type: influxdb, endpoint: "http://influxdb.invalid:8086" }
  script:
    type: custom
    custom:
      file: influxdb.py
      parameters:
        - { key: database, value: telemetry }
        - { key: window, value: 5m }

load:
  - { route: chat, rate: 10, promptTokens: 512, outputTokens: 128 }

# For GPUs that are 40%, 70% and 90% busy.
expect:
  - { check: weight, route: chat, pod: llama-0, from: 20s, min: 59, max: 61 }
  - { check: weight, route: chat, pod: llama-1, from: 20s, min: 29, max: 31 }
  - { check: weight, route: chat, pod: llama-2, from: 20s, min: 9, max: 11 }
