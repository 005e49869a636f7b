import * as z from 'zod';
import { faultOfRegex } from '../../../mocks/prometheus/promql/regex.ts';
import { RELABEL_ACTIONS, type Relabeling } from '../../../mocks/prometheus/relabel.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { parseDuration } from '../../../platform/duration.ts';
import { getOrAdd, groupBy } from '../../../platform/grouping.ts';
import { isObject, listAt, mapAt, textAt, valueAt } from '../../../platform/json.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import { type ScrapePlan, SOME_POD, targetOf } from '../../model/scrapes.ts';
import type { Field } from '../document/field.ts';
import { parse } from '../document/parse.ts';
import { fieldOf } from '../document/reads.ts';
import { portOf } from './command-line.ts';
import { LabelIndex, selects, selectsNamespace } from './labels.ts';
import { scrapedObjectsOf } from './operators.ts';
import { serverLineOf } from './pod-facts.ts';
import type { ClusterView } from './view.ts';
import { declaredPortsOf, type PodPort, portAt, titleOf, type Workload } from './workloads.ts';

export const MONITOR_KINDS = ['ServiceMonitor', 'PodMonitor'];

/** Prometheus Operator's default. */
const OPERATOR_INTERVAL_MS = 30_000;

const A_DURATION = 'expected a duration of at least 1s, such as 30s';
const duration = z
  .string(A_DURATION)
  .transform((text) => (text === '' ? undefined : (parseDuration(text) ?? 0)))
  .refine((ms = 1000) => ms >= 1000, A_DURATION)
  .nullish();
/** To the operator, empty text is the same as none. Only a separator and a replacement may be empty. */
const text = z
  .string()
  .nullish()
  .transform((given) => given || undefined);

const regex = text.superRefine((pattern = '', context) => {
  const fault = faultOfRegex(pattern);
  if (fault) context.addIssue(fault);
});

const RELABELING = z.object({
  action: z.preprocess((given) => String(given ?? 'replace').toLowerCase(), z.enum(RELABEL_ACTIONS)),
  sourceLabels: z.array(z.string()).optional(),
  separator: z.string().optional(),
  regex,
  modulus: z.int().min(1).optional(),
  targetLabel: text,
  replacement: z.string().optional(),
});

const ENDPOINT = z.object({
  port: z.string('expected the name of a port; a number goes under targetPort or portNumber').nullish(),
  portNumber: z.int().nullish(),
  targetPort: z.union([z.string(), z.int()]).nullish(),
  path: text,
  scheme: text,
  interval: duration,
  scrapeTimeout: duration,
  honorLabels: z.boolean().nullish(),
  relabelings: z.array(RELABELING).nullish(),
  metricRelabelings: z.array(RELABELING).nullish(),
});
type Endpoint = z.output<typeof ENDPOINT>;

/** Why Prometheus Operator would refuse the whole monitor for this rule. */
function faultOf({ action = 'replace', ...rule }: Relabeling): string | false {
  const { sourceLabels = [], targetLabel, modulus, separator = ';', replacement = '$1', regex = '(.*)' } = rule;
  const isPlain = separator === ';' && replacement === '$1' && !modulus;
  if (/^label(drop|keep)$/.test(action))
    return (!isPlain || sourceLabels.length > 0 || !!targetLabel) && `${action} takes only a regex`;
  if (!targetLabel) return !/^(keep|drop|labelmap)$/.test(action) && `${action} needs a targetLabel`;
  if (action.endsWith('equal')) return (!isPlain || regex !== '(.*)') && `${action} takes only labels`;
  if (action.endsWith('case')) return replacement !== '$1' && `${action} takes no replacement`;
  return action === 'hashmod' && !modulus && 'hashmod needs a modulus';
}

/** A workload, as Prometheus can find it. */
export interface Scrapable {
  readonly workload: Workload;
  readonly namespace: string;
  /** Where its server has its metrics. */
  readonly paths: readonly string[];
}

/** What a monitor makes of a workload: a scrape, or the reason for none. */
export interface Attempt {
  readonly monitor: KubeObject;
  readonly outcome: ScrapePlan | string;
}

/** One port that discovery lists for a pod. */
interface Port extends PodPort {
  /** The name of the Service's port that leads to it. */
  readonly servicePort?: string | undefined;
}

