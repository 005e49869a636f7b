version: 2
name: written-by-hand
description: >-
  Annotations that our writer had no part in: Service keys with integers, pool keys with floats, and then swapped keys
  with strings. Each is followed by address, and none falls back to the declared 50/50.
tags: [annotations, keys, numbers]
environments: [sim]
duration: 90s

backends:
  - { name: blue, addresses: [10.0.1.1, 10.0.1.2], server: vllm, model: llama-3.1-8b, gpu: h100 }
  - { name: green, addresses: [10.0.2.1, 10.0.2.2], server: vllm, model: llama-3.1-8b, gpu: h100 }
routes:
  - { name: chat, backendRefs: [{ name: blue }, { name: green }] }

load:
  - { route: chat, rate: 4, promptTokens: 512, outputTokens: { min: 384, max: 640 } }
events:
  - at: 0s
    do: set-annotation
    route: chat
    value: '{"blue":{"10.0.1.1":60,"10.0.1.2":20},"green":{"10.0.2.1":15,"10.0.2.2":5}}'
  - at: 30s
    do: set-annotation
    route: chat
    value: '{"pool-7":{"10.0.1.1":12.5,"10.0.1.2":12.5},"pool-3":{"10.0.2.1":37.5,"10.0.2.2":37.5}}'
  - at: 1m
    do: set-annotation
    route: chat
    value: '{"green":{"10.0.1.1":"45","10.0.1.2":"45"},"blue":{"10.0.2.1":"9","10.0.2.2":"1"}}'

expect:
  - { check: share, route: chat, backend: blue, from: 2s, until: 30s, min: 76, max: 84 }
  - { check: weight, route: chat, pod: blue-0, from: 32s, until: 1m, min: 12.4, max: 12.6 }
  - { check: share, route: chat, backend: blue, from: 62s, min: 86, max: 94 }
