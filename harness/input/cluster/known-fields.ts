import { isObject, textAt, valueAt } from '../../../platform/json.ts';

/**
 * What is known of a field that no reader took. `true` is harmless, with all that is in it. A map has the verdicts on
 * its keys, and applies to each item of a list. A function judges by the value, read or not: text says why it is not modelled.
 */
export type Verdict = true | Verdicts | ((value: unknown) => true | string | Verdicts);
export interface Verdicts {
  readonly [key: string]: Verdict;
}

const harmless = (keys: string): Verdicts => Object.fromEntries(keys.split(/\s+/).map((key) => [key, true]));
const only = (usual: readonly unknown[], instead: string) => (value: unknown) => usual.includes(value) || instead;

/** Anyone may add an annotation, and most are for tooling. These are known to act on traffic. */
const ACTIVE_ANNOTATION =
  /^(sidecar\.istio\.io\/inject|linkerd\.io\/inject|service\.kubernetes\.io\/topology-.*|kubernetes\.io\/(in|e)gress-bandwidth)$/;

const annotations: Verdict = (map) =>
  Object.fromEntries(
    Object.keys(isObject(map) ? map : {}).map((key) => [
      key,
      !ACTIVE_ANNOTATION.test(key) || only(['false', 'disabled', 'Disabled'], 'the run goes on without it'),
    ]),
  );

const metadata: Verdicts = {
  ...harmless(`name generateName namespace labels uid resourceVersion generation creationTimestamp finalizers
    ownerReferences managedFields selfLink`),
  annotations,
};

const UNITS: Readonly<Record<string, number>> = {
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

const atLeast = (least: number, words: string) => (quantity: unknown) => {
  const [, digits, unit = ''] = /^([\d.e]+)(\D*)$/.exec(String(quantity)) ?? [];
  return (
    Number(digits) * (UNITS[unit] ?? 0) >= least || `with under ${words} a server may be starved, and the run's is not`
  );
};

/** Requests only place a pod. A limit matters once it starves a model server, which here is whatever has a GPU. */
const resources: Verdict = (value) => {
  const hasGpu = Object.keys(valueAt(value, 'limits') ?? {}).some((name) => /gpu|mig-/.test(name));
  const amounts = harmless('cpu memory ephemeral-storage hugepages-2Mi hugepages-1Gi');
  const limits = hasGpu ? { ...amounts, cpu: atLeast(2, '2 cores'), memory: atLeast(8e9, '8 GB') } : amounts;
  return { requests: amounts, limits };
};

const probe: Verdicts = {
  ...harmless('exec grpc tcpSocket initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold'),
  httpGet: harmless('path port scheme httpHeaders'),
};

const container: Verdicts = {
  ...harmless(`name image imagePullPolicy workingDir securityContext volumeMounts volumeDevices terminationMessagePath
    terminationMessagePolicy stdin stdinOnce tty resizePolicy command args restartPolicy`),
  lifecycle: true,
  readinessProbe: probe,
  livenessProbe: probe,
  startupProbe: probe,
  env: harmless('name value valueFrom'),
  envFrom: harmless('prefix configMapRef secretRef'),
  ports: harmless('name containerPort protocol'),
  resources,
};

const podSpec: Verdicts = {
  ...harmless(`serviceAccountName serviceAccount automountServiceAccountToken imagePullSecrets securityContext volumes
    tolerations nodeSelector affinity topologySpreadConstraints priorityClassName priority preemptionPolicy schedulerName
    runtimeClassName dnsPolicy dnsConfig hostAliases hostname subdomain hostIPC shareProcessNamespace enableServiceLinks
    restartPolicy os`),
  ...harmless('terminationGracePeriodSeconds'),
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
  ...Object.fromEntries(
    ['target', 'label', 'labelNameLength', 'labelValueLength', 'bodySize'].map((key) => [`${key}Limit`, isUnlimited]),
  ),
  sampleLimit: (limit) => limit === 0 || Number(limit) >= 5000 || "a server's page may have more series, and then fail",
  selector: labelSelector,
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
      ...harmless('name port targetPort nodePort appProtocol'),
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
    serviceMonitorSelector: labelSelector,
    serviceMonitorNamespaceSelector: labelSelector,
    podMonitorSelector: labelSelector,
    podMonitorNamespaceSelector: labelSelector,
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
  PodDisruptionBudget: true,
  Deployment: {
    ...harmless('revisionHistoryLimit progressDeadlineSeconds'),
    ...harmless('minReadySeconds paused'),
    template,
  },
  StatefulSet: {
    ...harmless('revisionHistoryLimit serviceName volumeClaimTemplates persistentVolumeClaimRetentionPolicy'),
    template,
  },
  LeaderWorkerSet: { leaderWorkerTemplate: { leaderTemplate: template, workerTemplate: template } },
  NIMService: {
    ...harmless('authSecret annotations tolerations userID groupID runtimeClassName'),
    storage: {
      ...harmless('pvc hostPath emptyDir readOnly sharedMemorySizeLimit'),
      nimCache: harmless('name profile'),
    },
    image: harmless('pullPolicy pullSecrets'),
    env: container.env as Verdict,
    nodeSelector: true,
    expose: { service: harmless('type port annotations name labels') },
    metrics: { enabled: true, serviceMonitor: harmless('additionalLabels annotations interval scrapeTimeout') },
    scale: (scale) => valueAt(scale, 'enabled') !== true || { ...harmless('enabled annotations'), hpa },
    resources,
  },
  DynamoGraphDeployment: {
    envs: container.env as Verdict,
    services: (services) =>
      Object.fromEntries(
        Object.keys(isObject(services) ? services : {}).map((name) => [
          name,
          {
            ...harmless('dynamoNamespace envFromSecret volumeMounts sharedMemory'),
            envs: container.env as Verdict,
            resources,
            extraPodSpec: { ...podSpec, mainContainer: container },
          },
        ]),
      ),
    components: { podTemplate: template },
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

export const isKnownKind = (kind: string) => Object.hasOwn(SPECS, kind);

export const verdictsOn = (kind: string): Verdicts => ({
  ...harmless('apiVersion kind status'),
  metadata,
  spec: isKnownKind(kind) ? (SPECS[kind] as Verdict) : () => 'the run goes on without it',
});