const sanitized = (name: string) => name.replace(/\W/g, '_');

/** The labels and annotations of a pod or a Service, as discovery gives them. */
function metaOf(role: string, labels: unknown, annotations: unknown): Labels {
  const all = Object.entries({ label: labels, annotation: annotations }).flatMap(([part, map]) =>
    Object.entries(mapAt(map)).flatMap(([key, value]) => [
      [`__meta_kubernetes_${role}_${part}_${sanitized(key)}`, String(value)],
      [`__meta_kubernetes_${role}_${part}present_${sanitized(key)}`, 'true'],
    ]),
  );
  return Object.fromEntries(all);
}

/** A Service lists its own ports, and then those of the containers that it leaves out. */
function portsOf(pod: KubeObject, service: KubeObject | undefined): Port[] {
  const served = listAt(service, 'spec', 'ports').flatMap((entry): Port[] => {
    const port = portAt(pod, valueAt(entry, 'targetPort') ?? valueAt(entry, 'port'));
    // Where the manifests have the Service and no workload, its port is all that is known.
    const number = port.number || (!pod.spec && Number(valueAt(entry, 'port')));
    return number ? [{ ...port, number, servicePort: textAt(entry, 'name') }] : [];
  });
  const others = declaredPortsOf(pod).filter(({ number }) => served.every((port) => port.number !== number));
  const all = [...served, ...others];
  // With no port at all, a pod is a target by its address alone.
  return all.length > 0 || service || !pod.spec ? all : [{ number: 80 }];
}

/** A workload that a monitor selects, perhaps through a Service. */
interface Selected extends Scrapable {
  readonly pod: KubeObject;
  readonly service?: KubeObject | undefined;
}

/** What Prometheus and its operator say of a target before the monitor's own relabelling. */
function labelsOf(selected: Selected, port: Port, monitor: KubeObject, endpoint: Endpoint): Labels {
  const { pod, service, namespace, workload } = selected;
  const serviceName = service?.metadata.name;
  const copied = (key: string, from: KubeObject | undefined) =>
    listAt(monitor.spec, key).map((label) => [sanitized(String(label)), textAt(from?.metadata.labels, String(label))]);
  const container = textAt(port.container, 'name');
  const meta = {
    namespace,
    service_name: serviceName,
    endpoints_name: serviceName,
    endpoint_port_name: port.servicePort,
    endpoint_ready: service && 'true',
    endpoint_address_target_kind: service && 'Pod',
    pod_container_name: container,
    pod_container_image: textAt(port.container, 'image'),
    pod_container_port_name: port.name,
    pod_container_port_number: container && port.number,
    pod_phase: 'Running',
    pod_ready: 'true',
  };
  const jobLabel = textAt((service ?? pod).metadata.labels, textAt(monitor.spec, 'jobLabel') ?? '');
  const all = [
    ...Object.entries(meta).map(([name, value]) => [`__meta_kubernetes_${name}`, value]),
    ...Object.entries({ namespace, container, service: serviceName }),
    ...(service ? copied('targetLabels', service) : []),
    ...copied('podTargetLabels', pod),
    ...Object.entries({
      job: jobLabel || (serviceName ?? `${monitor.metadata.namespace ?? namespace}/${monitor.metadata.name}`),
      endpoint: endpoint.port || endpoint.targetPort,
      __metrics_path__: endpoint.path ?? '/metrics',
      __scheme__: endpoint.scheme?.toLowerCase() ?? 'http',
    }),
  ];
  return {
    ...metaOf('pod', pod.metadata.labels, valueAt(workload.owner.spec, 'template', 'metadata', 'annotations')),
    ...metaOf('service', service?.metadata.labels, service?.metadata.annotations),
    ...Object.fromEntries(all.flatMap(([name, value]) => (value ? [[name, String(value)]] : []))),
  };
}

