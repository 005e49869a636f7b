import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { addTo, groupBy } from '../../../platform/grouping.ts';
import { isObject, listAt, mapAt, textAt, valueAt } from '../../../platform/json.ts';
import { amountOf } from '../../../platform/numbers.ts';
import { listOf } from '../../../platform/wording.ts';
import { valueInSubject } from '../document/field.ts';
import { fieldOf } from '../document/reads.ts';
import { starvationAt } from './known-fields.ts';
import { isEmptySelector, LabelIndex, labelsOfNamespace, selects } from './labels.ts';
import { serverLineOf } from './pod-facts.ts';
import type { ClusterView } from './view.ts';
import { type PodPort, portAt, titleOf, type Workload } from './workloads.ts';

/** The way from the Gateways to the pods. */
export interface TrafficPath {
  /** As `Service llama`, with the namespaces of each. The manifests may leave out one that their routes name. */
  readonly names: ReadonlyMap<string, readonly (string | undefined)[]>;
  readonly workloads: readonly Workload[];
  /** The ports of each workload that routes lead to, by number or by name. */
  readonly ports: ReadonlyMap<Workload, readonly unknown[]>;
  readonly gatewayNamespaces: readonly string[];
  /** Whether an analyzer or an autoscaler needs the pods' metrics. */
  readonly isScraped: boolean;
}

/** The keys under which a policy names its target, each with the kind that is meant where it gives none. */
const REFERENCES: Readonly<Record<string, string>> = {
  targetRef: 'Service',
  targetRefs: 'Service',
  serviceRef: 'Service',
  poolRef: 'InferencePool',
  workloadRef: 'Deployment',
  scaleTargetRef: 'Deployment',
  dgdRef: 'DynamoGraphDeployment',
};
const POD_SELECTORS = ['selector', 'podSelector', 'workloadSelector', 'endpointSelector'];
/** With no selector or target, these hold for every pod of their namespace, and in Istio's own, of the mesh. */
const NAMESPACE_WIDE = ['PeerAuthentication', 'AuthorizationPolicy', 'EnvoyFilter', 'WasmPlugin', 'LimitRange'];
const MESH_NAMESPACE = 'istio-system';
/** Such as `llama`, `llama.prod` or `*.prod.svc.cluster.local`. */
const SERVICE_HOST = /^([\w*-]+)(?:\.([\w-]+)(?:\.svc(?:\..*)?)?)?$/;

const keysOf = (map: unknown) => Object.keys(mapAt(map));

/** Kinds that a run does not read, and that leave the traffic as it is. */
const HARMLESS =
  /^(PodDisruptionBudget|PersistentVolumeClaim|Job|DaemonSet|ReplicaSet|Telemetry|RequestAuthentication)$/;
/** Those that do so with some specs. */
const IS_HARMLESS: Readonly<Record<string, (spec: unknown) => boolean>> = {
  VerticalPodAutoscaler: (spec) => /^(Off|false)$/.test(String(valueAt(spec, 'updatePolicy', 'updateMode'))),
  PeerAuthentication: (spec) => !JSON.stringify(spec ?? {}).includes('"STRICT"'),
  AuthorizationPolicy: (spec) =>
    textAt(spec, 'action') === 'AUDIT' ||
    ((textAt(spec, 'action') ?? 'ALLOW') === 'ALLOW' &&
      listAt(spec, 'rules').some((rule) => keysOf(rule).length === 0)),
  DestinationRule: (spec) => !JSON.stringify(spec ?? {}).includes('"trafficPolicy"'),
  Sidecar: (spec) => keysOf(spec).every((key) => /^(workloadSelector|egress|outboundTrafficPolicy)$/.test(key)),
  CiliumNetworkPolicy: (spec) => keysOf(spec).every((key) => /^(endpointSelector|description|egress)$/.test(key)),
};

