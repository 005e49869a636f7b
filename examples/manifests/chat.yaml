# Four vLLM pods behind a route, with an analyzer. `weighbridge init examples/manifests` makes a scenario of them.
apiVersion: apps/v1
kind: Deployment
metadata: { name: llama, namespace: llm }
spec:
  replicas: 4
  selector: { matchLabels: { app: llama } }
  template:
    metadata: { labels: { app: llama } }
    spec:
      nodeSelector: { nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3 }
      terminationGracePeriodSeconds: 90
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.14.0
          args: [--model, meta-llama/Llama-3.1-8B-Instruct, --max-model-len, "16384", --max-num-seqs, "64"]
          ports: [{ name: http, containerPort: 8000 }]
          resources: { limits: { nvidia.com/gpu: 1 } }
          readinessProbe: { httpGet: { path: /health, port: http } }
          lifecycle: { preStop: { sleep: { seconds: 60 } } }
---
apiVersion: v1
kind: Service
metadata: { name: llama, namespace: llm }
spec:
  selector: { app: llama }
  ports: [{ name: http, port: 8000 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: chat, namespace: llm }
spec:
  parentRefs: [{ name: llm-gateway }]
  rules: [{ backendRefs: [{ name: llama, port: 8000 }] }]
---
apiVersion: k8s.f5net.com/v1alpha1
kind: F5BigAnalyzer
metadata: { name: chat, namespace: llm }
spec:
  applications: [{ kind: HTTPRoute, group: gateway.networking.k8s.io, name: chat, namespace: llm }]
  schedule: 10s
  dataSources: [{ name: prometheus, type: prometheus, endpoint: "http://prometheus.monitoring:9090" }]
  script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vLLM] } }
