import { mapAt, textAt, valueAt } from '../../../platform/json.ts';
import { amountOf } from '../../../platform/numbers.ts';

/**
 * What is known of a field that no reader took. `true` is harmless, with all that is in it. A map has the verdicts on
 * its keys, and applies to each item of a list. A function judges by the value, read or not: text says why it is not modelled.
 */
export type Verdict = true | Verdicts | ((value: unknown) => true | string | Verdicts);
export interface Verdicts {
  readonly [key: string]: Verdict | undefined;
}

/** One verdict on several keys, which spaces part. */
const forKeys = (keys: string, verdict: Verdict): Verdicts =>
  Object.fromEntries(keys.split(/\s+/).map((key) => [key, verdict]));
const harmless = (keys: string) => forKeys(keys, true);
/** Harmless with one of the usual values. Any other is not modelled, and `instead` says what the run does. */
const only = (usual: readonly unknown[], instead: string) => (value: unknown) => usual.includes(value) || instead;

const MESH = 'the run has no proxy of a mesh';
const CLAIM = 'a claim does not show its GPUs';
const KNATIVE = 'the run has no Knative';
const ONE_NODE = 'the run times one node';
const OFF = /^(false|disabled|none)$/i;
type Switch = readonly [name: RegExp, harmlessValue: RegExp, why: string];

