version: 2
name: frequent-updates
description: >-
  In envoy#32233 each update started the weighted rotation afresh, which skewed it. Here 99:1 is written again every
  few dozen requests, too few for one whole round. The light pod still gets one request in a hundred.
tags: [field, ingress]
duration: 1m

backends:
  - { name: llama, server: vllm, model: llama-3.1-8b, gpu: h100, addresses: [10.244.0.2, 10.244.0.3] }
routes:
  - { name: chat, backendRefs: [{ name: llama }] }
analyzer: none

load:
  - { route: chat, from: 2s, rate: 14, promptTokens: 32, outputTokens: 8 }
events:
  - { at: 0s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":99,"10.244.0.3":1}}' }
  # Each of these is two updates, since its end puts the first text back.
  - { at: 3s, until: 6s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 9s, until: 12s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 15s, until: 18s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 21s, until: 24s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 27s, until: 30s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 33s, until: 36s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 39s, until: 42s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 45s, until: 48s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 51s, until: 54s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }
  - { at: 57s, until: 60s, do: set-annotation, route: chat, value: '{"llama":{"10.244.0.2":198,"10.244.0.3":2}}' }

expect:
  - { check: share, route: chat, pod: llama-1, min: 0.8, max: 1.2 }
