import type { Field } from '../document/field.ts';
import {
  type Draft,
  deployment,
  type Find,
  fieldFrom,
  hpa,
  httpRoute,
  inferencePool,
  type Made,
  merged,
  nameOf,
  namespaceOf,
  type Operator,
  POOL_GROUP,
  scaledObject,
  without,
} from './made-objects.ts';
import { MODEL_FETCHER } from './pod-facts.ts';
import { cannotDrain } from './product-names.ts';

// The names, labels and defaults are those of KServe's controllers and of the presets that it installs, as of August 2026.

export const KSERVE_GROUP = 'serving.kserve.io';
const RUNTIME_KINDS = ['ServingRuntime', 'ClusterServingRuntime'];
/** A service builds on these. */
export const PRESET_KINDS = ['LLMInferenceServiceConfig', ...RUNTIME_KINDS];
const GATEWAY = { name: 'kserve-ingress-gateway', namespace: 'kserve' };
const MODEL_FOLDER = '/mnt/models';
const LLM_PORT = 8000;
/** In seconds. vLLM drains for what is left of the grace period after the hook and the margin. */
const [GRACE, PRE_STOP, MARGIN] = [60, 15, 5];

const fetcherOf = (uri: Field) => (uri.isGiven ? [{ name: MODEL_FETCHER, args: [uri] }] : []);

const service = (name: string, labels: Draft, selector: Draft, port: Draft): Made => ({
  apiVersion: 'v1',
  kind: 'Service',
  name,
  metadata: { labels },
  spec: { selector, ports: [port] },
});

function llmPod(spec: Field, names: string): Draft {
  const grace = Number(spec.at('template', 'terminationGracePeriodSeconds').value ?? GRACE);
  const tensor = spec.at('parallelism', 'tensor').value;
  // With separate prefill pods, a proxy takes the usual port.
  const port = LLM_PORT + Number(spec.at('prefill').isGiven);
  const proxy = { name: 'llm-d-routing-sidecar', image: 'llm-d-routing-sidecar', restartPolicy: 'Always' };
  const containers = spec.at('template', 'containers').items();
  const isOld = containers.some((container) => cannotDrain(container.at('image').text));
  const flags = [
    `--served-model-name ${names} --port ${port}`,
    isOld ? '' : `--shutdown-timeout ${Math.max(0, grace - PRE_STOP - MARGIN)}`,
    tensor ? `--tensor-parallel-size ${tensor}` : '',
  ];
  const probe = (periodSeconds: number, failureThreshold: number) => ({
    httpGet: { path: '/health', port },
    periodSeconds,
    failureThreshold,
  });
  const main = {
    name: 'main',
    image: 'ghcr.io/llm-d/llm-d-cuda',
    command: ['bash', '-c', `eval "exec vllm serve ${MODEL_FOLDER} ${flags.join(' ')} $VLLM_ADDITIONAL_ARGS $@"`, '--'],
    ports: [{ containerPort: port }],
    lifecycle: { preStop: { exec: { command: ['/bin/sleep', String(PRE_STOP)] } } },
    livenessProbe: probe(10, 10),
    readinessProbe: probe(1, 2),
    startupProbe: probe(10, 60),
  };
  const initContainers = [...fetcherOf(spec.at('model', 'uri')), ...(port === LLM_PORT ? [] : [proxy])];
  return merged({ containers: [main], initContainers, terminationGracePeriodSeconds: GRACE }, spec.at('template'));
}

/** Of the operator's many rules, one for each way in which a request may name the model. */
function llmRules(prefix: string, published: string, backend: object): Draft[] {
  const backendRefs = [{ ...backend, port: LLM_PORT }];
  const urlRewrite = { path: { type: 'ReplacePrefixMatch', replacePrefixMatch: '/' } };
  return [
    ...[prefix, published].map((path) => ({
      matches: [{ path: { type: 'PathPrefix', value: `/${path}` } }],
      filters: [{ type: 'URLRewrite', urlRewrite }],
      backendRefs,
    })),
    { matches: [{ headers: [{ name: 'X-Gateway-Model-Name', value: published }] }], backendRefs },
  ];
}