/** Anyone may add a label or an annotation, and most are for tooling. These are known to act on traffic. */
const ON_ANY_OBJECT: readonly Switch[] = [
  [/^istio\.io\/use-waypoint$/, OFF, MESH],
  [/^service\.kubernetes\.io\/topology-/, OFF, 'the run has no zones'],
  [/^serving\.kserve\.io\/stop$/, OFF, 'the run keeps its pods'],
  [/^serving\.kserve\.io\/exp-dra-device/, OFF, CLAIM],
  [
    /^serving\.kserve\.io\/deploymentMode$/,
    /^(Standard|RawDeployment)$/,
    "only Standard is simulated, and KServe's default is Knative",
  ],
  [/^autoscaling\.knative\.dev\//, OFF, KNATIVE],
];
/** These act on a pod, or on all those of a Namespace. */
const ON_PODS: readonly Switch[] = [
  [/^((sidecar\.istio|linkerd)\.io\/inject|istio-injection|istio\.io\/(rev|dataplane-mode))$/, OFF, MESH],
  [/^(consul\.hashicorp\.com\/connect-inject|kuma\.io\/sidecar-injection)$/, OFF, MESH],
  [/^kubernetes\.io\/(in|e)gress-bandwidth$/, OFF, "the run's network has no limit"],
  [/^scheduler\.alpha\.kubernetes\.io\/node-selector$/, /^$/, 'it may choose other GPUs'],
];

/** For a map whose keys are the user's own. */
const eachKey =
  (verdictOn: (key: string) => Verdict | undefined): Verdict =>
  (map) =>
    Object.fromEntries(Object.keys(mapAt(map)).map((key) => [key, verdictOn(key)]));

const switches = (active: readonly Switch[]) =>
  eachKey((key) => {
    const [, harmlessValue, why = ''] = active.find(([name]) => name.test(key)) ?? [];
    return !harmlessValue || ((value) => harmlessValue.test(String(value)) || why);
  });

const tags = (active: readonly Switch[]) => ({ labels: switches(active), annotations: switches(active) });
const podTags = tags(ON_PODS);
const identity = harmless(`name generateName namespace uid resourceVersion generation creationTimestamp finalizers
  ownerReferences managedFields selfLink`);
/** Of a pod. */
const metadata: Verdicts = { ...identity, ...podTags };
const objectMetadata: Verdicts = { ...identity, ...tags(ON_ANY_OBJECT) };

const LEAST_LIMITS = new Map([
  ['cpu', '2'],
  ['memory', '8G'],
]);

export function starvationAt(resource: string, limit: unknown): true | string {
  const least = LEAST_LIMITS.get(resource);
  return (
    !least || amountOf(limit) >= amountOf(least) || `with under ${least} a server may be starved, and the run's is not`
  );
}

/** Devices have a `/`, and those that are GPUs are read. */
const RESOURCE = /^(cpu|memory|ephemeral-storage|gpu|custom)$|^hugepages-|\//;

/** Requests only place a pod. A limit matters once it starves a model server, which here is whatever has a GPU. */
const resources: Verdict = (value) => {
  const hasGpu = Object.keys(valueAt(value, 'limits') ?? {}).some((name) => /gpu|mig-/.test(name));
  const withinLimit = (name: string, request: unknown) =>
    !(amountOf(request) > amountOf(valueAt(value, 'limits', name))) ||
    'it is above the limit, so a cluster would refuse it';
  return {
    requests: eachKey((name) => (RESOURCE.test(name) ? (request) => withinLimit(name, request) : undefined)),
    limits: eachKey((name) => (RESOURCE.test(name) ? (limit) => !hasGpu || starvationAt(name, limit) : undefined)),
    claims: harmless('name request'),
  };
};

/** The server's own are simulated, and their reader warns of what it cannot follow. Other containers are taken to be healthy. */
const probe: Verdicts = {
  ...harmless('initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold'),
  ...harmless('terminationGracePeriodSeconds'),
  httpGet: harmless('path port host scheme httpHeaders'),
  tcpSocket: harmless('port host'),
  grpc: harmless('port service'),
  exec: harmless('command'),
};

const env = harmless('name value valueFrom');
const container: Verdicts = {
  ...harmless(`name image imagePullPolicy workingDir securityContext volumeMounts volumeDevices terminationMessagePath
    terminationMessagePolicy stdin stdinOnce tty resizePolicy command args restartPolicy`),
  lifecycle: { preStop: { exec: harmless('command'), sleep: harmless('seconds') } },
  ...forKeys('readinessProbe livenessProbe startupProbe', probe),
  env,
  envFrom: harmless('prefix configMapRef secretRef'),
  ports: { ...harmless('name containerPort protocol'), hostPort: only([0], 'a node then holds only one such pod') },
  runtime: () => 'that runtime is not in the manifests',
  resources,
};

const runtimeClassName: Verdict = (name) => !/kata|gvisor|runsc/.test(String(name)) || 'the run has no sandbox';

const podSpec: Verdicts = {
  ...harmless(`serviceAccountName serviceAccount automountServiceAccountToken imagePullSecrets securityContext volumes
    tolerations nodeSelector affinity topologySpreadConstraints priorityClassName priority preemptionPolicy schedulerName
    dnsPolicy dnsConfig hostAliases hostname subdomain setHostnameAsFQDN hostIPC hostPID hostUsers shareProcessNamespace
    enableServiceLinks overhead os`),
  runtimeClassName,
  resourceClaims: () => CLAIM,
  hostNetwork: only([false], 'a node then holds only one such pod'),
  restartPolicy: only(['Always'], 'the run restarts a server that exits'),
  containers: container,
  initContainers: container,
};

const template: Verdicts = { metadata, spec: podSpec };

/** A server reads the body by these, and a picker names its pod in the last. */
const ACTIVE_HEADER = /^(content-(type|length|encoding)|transfer-encoding|x-gateway-destination-endpoint)$/i;
const headerName = (name: unknown) => !ACTIVE_HEADER.test(String(name)) || 'a server may refuse the request without it';
const header: Verdicts = { name: headerName, value: true };

const HARMLESS_FILTERS: Verdicts = {
  ...harmless('type responseHeaderModifier cors'),
  requestHeaderModifier: { set: header, add: header, remove: headerName },
};
/** What these do to a request is simulated. */
const RULE_FILTERS: Verdicts = {
  ...HARMLESS_FILTERS,
  requestRedirect: true,
  urlRewrite: { hostname: true, path: harmless('type replacePrefixMatch replaceFullPath') },
};
const filters =
  (known: Verdicts): Verdict =>
  (filter) => {
    const type = textAt(filter, 'type') ?? 'unnamed';
    if (Object.keys(known).some((key) => key.toLowerCase() === type.toLowerCase())) return known;
    return type === 'RequestMirror' ? 'no copy of a request is sent' : `the run goes on without the ${type} filter`;
  };
const matchType = (...types: string[]) => only([...types, 'RegularExpression'], 'a cluster would refuse it');
const condition: Verdicts = { ...harmless('name value'), type: matchType('Exact') };
const parentRefs = harmless('group kind name namespace sectionName port');

const pickerRef: Verdicts = { ...harmless('group kind name portNumber failureMode'), port: harmless('number') };

const hpa: Verdicts = { metrics: { object: { describedObject: harmless('apiVersion') } } };

const isUnlimited = only([0, '0'], 'the run has no such limit');
const relabelings = harmless('action sourceLabels separator regex modulus targetLabel replacement');
const endpoint: Verdicts = {
  ...harmless(`honorTimestamps trackTimestampsStaleness filterRunning followRedirects enableHttp2 tlsConfig authorization
    basicAuth oauth2 bearerTokenFile bearerTokenSecret`),
  relabelings,
  metricRelabelings: relabelings,
};
const labelSelector: Verdicts = { matchLabels: true, matchExpressions: harmless('key operator values') };
const monitor: Verdicts = {
  ...harmless(`jobLabel podTargetLabels selectorMechanism serviceDiscoveryRole scrapeProtocols fallbackScrapeProtocol
    keepDroppedTargets attachMetadata scrapeClassicHistograms`),
  ...forKeys('targetLimit labelLimit labelNameLengthLimit labelValueLengthLimit bodySizeLimit', isUnlimited),
  sampleLimit: (limit) => limit === 0 || Number(limit) >= 5000 || "a server's page may have more series, and then fail",
  selector: labelSelector,
};

/** The pod of an endpoint picker is not simulated, but its configuration would change the scores. */
const picker: Verdict = (pod) =>
  !/config-?(text|file)/i.test(JSON.stringify(pod)) || "the run's picker has llm-d's default scores";

/** Of a Dynamo graph. */
const component: Verdicts = {
  ...harmless(`dynamoNamespace globalDynamoNamespace serviceName envFromSecret pvc volumeMounts compilationCache sharedMemory
    sharedMemorySize ingress modelRef scalingAdapter`),
  ...podTags,
  multinode: () => 'the run has no network between the nodes of a worker',
  autoscaling: (settings) => valueAt(settings, 'enabled') !== true || 'the number of pods stays as it is',
};

const predictorModel: Verdicts = {
  ...harmless('name runtimeVersion protocolVersion storage confidential'),
  modelFormat: harmless('version'),
};

/** By kind. An object of another kind that can reach the traffic is not modelled at all. */
const SPECS: Readonly<Record<string, Verdict>> = {
  HTTPRoute: {
    ...harmless('hostnames useDefaultGateways'),
    parentRefs,
    rules: {
      name: true,
      matches: {
        path: { value: true, type: matchType('Exact', 'PathPrefix') },
        headers: condition,
        queryParams: condition,
        method: true,
      },
      filters: filters(RULE_FILTERS),
      backendRefs: { filters: filters({ ...HARMLESS_FILTERS, urlRewrite: harmless('hostname') }) },
      retry: () => 'the ingress makes one attempt',
      sessionPersistence: () => 'every request is balanced afresh',
    },
  },
  L4Route: {
    ...harmless('pvaAccelerationMode pvaDynamicClientPkts pvaDynamicServerPkts'),
    parentRefs,
    protocol: only(['TCP'], 'the run carries HTTP over TCP'),
    rules: { name: true },
  },
  Gateway: {
    ...harmless('gatewayClassName addresses infrastructure tls allowedListeners defaultScope'),
    listeners: {
      ...harmless('name port protocol hostname tls'),
      allowedRoutes: { kinds: harmless('group kind'), namespaces: { from: true, selector: labelSelector } },
    },
  },
  Service: {
    ...harmless(`clusterIP clusterIPs ipFamilies ipFamilyPolicy externalIPs externalName loadBalancerIP loadBalancerClass
      loadBalancerSourceRanges allocateLoadBalancerNodePorts healthCheckNodePort externalTrafficPolicy internalTrafficPolicy
      selector sessionAffinityConfig`),
    type: only(['ClusterIP', 'NodePort', 'LoadBalancer'], 'it has no pods to weigh, and the run gives it some'),
    ports: {
      ...harmless('name port targetPort nodePort'),
      appProtocol: (protocol) => !/h2c|http2|grpc/i.test(String(protocol)) || 'model servers speak HTTP/1.1',
      protocol: only(['TCP'], 'the run carries HTTP over TCP'),
    },
    sessionAffinity: only(['None'], 'every request is balanced afresh'),
    publishNotReadyAddresses: only([false], 'only ready pods get requests'),
  },
  InferencePool: { endpointPickerRef: pickerRef, extensionRef: pickerRef, appProtocol: true },
  F5EPP: { poolRef: harmless('group kind name namespace'), engine: true },
  ServiceMonitor: { ...monitor, targetLabels: true, endpoints: endpoint },
  PodMonitor: { ...monitor, podMetricsEndpoints: endpoint },
  Prometheus: {
    ...harmless(`image version imagePullPolicy imagePullSecrets replicas resources storage volumes volumeMounts secrets
      configMaps securityContext serviceAccountName automountServiceAccountToken nodeSelector affinity tolerations
      topologySpreadConstraints priorityClassName podMetadata hostNetwork listenLocal portName externalUrl routePrefix
      logLevel logFormat retention retentionSize walCompression tsdb enableAdminAPI enableRemoteWriteReceiver externalLabels
      remoteWrite alerting evaluationInterval ruleSelector ruleNamespaceSelector probeSelector probeNamespaceSelector
      scrapeConfigSelector scrapeConfigNamespaceSelector scrapeInterval scrapeTimeout`),
    ...forKeys('serviceMonitorSelector serviceMonitorNamespaceSelector', labelSelector),
    ...forKeys('podMonitorSelector podMonitorNamespaceSelector', labelSelector),
    shards: only([1], 'one Prometheus has every pod'),
    paused: only([false], 'the run follows the monitors'),
  },
  NIMCache: {
    ...harmless('storage resources tolerations nodeSelector userID groupID certConfig env runtimeClassName proxy'),
    source: {
      ...harmless('hf dataStore'),
      ngc: {
        ...harmless('authSecret modelPuller pullSecret modelEndpoint'),
        model: {
          ...harmless('engine precision tensorParallelism qosProfile gpus buildable'),
          lora: only([false], 'no adapter is timed'),
          profiles: () => "a profile's precision is not in its id; under backends, give precision",
        },
      },
    },
  },
  Namespace: harmless('finalizers'),
  // The policies on a pod are judged together.
  NetworkPolicy: {
    ...harmless('podSelector policyTypes egress'),
    ingress: { ports: harmless('port endPort protocol'), from: harmless('ipBlock namespaceSelector podSelector') },
  },
  Deployment: { ...harmless('revisionHistoryLimit progressDeadlineSeconds'), template },
  StatefulSet: {
    ...harmless('revisionHistoryLimit serviceName volumeClaimTemplates persistentVolumeClaimRetentionPolicy'),
    updateStrategy: {
      rollingUpdate: { maxUnavailable: only([1], 'it takes a feature gate, and the run replaces one pod at a time') },
    },
    template,
  },
  LeaderWorkerSet: {
    ...harmless('startupPolicy'),
    networkConfig: harmless('subdomainPolicy'),
    rolloutStrategy: { type: only(['RollingUpdate'], 'the run rolls it out') },
    leaderWorkerTemplate: {
      restartPolicy: only(['RecreateGroupOnPodRestart', 'Default'], 'the run restarts a group as one'),
      ...harmless('volumeClaimTemplates persistentVolumeClaimRetentionPolicy'),
      leaderTemplate: template,
      workerTemplate: { metadata, spec: { ...podSpec, ...harmless('terminationGracePeriodSeconds') } },
    },
  },
  ResourceQuota: {
    // Those that a pod is charged to are read.
    hard: eachKey(
      (line) => /[./]|^(services|secrets|configmaps|persistentv|replicationc|resourceq)/.test(line) || undefined,
    ),
  },
  NIMService: {
    ...harmless(`authSecret tolerations userID groupID affinity podAffinity schedulerName priorityClassName proxy
      replicas initContainers sidecarContainers`),
    ...podTags,
    runtimeClassName,
    inferencePlatform: only(['standalone'], 'the run has no KServe in front of a NIM'),
    multiNode: () => ONE_NODE,
    draResources: () => CLAIM,
    image: harmless('pullPolicy pullSecrets'),
    env,
    nodeSelector: true,
    expose: {
      service: harmless('type port annotations name labels grpcPort metricsPort'),
      ingress: true,
      router: {
        ...harmless('annotations ingress hostDomainName'),
        gateway: harmless('name namespace backendRef grpcRoutesEnabled'),
        eppConfig: { ...harmless('ports readinessProbe livenessProbe startupProbe'), containerSpec: picker },
      },
    },
    storage: {
      ...harmless('pvc hostPath emptyDir readOnly sharedMemorySizeLimit'),
      nimCache: { name: true, profile: only([''], "a profile's settings are not in its id") },
    },
    metrics: { enabled: true, serviceMonitor: harmless('additionalLabels annotations interval scrapeTimeout') },
    scale: (scale) => valueAt(scale, 'enabled') !== true || { ...harmless('enabled annotations'), hpa },
    ...forKeys('startupProbe readinessProbe livenessProbe', { probe }),
    resources,
  },
  DynamoGraphDeployment: {
    ...harmless('backendFramework pvcs'),
    ...podTags,
    ...forKeys('env envs', env),
    services: eachKey(() => ({
      ...component,
      envs: env,
      resources,
      extraPodMetadata: metadata,
      ...forKeys('readinessProbe livenessProbe', probe),
      extraPodSpec: { ...podSpec, mainContainer: container },
    })),
    components: { ...component, podTemplate: template },
  },
  // What a service takes from these is accounted for with the service.
  ...harmless('LLMInferenceServiceConfig ServingRuntime ClusterServingRuntime'),
  LLMInferenceService: {
    ...harmless('tracing storageInitializer replicas'),
    baseRefs: (ref) => (Object.keys(ref ?? {}).length > 1 ? { name: true } : 'that config is not in the manifests'),
    model: harmless('criticality confidential'),
    prefill: () => 'the run reads prompts on the pods that decode',
    worker: () => ONE_NODE,
    parallelism: {
      ...forKeys('data dataLocal pipeline', only([1], ONE_NODE)),
      expert: only([false], 'the run splits each layer'),
      dataRPCPort: true,
    },
    router: {
      ingress: true,
      gateway: harmless('refs'),
      route: { http: harmless('refs') },
      scheduler: { ...harmless('labels annotations replicas tokenizer'), template: picker },
    },
  },
  InferenceService: {
    predictor: {
      ...harmless('scaleTarget scaleMetricType logger storageUris storageContainerName'),
      ...forKeys('model huggingface', predictorModel),
      scaleMetric: only(['cpu', 'memory'], KNATIVE),
      containerConcurrency: only([0], KNATIVE),
      autoScaling: {
        behavior: true,
        metrics: {
          ...harmless('type resource podmetric'),
          external: {
            authenticationRef: true,
            metric: harmless('backend query serverAddress namespace'),
            target: harmless('type value'),
          },
        },
      },
    },
  },
  HorizontalPodAutoscaler: { ...hpa, scaleTargetRef: harmless('apiVersion kind') },
  ScaledObject: {
    scaleTargetRef: harmless('apiVersion kind envSourceContainerName'),
    advanced: { restoreToOriginalReplicaCount: true, horizontalPodAutoscalerConfig: harmless('name') },
    triggers: {
      ...harmless('name authenticationRef'),
      metadata: harmless('serverAddress metricName authModes unsafeSsl customHeaders awsRegion identityOwner timeout'),
    },
  },
};

export const KNOWN_KINDS: ReadonlySet<string> = new Set(Object.keys(SPECS));

export const verdictsOn = (kind: string): Verdicts => ({
  ...harmless('apiVersion kind status'),
  metadata: kind === 'Namespace' ? metadata : objectMetadata,
  spec: KNOWN_KINDS.has(kind) ? (SPECS[kind] as Verdict) : () => 'the run goes on without it',
});