/** Why what answers at a target is not the server's page of metrics. */
function whyUnanswered(scrape: ScrapePlan, { pod, paths }: Selected, view: ClusterView): string | false {
  const target = targetOf(scrape, SOME_POD);
  if (!target) return 'drops the pods by its relabelings';
  const [host, port = '80'] = (target.__address__ ?? '').split(':');
  if (host !== SOME_POD.address) return "has relabelings that take away the pods' address";
  const line = serverLineOf(pod, view);
  const { container = line.container } = portAt(pod, port);
  const [name, listening = port] = [textAt(container, 'name'), portOf(line)];
  const isProxied = /proxy|nginx|envoy/.test(`${name} ${textAt(container, 'image')}`);
  if (container !== line.container && !isProxied) return `asks port ${port}, which is that of the container ${name}`;
  if (container === line.container && listening !== port) return `asks port ${port}, and the server has ${listening}`;
  const hasTls = line.flags.has('ssl-certfile');
  if (listening === portOf(line) && !isProxied && hasTls !== (target.__scheme__ === 'https'))
    return `asks by ${target.__scheme__}, which the server does not speak`;
  const path = target.__metrics_path__ ?? '';
  const isServed = paths.includes(path.replace(/^\/?(.*?)\/?$/, '/$1'));
  return !isServed && `asks for ${path}, and the metrics are at ${paths[0]}`;
}

function outcomesOf(selected: Selected, monitor: KubeObject, endpoint: Endpoint, view: ClusterView) {
  const { service, pod, workload } = selected;
  const wanted = endpoint.port || (!service && endpoint.portNumber) || endpoint.targetPort;
  const isWanted = ({ name, number, container, servicePort }: Port) =>
    service && endpoint.port ? servicePort === wanted : name === wanted || (container && number === wanted);
  const ports = portsOf(pod, service).filter((port) => !wanted || isWanted(port));
  const holder = service && endpoint.port ? `the Service ${service.metadata.name}` : titleOf(workload);
  // Where the manifests have only a Service, its pods may have any port.
  if (ports.length === 0 && !pod.spec && !(service && endpoint.port)) return [];
  if (ports.length === 0) return [`asks for the port ${wanted}, which ${holder} does not declare`];
  return ports.map((port) => {
    const scrape = {
      labels: labelsOf(selected, port, monitor, endpoint),
      port: port.number,
      intervalMs: endpoint.interval ?? undefined,
      honorLabels: endpoint.honorLabels ?? undefined,
      relabelings: endpoint.relabelings ?? undefined,
      metricRelabelings: endpoint.metricRelabelings ?? undefined,
    };
    return whyUnanswered(scrape, selected, view) || scrape;
  });
}

/** What discovery has and a run does not, such as a node's labels. */
const UNKNOWN_LABEL = /^__meta_kubernetes_(node_|namespace_|endpointslice_|pod_(uid|host_ip|controller_))/;

/** `written` is the monitor, or the object whose operator makes it. */
function readEndpoints(monitor: KubeObject, written: Field): Endpoint[] {
  return listAt(monitor.spec, monitor.kind === 'PodMonitor' ? 'podMetricsEndpoints' : 'endpoints').flatMap((given) => {
    const field = fieldOf(given) ?? written.at('spec', 'metrics', 'serviceMonitor').holding(given);
    const endpoint = parse(field, ENDPOINT);
    for (const { action, sourceLabels = [] } of endpoint?.relabelings ?? [])
      for (const label of sourceLabels.filter((each) => /keep|drop/.test(action) && UNKNOWN_LABEL.test(each)))
        field.warn('not-modelled', `${written.origin.owner} chooses its targets by ${label}, which a run lacks`, label);
    return endpoint ?? [];
  });
}

function whyRefused(endpoints: readonly Endpoint[]): string | undefined {
  const faults = endpoints.flatMap(({ interval, scrapeTimeout, relabelings, metricRelabelings }) => [
    (scrapeTimeout ?? 0) > (interval ?? Infinity) && 'its scrapeTimeout is longer than its interval',
    ...[...(relabelings ?? []), ...(metricRelabelings ?? [])].map(faultOf),
  ]);
  const fault = faults.find(Boolean);
  return fault ? `is refused by Prometheus Operator, since ${fault}` : undefined;
}

/** With no selector a Prometheus takes no monitor, and with none for namespaces, only those of its own. */
function takes({ spec, metadata }: KubeObject, monitor: KubeObject, view: ClusterView): boolean {
  const role = monitor.kind === 'PodMonitor' ? 'pod' : 'service';
  const [selector, namespaces] = ['', 'Namespace'].map((part) => valueAt(spec, `${role}Monitor${part}Selector`));
  const home = monitor.metadata.namespace;
  const isNear =
    !home || (namespaces ? selectsNamespace(namespaces, home, view) : home === (metadata.namespace ?? home));
  return isNear && isObject(selector) && selects(selector, monitor.metadata.labels);
}

