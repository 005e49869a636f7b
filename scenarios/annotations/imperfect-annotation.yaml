version: 2
name: imperfect-annotation
description: >-
  An annotation omits a pod and lists a stranger, and the next is not JSON. The pod gets the mean weight, the stranger
  is ignored, the last good weights stay, and all three are reported.
tags: [annotations]
environments: [sim]
duration: 1m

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
    value: '{"blue":{"10.0.1.1":50,"10.0.1.2":30},"green":{"10.0.2.1":10,"10.0.9.9":10}}'
  - at: 30s
    do: set-annotation
    route: chat
    value: '{"blue":'

expect:
  - { check: weight, route: chat, pod: green-1, from: 2s, min: 24.9, max: 25.1 }
  - { check: weight, route: chat, pod: blue-0, from: 2s, min: 41, max: 42 }
  - { check: notice, code: missing-member, min: 1 }
  - { check: notice, code: stale-address, min: 1 }
  - { check: notice, code: bad-annotation, min: 1 }
