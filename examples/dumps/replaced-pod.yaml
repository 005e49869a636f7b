# Written by hand in kubectl's format, and trimmed. It is not evidence of what F5's analyzer does.
# A pod of llama was replaced, and the annotation still has the old one's address.
apiVersion: v1
kind: List
items:
  - apiVersion: gateway.networking.k8s.io/v1
    kind: HTTPRoute
    metadata:
      name: chat
      namespace: llm
      annotations:
        k8s.f5.com/service-settings: '{"llama":{"10.244.1.11":30,"10.244.1.12":36},"llama-next":{"10.244.2.21":34}}'
    spec:
      rules:
        - backendRefs:
            - { name: llama, port: 8000, weight: 2 }
            - { name: llama-next, port: 8000, weight: 1 }
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: { name: llama-x7k2p, namespace: llm, labels: { kubernetes.io/service-name: llama } }
    addressType: IPv4
    endpoints:
      - { addresses: [10.244.1.11], conditions: { ready: true }, targetRef: { kind: Pod, name: llama-6d9f-b4wzn } }
      - { addresses: [10.244.1.19], conditions: { ready: true }, targetRef: { kind: Pod, name: llama-6d9f-q8tlc } }
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: { name: llama-next-m5d9r, namespace: llm, labels: { kubernetes.io/service-name: llama-next } }
    addressType: IPv4
    endpoints:
      - { addresses: [10.244.2.21], conditions: { ready: true }, targetRef: { kind: Pod, name: llama-next-85c7-h2vjs } }
  - apiVersion: v1
    kind: Pod
    metadata: { name: llama-6d9f-b4wzn, namespace: llm }
    spec:
      nodeName: gpu-1
      containers:
        - name: server
          image: vllm/vllm-openai:v0.11.0
          args: [--model, meta-llama/Llama-3.1-8B-Instruct]
          resources: { limits: { nvidia.com/gpu: "1" } }
    status: { phase: Running, podIP: 10.244.1.11 }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-1, labels: { nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3 } }
  - apiVersion: k8s.f5net.com/v1alpha1
    kind: F5BigAnalyzer
    metadata: { name: chat, namespace: llm }
    spec:
      name: chat
      applications:
        - { kind: HTTPRoute, group: gateway.networking.k8s.io, name: chat, namespace: llm }
      schedule: 10s
      dataSources:
        - { name: prometheus, endpoint: "http://prometheus.monitoring:9090", username: "", password: "" }
      script:
        type: builtin
        builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] }
