import { analyzer, load, runSketch, sketch } from './run-sketch.ts';

export const object = (apiVersion, kind, name, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const server = (more = {}) => ({
  name: 'server',
  image: 'vllm/vllm-openai:v0.14.0',
  args: ['--model', 'meta-llama/Llama-3.1-8B-Instruct'],
  ports: [{ name: 'http', containerPort: 8000 }],
  resources: { limits: { 'nvidia.com/gpu': 1 } },
  readinessProbe: { httpGet: { path: '/health', port: 8000 } },
  ...more,
});

export const podTemplate = (labels, { gpu = 'NVIDIA-H100-80GB-HBM3', container = {}, pod = {} } = {}) => ({
  metadata: { labels },
  spec: { nodeSelector: { 'nvidia.com/gpu.product': gpu }, containers: [server(container)], ...pod },
});

export function deployment(name, replicas, { labels = { app: name }, spec = {}, ...pods } = {}) {
  const template = podTemplate(labels, pods);
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template, ...spec },
  };
}

export const service = (name, selector = { app: name }) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, labels: { app: name } },
  spec: { selector, ports: [{ name: 'http', port: 8000 }] },
});

export const route = (name, ...rules) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'HTTPRoute',
  metadata: { name },
  spec: {
    rules: rules.map((backend, index) => ({
      matches: [{ path: { value: `/${index}` } }],
      backendRefs: [{ name: backend, port: 8000 }],
    })),
  },
});

const from = (changes) => ({
  version: 2,
  duration: '1m',
  manifests: ['m.yaml'],
  backends: undefined,
  routes: undefined,
  analyzer: analyzer(),
  load: [load({ rate: 5 })],
  ...changes,
});

/** A scenario that takes its pods and routes from these objects. Its load goes to the route `chat`. */
export const loadCluster = (objects, changes = {}, files = {}) =>
  sketch(from(changes), { 'm.yaml': objects, ...files });
export const runCluster = (objects, changes = {}, files = {}) =>
  runSketch(from(changes), {}, { 'm.yaml': objects, ...files });

/** Each as its code and subject. */
export const warningsOn = (objects, changes = {}) =>
  loadCluster(objects, changes).notes.flatMap(({ level, code, subject }) =>
    level === 'warning' ? `${code} ${subject}` : [],
  );

export const statefulSet = (name, replicas, options = {}) => ({
  ...deployment(name, replicas, options),
  kind: 'StatefulSet',
});

export const quota = (hard, more = {}) => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name: 'team' },
  spec: { hard, ...more },
});

export const probe = (timing = {}, path = '/health') => ({ httpGet: { path, port: 8000 }, ...timing });

export const preStop = (seconds) => ({ lifecycle: { preStop: { sleep: { seconds } } } });

/** A vLLM that is new enough for any flag. */
export const vllm = (...flags) => ({ image: 'vllm/vllm-openai:v0.21.0', args: [...server().args, ...flags] });