/** An object with no namespace may be put in any. */
const isIn = ({ metadata }: KubeObject, namespace: string | undefined) =>
  !metadata.namespace || !namespace || metadata.namespace === namespace;

/** A rule that plainly lets the sources in. Prometheus is known only by the usual names of its namespace. */
function admits(rule: unknown, namespace: string | RegExp, view: ClusterView): boolean {
  const peers = listAt(rule, 'from');
  const takes = (peer: unknown) => {
    const selector = valueAt(peer, 'namespaceSelector');
    if (textAt(peer, 'ipBlock', 'cidr') === '0.0.0.0/0') return !valueAt(peer, 'ipBlock', 'except');
    if (!isObject(selector)) return false;
    if (typeof namespace !== 'string') return isEmptySelector(selector) || namespace.test(JSON.stringify(selector));
    return isEmptySelector(valueAt(peer, 'podSelector')) && selects(selector, labelsOfNamespace(namespace, view));
  };
  return peers.length === 0 || peers.some(takes);
}

/** Kubernetes adds up the policies that select a pod, so they are judged together. */
function warnOfIsolation(workload: Workload, policies: readonly KubeObject[], path: TrafficPath, view: ClusterView) {
  const rules = policies.flatMap(({ spec }) => listAt(spec, 'ingress'));
  const opens = (rule: unknown, { number, name }: PodPort) =>
    listAt(rule, 'ports').length === 0 ||
    listAt(rule, 'ports').some((entry) => {
      const [port, endPort, protocol = 'TCP'] = ['port', 'endPort', 'protocol'].map((key) => valueAt(entry, key));
      const isInRange = Number(port) <= number && number <= Number(endPort ?? port);
      return protocol === 'TCP' && (port === undefined || port === name || isInRange);
    });
  const isOpenTo = (source: string | RegExp) =>
    (path.ports.get(workload) ?? [undefined]).every((port) =>
      rules.some((rule) => opens(rule, portAt(workload.pod, port)) && admits(rule, source, view)),
    );
  const shut = [
    !path.gatewayNamespaces.every(isOpenTo) && 'the ingress',
    path.isScraped && !isOpenTo(/monitoring|prometheus|observability/) && 'Prometheus',
  ].filter((source) => typeof source === 'string');
  if (shut.length === 0) return;
  const names = policies.map(({ metadata }) => metadata.name);
  const message = `the NetworkPolicy ${listOf(names, 'and')} may keep ${listOf(shut, 'and')} from the pods of ${titleOf(workload)}, and the run lets everything in`;
  const subject = `ingress of ${workload.name}${valueInSubject('', rules)}`;
  fieldOf(policies[0])?.at('spec').warn('not-modelled', message, subject);
}

/** Whether a LimitRange would refuse the server's container, or give it a limit that starves it. */
function constrains(range: KubeObject, { pod }: Workload, view: ClusterView): boolean {
  const { container } = serverLineOf(pod, view);
  const items = listAt(range, 'spec', 'limits').filter((item) => textAt(item, 'type') !== 'PersistentVolumeClaim');
  return items.some((item) =>
    ['default', 'max', 'min', 'maxLimitRequestRatio']
      .flatMap((key) => keysOf(valueAt(item, key)))
      .some((name) => {
        const [own, asked] = ['limits', 'requests'].map((key) => valueAt(container, 'resources', key, name));
        const bound = (key: string) => amountOf(valueAt(item, key, name));
        const given = own ?? valueAt(item, 'default', name) ?? valueAt(item, 'max', name);
        const [limit, request] = [amountOf(given), amountOf(asked ?? given)];
        const isRefused =
          limit > bound('max') ||
          request > limit ||
          request < bound('min') ||
          limit / request > bound('maxLimitRequestRatio');
        return isRefused || (own === undefined && given !== undefined && starvationAt(name, given) !== true);
      }),
  );
}

