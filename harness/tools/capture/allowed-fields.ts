import { FINALIZER } from '../../../analyzer/controller/resource-loop.ts';
import { AGGRESSIVENESS, ANALYZER_KIND, METRICS_SOURCES } from '../../../analyzer/spec.ts';
import {
  CAPACITY_ANNOTATION,
  readCapacityReduction,
  writeCapacityReduction,
} from '../../../platform/annotations/capacity.ts';
import { WEIGHTS_ANNOTATION } from '../../../platform/annotations/weights.ts';
import {
  COMPONENT_LABEL,
  COMPONENT_TYPE_LABEL,
  GRAPH_LABEL,
  SUBCOMPONENT_TYPE_LABEL,
} from '../../../platform/dynamo.ts';
import { mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { SERVICE_NAME_LABEL } from '../../../platform/members.ts';
import { PICKER_KIND, POOL_KIND } from '../../../platform/routes.ts';
import { MODEL_FETCHER } from '../../input/cluster/pod-facts.ts';
import { isSetting } from '../../input/cluster/server-flags.ts';
import { OBSERVED_AT } from '../../input/dump/dump.ts';
import {
  each,
  entries,
  type FieldFilter,
  fields,
  gpuProduct,
  image,
  modelName,
  name,
  named,
  oneOf,
  publicCommand,
  sizingValue,
  strictFields,
  text,
} from './field-filters.ts';
import { anonymousWeights } from './pseudonyms.ts';

const LEFT_OUT = 'Left out by --anonymize.';

/** For what only the API server or `capture` writes. */
const kept: FieldFilter = (value) => value;
const uid = text((value, pseudonyms) => pseudonyms.uid(value));
const number = oneOf('-?\\d+(\\.\\d+)?');
const time = oneOf('\\d{4}-[\\d-]+T[\\d:.]+Z');
const constant = oneOf('[A-Z][A-Za-z]*', 'IPv[46]', 'L4Route', ANALYZER_KIND, PICKER_KIND);
const group = oneOf('[a-z.-]*k8s\\.(io|f5\\.com|f5net\\.com)');
const namespace = named('namespace');

/** Free text can hold anything, so only the pseudonyms of what it names are left. */
const message = text((value, pseudonyms) => {
  const mentioned = new Set(
    value.match(/[\da-f]*:[\da-f]*:[\da-f:]*|\w[\w.-]*\w/gi)?.flatMap((word) => pseudonyms.known(word) ?? []),
  );
  return mentioned.size > 0 ? `${LEFT_OUT} It names ${[...mentioned].join(', ')}.` : LEFT_OUT;
});
const conditions = fields({
  ...each('type status reason', constant),
  lastTransitionTime: time,
  observedGeneration: number,
  message,
});

const labels = fields(
  {
    ...each(`app app.kubernetes.io/name app.kubernetes.io/instance ${SERVICE_NAME_LABEL}`, name),
    'nvidia.com/gpu.product': gpuProduct,
    ...each(
      `${COMPONENT_TYPE_LABEL} ${SUBCOMPONENT_TYPE_LABEL}`,
      oneOf('frontend', 'worker', 'planner', 'prefill', 'decode'),
    ),
    [GRAPH_LABEL]: name,
    [COMPONENT_LABEL]: text((value, pseudonyms) =>
      pseudonyms.name(value, /prefill/i.test(value) ? 'prefill' : 'component'),
    ),
  },
  named('value'),
);

const metadata = fields({
  name,
  namespace,
  uid,
  labels,
  ...each('generation resourceVersion creationTimestamp deletionTimestamp', kept),
  finalizers: oneOf(FINALIZER, '([a-z.]+\\.)?(f5|f5net)\\.com/[\\w-]+', 'foregroundDeletion', 'orphan'),
  annotations: fields({
    [WEIGHTS_ANNOTATION]: text(anonymousWeights),
    [OBSERVED_AT]: time,
    [CAPACITY_ANNOTATION]: text((value) => {
      const reduction = readCapacityReduction(value);
      return reduction ? writeCapacityReduction(reduction) : LEFT_OUT;
    }),
  }),
});

const port = oneOf('\\d+', 'https?', 'metrics');
const ports = fields({ ...each('name port targetPort containerPort', port), protocol: constant });
const reference = fields({ name, namespace, uid, group, kind: constant, sectionName: port, port, weight: number });
const path = text((value, pseudonyms) => (value === '/' ? value : `/${pseudonyms.name(value, 'path')}`));

const route = {
  spec: fields({
    protocol: constant,
    hostnames: text((value, pseudonyms) => value.replace(/[^*.].*/s, (host) => pseudonyms.name(host, 'host'))),
    parentRefs: reference,
    rules: fields({
      backendRefs: reference,
      timeouts: fields(each('request backendRequest', oneOf('[\\dhms]{1,28}'))),
      filters: fields({ type: constant }),
      ...each('retry sessionPersistence', fields({})),
      matches: fields({ method: constant, path: fields({ type: constant, value: path }) }),
    }),
  }),
  status: fields({ conditions, parents: fields({ parentRef: reference, conditions }) }),
};

const isSizing = (variable: string) => /^NIM_(SERVED_)?MODEL_NAME$/.test(variable) || isSetting(variable);
const env: FieldFilter = (value, pseudonyms) =>
  [value]
    .flat()
    .filter((variable) => isSizing(textAt(variable, 'name') ?? ''))
    .map((variable) => fields({ name: kept, value: sizingValue })(variable, pseudonyms));
const gpus = entries((key, value, pseudonyms) =>
  key.startsWith('nvidia.com/') ? [key, number(value, pseudonyms)] : undefined,
);
const resources = fields(each('limits requests', gpus));
const container = fields({ name, image, env, ports, resources });
const containers: FieldFilter = (value, pseudonyms) =>
  [value].flat().map((each) => mergePatch(container(each, pseudonyms), publicCommand(each, pseudonyms)));
/** Only the one in which KServe fetches the model. */
const initContainers: FieldFilter = (value, pseudonyms) => {
  const fetcher = [value].flat().find((each) => textAt(each, 'name') === MODEL_FETCHER);
  return fetcher && [{ name: MODEL_FETCHER, args: [modelName(textAt(fetcher, 'args', 0), pseudonyms)] }];
};

const connection = {
  type: oneOf('[Pp]rometheus', '[Ii]nflux[Dd][Bb]'),
  endpoint: text(
    (value, pseudonyms) =>
      value && `http://${pseudonyms.name(value.toLowerCase().replace(/[^a-z\d]+/g, '.'), 'source')}`,
  ),
  ...each('username password', () => ''),
};

const analyzerSpec = strictFields({
  name,
  applications: strictFields({ kind: constant, group, name, namespace }),
  schedule: oneOf('[\\d.]+ ?[a-z]{0,3}(\\d+[a-z])?'),
  dataSources: strictFields({ name, ...connection, auth: strictFields(connection) }),
  script: strictFields({
    type: oneOf('builtin', 'custom'),
    builtin: strictFields({ name: oneOf('LLMLoadMonitor'), metricsSources: oneOf(...METRICS_SOURCES) }),
    custom: strictFields({
      configMapRef: strictFields({ name, key: name }),
      parameters: strictFields({ key: name, value: number }),
    }),
    dynamicCapacityReduction: strictFields({ enabled: number, aggressiveness: oneOf(...AGGRESSIVENESS) }),
  }),
});

const metric = fields(
  {
    __name__: kept,
    ...each('namespace exported_namespace kubernetes_namespace', namespace),
    ...each('pod exported_pod pod_name kubernetes_pod_name instance container exported_container', name),
    ...each('job service endpoint node prometheus prometheus_replica UUID Hostname hostname', name),
    ...each('le engine gpu GPU_I_ID', oneOf('[\\d.e+]{1,12}', '\\+Inf')),
    GPU_I_PROFILE: oneOf('\\dg\\.\\d+gb'),
    status: oneOf('\\dxx'),
    handler: oneOf('/v1/(chat/)?completions', '/v1/(embeddings|models|responses)'),
    finished_reason: oneOf('stop', 'length', 'abort', 'error'),
    modelName: gpuProduct,
    model_name: modelName,
  },
  named('value'),
);

const BODIES: Record<string, Record<string, FieldFilter>> = {
  HTTPRoute: route,
  L4Route: route,
  Service: {
    spec: fields({
      ...each('type ipFamilies publishNotReadyAddresses', constant),
      ...each('clusterIP clusterIPs', oneOf('None')),
      selector: labels,
      ports,
      externalName: named('host'),
    }),
  },
  [POOL_KIND]: {
    spec: fields({
      selector: (value, pseudonyms) =>
        (valueAt(value, 'matchLabels') ? fields({ matchLabels: labels }) : labels)(value, pseudonyms),
      ...each('endpointPickerRef extensionRef', fields({ name, group, kind: constant })),
    }),
  },
  [PICKER_KIND]: { spec: fields({ poolRef: reference, engine: oneOf('vllm', 'sglang', 'nim', 'trtllm') }) },
  EndpointSlice: {
    addressType: constant,
    ports,
    endpoints: fields({ addresses: name, conditions: kept, targetRef: reference, nodeName: named('node') }),
  },
  Pod: {
    spec: fields({
      nodeName: named('node'),
      nodeSelector: labels,
      hostNetwork: kept,
      containers,
      initContainers,
    }),
    status: fields({ phase: constant, conditions, podIP: name, podIPs: fields({ ip: name }) }),
  },
  [ANALYZER_KIND]: {
    spec: analyzerSpec,
    status: fields({ observedGeneration: number, routes: reference, conditions }),
  },
  ConfigMap: { data: fields({}, () => `# ${LEFT_OUT}\n`) },
  CNEInstance: {
    spec: fields({
      intelligentLB: fields({ enabled: number }),
      eppNamespaces: text((value, pseudonyms) => (value === 'All' ? value : String(namespace(value, pseudonyms)))),
    }),
  },
  Capture: {
    metadata: kept,
    ...each('version anonymized', kept),
    lists: fields({ ...each('apiVersion kind outcome count', kept), namespace }),
  },
  PrometheusResult: {
    metadata: kept,
    result: fields({ status: kept, data: fields({ resultType: kept, result: fields({ metric, values: kept }) }) }),
  },
};

/** All that `--anonymize` lets through of an object of this kind. */
export const filterOf = (kind: string) => fields({ apiVersion: kept, kind: kept, metadata, ...BODIES[kind] });