export const llmInferenceService: Operator = {
  group: KSERVE_GROUP,
  resolve(resource, find) {
    const refs = resource.at('spec', 'baseRefs').items();
    const configOf = (ref: Field) => find('LLMInferenceServiceConfig', ref.at('name').text)?.at('spec');
    const own = {
      ...without(resource.at('spec'), ''),
      baseRefs: refs.filter((ref) => !configOf(ref) || ref.keys().length > 1),
    };
    return [...refs.map(configOf), own].reduce((base: Draft, top) => merged(base, top), {});
  },
  make(resource) {
    const [name, namespace, spec] = [nameOf(resource), namespaceOf(resource), resource.at('spec')];
    const [router, scaling, pool] = [spec.at('router'), spec.at('scaling'), spec.at('router', 'scheduler', 'pool')];
    const [workload, serviceName] = [`${name}-kserve`, `${name}-kserve-workload-svc`];
    const poolName = pool.at('ref', 'name').text ?? `${name}-inference-pool`;
    const model = spec.at('model', 'name').text ?? name;
    const published = `publishers/${namespace}/models/${model}`;
    const identity = { 'app.kubernetes.io/name': name, 'app.kubernetes.io/part-of': 'llminferenceservice' };
    const selector = { ...identity, 'kserve.io/component': 'workload' };
    const usualLabels = { ...identity, 'app.kubernetes.io/component': 'llminferenceservice-workload' };
    const labels = merged(usualLabels, spec.at('labels'));
    const metadata = {
      labels: merged({ ...selector, 'llm-d.ai/role': 'both' }, labels),
      annotations: spec.at('annotations'),
    };
    const isPicked = router.at('scheduler').isGiven;
    const backend = isPicked ? { group: POOL_GROUP, kind: 'InferencePool', name: poolName } : { name: serviceName };
    const route = { parentRefs: [GATEWAY], rules: llmRules(`${namespace}/${name}`, published, backend) };
    const picking = { selector: { matchLabels: selector }, targetPorts: [{ number: LLM_PORT }] };
    const range = { minReplicaCount: scaling.at('minReplicas').value ?? 1, maxReplicaCount: scaling.at('maxReplicas') };
    return [
      deployment(workload, {
        replicas: scaling.isGiven ? range.minReplicaCount : spec.at('replicas'),
        strategy: { rollingUpdate: spec.at('rolloutStrategy') },
        template: { metadata, spec: llmPod(spec, `${model} ${published}`) },
      }),
      service(serviceName, labels, selector, { name: 'http', port: LLM_PORT }),
      isPicked && !pool.at('ref').isGiven && inferencePool(poolName, merged(picking, pool.at('spec'))),
      router.at('route').isGiven &&
        router.at('route', 'http', 'refs').items().length === 0 &&
        httpRoute(
          `${name}-kserve-route`,
          merged(merged(route, router.at('route', 'http', 'spec')), { parentRefs: router.at('gateway', 'refs') }),
        ),
      scaling.at('keda').isGiven && scaledObject(`${workload}-keda`, workload, merged(range, scaling.at('keda'))),
    ];
  },
};

const PREDICTOR_PORT = 8080;
const SERVER_CONTAINER = 'kserve-container';
const ROUTE_TIMEOUT_SECONDS = 60;
const MODE_ANNOTATION = `${KSERVE_GROUP}/deploymentMode`;
/** The keys of a predictor that are not those of its pod, and of its model that are not those of its container. */
const PREDICTOR_KEYS = `name model huggingface minReplicas maxReplicas scaleTarget scaleMetric scaleMetricType autoScaling
  containerConcurrency timeout canaryTrafficPercent logger batcher labels annotations deploymentStrategy storageUris
  storageContainerName workerSpec`;
const MODEL_KEYS = 'name args modelFormat runtime runtimeVersion protocolVersion storageUri storage confidential';
const RUNTIME_KEYS = `supportedModelFormats protocolVersions multiModel disabled containers labels annotations
  builtInAdapter grpcEndpoint grpcDataEndpoint httpDataEndpoint`;

const vllmProbe = { httpGet: { path: '/v1/models', port: PREDICTOR_PORT } };
/** The runtimes for language models that come with KServe. */
const RUNTIMES = [
  {
    name: 'kserve-huggingfaceserver',
    format: 'huggingface',
    container: { image: 'kserve/huggingfaceserver' },
    args: ['--model_name={{.Name}}'],
  },
  {
    name: 'kserve-vllmserver',
    format: 'vllm',
    container: {
      image: 'vllm/vllm-openai',
      readinessProbe: vllmProbe,
      startupProbe: { ...vllmProbe, initialDelaySeconds: 30, periodSeconds: 30, failureThreshold: 60 },
    },
    args: [`--port=${PREDICTOR_PORT}`, '--served-model-name={{.Name}}', `--model=${MODEL_FOLDER}`],
  },
];