/**
 * Of the objects that a run does not read, finds those that target, select or scale a part of the path and may change
 * the traffic. Each comes with that part, in words. A NetworkPolicy that may shut traffic out is warned of here.
 */
export function targetsOnPath(objects: readonly KubeObject[], path: TrafficPath, view: ClusterView) {
  const pods = new LabelIndex(path.workloads, ({ pod }) => pod.metadata.labels);
  const kinds = new Set([...path.names.keys()].map((name) => name.split(' ')[0]));
  const byNamespace = groupBy(path.workloads, ({ pod }) => namespaceOf(pod));
  const isolating = new Map<Workload, KubeObject[]>();

  const selectedBy = (object: KubeObject): readonly Workload[] => {
    const { kind, spec, metadata } = object;
    const selectors = POD_SELECTORS.map((key) => valueAt(spec, key)).filter(
      (each) => each !== undefined && each !== null,
    );
    const hasTarget = selectors.length > 0 || Object.keys(REFERENCES).some((key) => valueAt(spec, key));
    const isEverywhere =
      !metadata.namespace || (metadata.namespace === MESH_NAMESPACE && object.apiVersion.includes('istio'));
    const neighbours = isEverywhere ? path.workloads : (byNamespace.get(namespaceOf(object)) ?? []);
    if (!hasTarget) return NAMESPACE_WIDE.includes(kind) || kind === 'NetworkPolicy' ? neighbours : [];
    // Calico's selectors are expressions, which may take any pod.
    return selectors
      .flatMap((each) => (isObject(each) ? pods.select(valueAt(each, 'labels') ?? each) : neighbours))
      .filter(({ pod }) => isEverywhere || isIn(object, namespaceOf(pod)));
  };
  const namedBy = (object: KubeObject): string | undefined => {
    const { spec } = object;
    const referred = Object.entries(REFERENCES).flatMap(([key, usual]) =>
      [valueAt(spec, key) ?? []]
        .flat()
        .map((ref) => [textAt(ref, 'kind') ?? usual, textAt(ref, 'name'), textAt(ref, 'namespace')]),
    );
    const hosts = [valueAt(spec, 'host') ?? [], ...listAt(spec, 'hosts')]
      .flat()
      .map((host) => ['Service', ...(SERVICE_HOST.exec(String(host))?.slice(1) ?? [])]);
    const [kind, name] =
      [...referred, ...hosts].find(([kind, name, namespace]) =>
        name === '*' && object.kind === 'DestinationRule'
          ? !namespace || namespace === 'local' || byNamespace.has(namespace)
          : path.names
              .get(`${kind} ${name}`)
              ?.some((home) => (namespace ? (home ?? namespace) === namespace : isIn(object, home))),
      ) ?? [];
    const selectedKind = listAt(spec, 'targetSelectors')
      .map((each) => textAt(each, 'kind'))
      .find((each) => kinds.has(each));
    return kind ? `${kind} ${name}` : selectedKind && `each ${selectedKind} that it selects`;
  };

  const targets = new Map<KubeObject, string>();
  for (const object of objects) {
    const { kind, apiVersion, spec } = object;
    if (HARMLESS.test(kind) || (Object.hasOwn(IS_HARMLESS, kind) && IS_HARMLESS[kind]?.(spec))) continue;
    const selected = selectedBy(object);
    if (kind === 'NetworkPolicy' && apiVersion.startsWith('networking.k8s.io/')) {
      const types = listAt(spec, 'policyTypes');
      if (types.length === 0 || types.includes('Ingress')) for (const each of selected) addTo(isolating, each, object);
    }
    const workload = selected.find((each) => kind !== 'LimitRange' || constrains(object, each, view));
    const target = namedBy(object) ?? (workload && `the pods of ${workload.name}`);
    if (target) targets.set(object, target);
  }
  for (const [workload, policies] of isolating) warnOfIsolation(workload, policies, path, view);
  return targets;
}
