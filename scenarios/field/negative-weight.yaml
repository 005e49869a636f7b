version: 2
name: negative-weight
description: >-
  A public custom script rounds each share, and gives the last pod what is left of 100. With 18 equal pods that is 17
  sixes and -2. The ingress refuses the whole annotation, says so, and keeps the last good weights.
tags: [field, ingress, annotations]
duration: 40s

backends:
  - { name: llama, pods: 18, server: vllm, model: llama-3.1-8b, gpu: h100, dcgm: false }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer: none

load:
  - { route: chat, rate: 30, promptTokens: 32, outputTokens: 8 }
events:
  - at: 0s
    do: set-annotation
    route: chat
    value: >-
      {"llama":{"10.244.0.2":5, "10.244.0.3":5, "10.244.0.4":5, "10.244.0.5":5, "10.244.0.6":5, "10.244.0.7":5,
      "10.244.0.8":5, "10.244.0.9":5, "10.244.0.10":5, "10.244.0.11":5, "10.244.0.12":5, "10.244.0.13":5,
      "10.244.0.14":5, "10.244.0.15":5, "10.244.0.16":5, "10.244.0.17":5, "10.244.0.18":5, "10.244.0.19":15}}
  - at: 20s
    do: set-annotation
    route: chat
    value: >-
      {"llama":{"10.244.0.2":6, "10.244.0.3":6, "10.244.0.4":6, "10.244.0.5":6, "10.244.0.6":6, "10.244.0.7":6,
      "10.244.0.8":6, "10.244.0.9":6, "10.244.0.10":6, "10.244.0.11":6, "10.244.0.12":6, "10.244.0.13":6,
      "10.244.0.14":6, "10.244.0.15":6, "10.244.0.16":6, "10.244.0.17":6, "10.244.0.18":6, "10.244.0.19":-2}}

expect:
  - { check: notice, code: bad-weight, from: 20s }
  - { check: weight, route: chat, pod: llama-0, from: 5s, min: 5, max: 5 }
  - { check: weight, route: chat, pod: llama-17, from: 5s, min: 15, max: 15 }
  - { check: share, route: chat, pod: llama-17, from: 25s, min: 14, max: 16 }