/** What PodMonitors and ServiceMonitors can select in one namespace. */
function candidatesIn(namespace: string, all: readonly Scrapable[], view: ClusterView) {
  const made = all.map((each) => ({ each, ...scrapedObjectsOf(each.workload) }));
  const selectable = made.map(({ each, pod }): Selected => ({ ...each, pod }));
  const pods = new LabelIndex(selectable, ({ pod }) => pod.metadata.labels);
  const services = [...view.list('Service', namespace), ...made.flatMap(({ service }) => service ?? [])];
  const behind = services.flatMap((service) => pods.behind(service).map((each): Selected => ({ ...each, service })));
  return {
    PodMonitor: pods,
    ServiceMonitor: new LabelIndex(behind, ({ service }) => service?.metadata.labels),
    monitors: made.flatMap(({ monitor, each }) => (monitor ? { monitor, source: each.workload.owner } : [])),
  };
}

/** What each monitor, written or made by an operator, does with the workloads that it selects. */
export function monitorAttempts(all: readonly Scrapable[], view: ClusterView, usualMs = OPERATOR_INTERVAL_MS) {
  const byNamespace = new Map(
    [...groupBy(all, ({ namespace }) => namespace)].map(([name, own]) => [name, candidatesIn(name, own, view)]),
  );
  const monitors = [
    ...MONITOR_KINDS.flatMap((kind) => view.list(kind)).map((monitor) => ({ monitor, source: monitor })),
    ...[...byNamespace.values()].flatMap((each) => each.monitors),
  ];
  const servers = view.list('Prometheus');
  const attempts = new Map<Workload, Attempt[]>();
  for (const { monitor, source } of monitors) {
    const selector = valueAt(monitor.spec, 'selector');
    const names = listAt(monitor.spec, 'namespaceSelector', 'matchNames').map(String);
    const homes = names.length > 0 ? names : monitor.metadata.namespace && [monitor.metadata.namespace];
    const isEverywhere = valueAt(monitor.spec, 'namespaceSelector', 'any') === true;
    const kind = monitor.kind === 'PodMonitor' ? monitor.kind : 'ServiceMonitor';
    const selected = [...(homes && !isEverywhere ? homes : byNamespace.keys())].flatMap(
      (namespace) => byNamespace.get(namespace)?.[kind].select(selector) ?? [],
    );
    if (selected.length === 0) continue;
    const server = servers.find((each) => takes(each, monitor, view));
    const serverMs = server && (parseDuration(textAt(server.spec, 'scrapeInterval') ?? '') ?? OPERATOR_INTERVAL_MS);
    const endpoints = readEndpoints(monitor, fieldOf(source) as Field).map((endpoint) => ({
      ...endpoint,
      interval: endpoint.interval ?? serverMs ?? Math.max(usualMs, endpoint.scrapeTimeout ?? 0),
    }));
    const refusal =
      (servers[0] && !server && `is not among those that the Prometheus ${servers[0].metadata.name} selects`) ||
      (!isObject(selector) && 'has no selector') ||
      (endpoints.length === 0 ? 'has no endpoint' : whyRefused(endpoints));
    for (const each of selected) {
      const outcomes = refusal ? [refusal] : endpoints.flatMap((endpoint) => outcomesOf(each, monitor, endpoint, view));
      const own = getOrAdd(attempts, each.workload, () => []);
      for (const outcome of outcomes) own.push({ monitor: source, outcome });
    }
  }
  return attempts;
}

/** The labels that Prometheus Operator would add for a ServiceMonitor of this Service. */
export function operatorLabelsOf(workload: Workload, name: string, view: ClusterView): Labels {
  const { pod, service = view.get('Service', namespaceOf(pod), name) } = scrapedObjectsOf(workload);
  const [port] = service ? portsOf(pod, service) : [];
  const container = textAt(port?.container, 'name');
  return {
    ...(service && { service: name }),
    ...(port?.servicePort && { endpoint: port.servicePort }),
    ...(container && { container }),
  };
}
