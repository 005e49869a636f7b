import type { KubeObject } from '../../../platform/cluster.ts';
import { COMPONENT_TYPE_LABEL } from '../../../platform/dynamo.ts';
import { groupBy } from '../../../platform/grouping.ts';
import { mapAt, valueAt } from '../../../platform/json.ts';
import type { Labels } from '../../../platform/metrics-query.ts';
import type { Field } from '../document/field.ts';
import { overlaid, tracked } from '../document/reads.ts';
import { inferenceService, llmInferenceService } from './kserve.ts';
import {
  type Find,
  fieldFrom,
  httpRoute,
  inferencePool,
  nameOf,
  namespaceOf,
  type Operator,
  without,
} from './made-objects.ts';
import type { Workload } from './workloads.ts';

/** Its pods, Service, monitor and autoscaler are read with its workload. */
const nimService: Operator = {
  group: 'apps.nvidia.com',
  make(resource) {
    const [name, namespace] = [nameOf(resource), namespaceOf(resource)];
    const router = resource.at('spec', 'expose', 'router');
    const [gateway, port] = [router.at('gateway'), resource.at('spec', 'expose', 'service', 'port').value ?? 8000];
    const backendRef = gateway.at('backendRef');
    const domain = router.at('hostDomainName').text;
    return [
      backendRef.at('kind').text === 'InferencePool' &&
        router.at('eppConfig').isGiven &&
        inferencePool(name, { selector: { matchLabels: { app: name } }, targetPorts: [{ number: port }] }),
      gateway.isGiven &&
        gateway.at('httpRoutesEnabled').value !== false &&
        httpRoute(name, {
          parentRefs: [{ name: gateway.at('name'), namespace: gateway.at('namespace') }],
          hostnames: domain && [`${name}.${namespace}.${domain}`],
          rules: [{ backendRefs: [backendRef.isGiven ? backendRef : { name, port }] }],
        }),
    ];
  },
};

/** The kinds for which an operator makes objects that a run reads. */
export const OPERATORS: ReadonlyMap<string, Operator> = new Map([
  ['NIMService', nimService],
  ['LLMInferenceService', llmInferenceService],
  ['InferenceService', inferenceService],
]);

/** KServe's presets and runtimes are Go templates. Any other expression stays, and is then a word that is no flag. */
function templateFiller(resource: Field): (text: string) => string {
  const [name, namespace] = [nameOf(resource), namespaceOf(resource)];
  const model = resource.at('spec', 'model', 'name').text ?? name;
  const values = new Map(Object.entries({ Name: name, Namespace: namespace, 'Spec.Model.Name': model }));
  return (text) =>
    text.replace(/\{\{ ?(?:ChildName )?(?:\.ObjectMeta)?\.([\w.]+)(?: `([\w-]+)`)? ?\}\}/g, (whole, key, end = '') =>
      values.has(key) ? values.get(key) + end : whole,
    );
}

export interface Operated {
  /** With what other objects add to it. */
  readonly resource: Field;
  /** Without those that are among the objects already. */
  readonly made: readonly Field[];
}

/** What operators would make of these objects, by the resource that each reads. */
export function operate(objects: readonly Field[]): Map<Field, Operated> {
  const idOf = (kind: unknown, name: unknown) => `${kind} ${name}`;
  const homeOf = (object: Field) => object.at('metadata', 'namespace').text;
  const byId = groupBy(objects, (each) => idOf(each.at('kind').text, nameOf(each)));
  const operated = new Map<Field, Operated>();
  for (const written of objects) {
    const [kind = '', name, namespace] = [written.at('kind').text, nameOf(written), homeOf(written)];
    const operator = OPERATORS.get(kind);
    if (!name || !operator || !written.at('apiVersion').text?.startsWith(`${operator.group}/`)) continue;
    const find: Find = (kind, name) => {
      const namesakes = byId.get(idOf(kind, name)) ?? [];
      const places = [namespace ?? 'default', undefined, ...(kind.endsWith('Config') ? ['kserve'] : [])];
      return places.map((place) => namesakes.find((each) => homeOf(each) === place)).find(Boolean);
    };
    const spec = operator.resolve?.(written, find);
    const resource = spec
      ? tracked(fieldFrom({ ...without(written, 'spec'), spec }, written), written.origin.owner ?? '')
      : written;
    const made = operator.make(resource, find).flatMap((each) => {
      if (!each) return [];
      const { name: own, ...rest } = each;
      const metadata = { name: own, namespace, ...each.metadata, ownerReferences: [{ kind, name }] };
      // It is made even if the user has one of that name, so that the fields that go into it count as read.
      const field = fieldFrom({ ...rest, metadata }, resource, templateFiller(resource));
      return find(each.kind, own) ? [] : field;
    });
    operated.set(written, { resource, made });
  }
  return operated;
}

type ScrapedObjects = { pod: KubeObject; service?: KubeObject; monitor?: KubeObject };

/** For monitors: the pod with what its operator adds, and the Service and the monitor that the operator makes for it. */
export function scrapedObjectsOf({ owner, pod, name }: Workload): ScrapedObjects {
  const at = (...path: string[]) => valueAt(owner.spec, ...path);
  const withPort = (container: string, port: string, containerPort: unknown, added: Labels) => {
    const main = overlaid(valueAt(pod.spec, 'containers', 0), {
      name: container,
      ports: [{ name: port, containerPort }],
    });
    const labels = { ...pod.metadata.labels, ...added };
    return { ...pod, metadata: { ...pod.metadata, labels }, spec: { containers: [main] } };
  };
  if (owner.kind === 'DynamoGraphDeployment') {
    const isFrontend = pod.metadata.labels?.[COMPONENT_TYPE_LABEL] === 'frontend';
    const added = { 'nvidia.com/metrics-enabled': 'true' };
    return { pod: isFrontend ? withPort('main', 'http', 8000, added) : withPort('main', 'system', 9090, added) };
  }
  if (owner.kind !== 'NIMService') return { pod };
  const own = { name, instance: name, 'part-of': 'nim-service', 'managed-by': 'k8s-nim-operator' };
  const standard = Object.fromEntries(Object.entries(own).map(([key, value]) => [`app.kubernetes.io/${key}`, value]));
  const labels = { ...(mapAt(at('labels')) as Labels), ...standard };
  const port = at('expose', 'service', 'port') ?? 8000;
  const made = (kind: string, more: unknown, spec: unknown): KubeObject => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace: pod.metadata.namespace, labels: { ...(mapAt(more) as Labels), ...labels } },
    spec,
  });
  const settings = at('metrics', 'serviceMonitor');
  const endpoints = [overlaid(settings, { port: 'api', path: '/v1/metrics' })];
  const serviceSpec = { selector: { app: name }, ports: [{ name: 'api', port }] };
  return {
    pod: withPort(`${name}-ctr`, 'api', port, labels),
    service: made('Service', at('expose', 'service', 'labels'), serviceSpec),
    ...(at('metrics', 'enabled') === true && {
      monitor: made('ServiceMonitor', valueAt(settings, 'additionalLabels'), {
        selector: { matchLabels: labels },
        endpoints,
      }),
    }),
  };
}