/** Undefined for a predictor that serves no language model. */
function predictorPod(predictor: Field, find: Find): { pod: Draft; port: Field } | undefined {
  const model = predictor.at(predictor.at('huggingface').isGiven ? 'huggingface' : 'model');
  const format = model.at('modelFormat', 'name').text?.toLowerCase() ?? (model.isGiven && model.path.at(-1));
  const chosen = model.at('runtime').text;
  const usual = RUNTIMES.find(({ name }) => name === chosen) ?? RUNTIMES.find((each) => each.format === format);
  const runtime = RUNTIME_KINDS.map((kind) => find(kind, chosen ?? usual?.name)?.at('spec')).find(Boolean);
  const [own, ...sidecars] = (model.isGiven ? runtime : predictor)?.at('containers').items() ?? [];
  if (!usual && !/vllm|sglang|\/nim\//i.test(JSON.stringify(own?.value ?? ''))) return undefined;
  const args = [...(own?.at('args').items() ?? usual?.args ?? []), ...model.at('args').items()];
  // A runtime that is not to be seen stays in the container, where it is named.
  const unseen = !runtime && chosen !== usual?.name ? model.at('runtime') : undefined;
  const given = { ...without(model, MODEL_KEYS), args, runtime: unseen };
  const server = merged(own ?? { name: SERVER_CONTAINER, ...usual?.container }, given);
  const container = fieldFrom(server, predictor);
  const port = container.at('ports', 0);
  const tcpSocket = { port: port.at('containerPort').value ?? PREDICTOR_PORT };
  const probed = container.at('readinessProbe').isGiven ? server : merged(server, { readinessProbe: { tcpSocket } });
  const usualPod = { containers: [probed, ...sidecars], initContainers: fetcherOf(model.at('storageUri')) };
  const ownPod = without(predictor, model.isGiven ? PREDICTOR_KEYS : `${PREDICTOR_KEYS} containers`);
  return { port, pod: merged(merged(runtime && without(runtime, RUNTIME_KEYS), usualPod), ownPod) };
}

function predictorScaler(name: string, predictor: Field, kind: string): Made | false {
  const [min, max] = [predictor.at('minReplicas').value ?? 1, predictor.at('maxReplicas')];
  const [metrics, behavior] = [predictor.at('autoScaling', 'metrics'), predictor.at('autoScaling', 'behavior')];
  if (!(Number(max.value) > Number(min))) return false;
  if (kind === 'hpa') {
    const resource = { type: 'Resource', resource: { name: predictor.at('scaleMetric').text ?? 'cpu' } };
    return hpa(name, name, { minReplicas: min || 1, maxReplicas: max, metrics: merged([resource], metrics) });
  }
  const triggers = metrics.items().map((each) => {
    const [metric, target] = [each.at('external', 'metric'), each.at('external', 'target', 'value')];
    return {
      type: merged(each.at('type'), metric.at('backend')),
      metadata: { query: metric.at('query'), threshold: target },
    };
  });
  const windowOf = (way: string) => ({ stabilizationWindowSeconds: behavior.at(way, 'stabilizationWindowSeconds') });
  const advanced = {
    horizontalPodAutoscalerConfig: { behavior: { scaleUp: windowOf('scaleUp'), scaleDown: windowOf('scaleDown') } },
  };
  return (
    kind === 'keda' && scaledObject(name, name, { minReplicaCount: min, maxReplicaCount: max, triggers, advanced })
  );
}

/** In the mode that KServe calls Standard, or RawDeployment. */
export const inferenceService: Operator = {
  group: KSERVE_GROUP,
  make(resource, find) {
    const [own, predictor] = [nameOf(resource), resource.at('spec', 'predictor')];
    const found = predictorPod(predictor, find);
    if (!found) return [];
    const name = [own, predictor.at('name').text, 'predictor'].filter(Boolean).join('-');
    const selector = { app: `isvc.${name}` };
    const [labels, annotations] = ['labels', 'annotations'].map((key) =>
      merged(resource.at('metadata', key), predictor.at(key)),
    );
    const identity = merged(labels, { ...selector, component: 'predictor', [`${KSERVE_GROUP}/inferenceservice`]: own });
    const targetPort = found.port.at('containerPort').value ?? PREDICTOR_PORT;
    const timeouts = { request: `${predictor.at('timeout').value ?? ROUTE_TIMEOUT_SECONDS}s` };
    const setting = (key: string) => resource.at('metadata', 'annotations', key).text;
    const route = httpRoute(own, {
      parentRefs: [GATEWAY],
      hostnames: [`${own}-${namespaceOf(resource)}.example.com`],
      rules: [{ backendRefs: [{ name, port: 80 }], timeouts }],
    });
    const replicas = predictor.at('minReplicas').value || 1;
    const template = { metadata: { labels: identity, annotations }, spec: found.pod };
    return [
      deployment(name, { replicas, template, strategy: predictor.at('deploymentStrategy') }),
      service(name, identity, selector, { name: found.port.at('name').text ?? name, port: 80, targetPort }),
      // The route exists only in this mode, so it is where a doubt about the mode is named.
      setting(MODE_ANNOTATION) ? route : { ...route, metadata: { annotations: { [MODE_ANNOTATION]: 'unset' } } },
      predictorScaler(name, predictor, setting(`${KSERVE_GROUP}/autoscalerClass`) ?? 'hpa'),
    ];
  },
};
